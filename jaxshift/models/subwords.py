"""Loads a model's tokenizer."""

import logging

import tokenizers

from jaxshift.errors import InputError
from jaxshift.models.hub import ModelFiles, damaged

_logger = logging.getLogger(__name__)


def _from_vocabulary(files: ModelFiles) -> tokenizers.Tokenizer:
    """Lets transformers assemble a tokenizer from an older repository's files; it takes seconds to import."""
    files.find("tokenizer_config.json")
    names = ("vocab.txt", "vocab.json", "sentencepiece.bpe.model")
    if (vocabulary := next(filter(None, map(files.find, names)), None)) is None:
        files.raise_if_unreachable()
        raise InputError(f"{files.name}: has no tokenizer.json or vocabulary. Save the tokenizer beside the model.")
    for name in ("merges.txt", "special_tokens_map.json", "added_tokens.json"):
        files.find(name)
    import transformers

    is_unnamed = vocabulary.name == "vocab.txt" and "model_type" not in files.read_json("config.json")
    try:
        return (
            (transformers.BertTokenizer if is_unnamed else transformers.AutoTokenizer)
            .from_pretrained(vocabulary.parent, trust_remote_code=False)
            .backend_tokenizer
        )
    except Exception as error:  # It raises whatever the parser of each file does.
        raise damaged(vocabulary, str(error).partition("\n")[0]) from error


def load_tokenizer(files: ModelFiles) -> tokenizers.Tokenizer:
    """Returns the tokenizer with no padding and no truncation, whatever it was saved with."""
    if (path := files.find("tokenizer.json")) is None:
        tokenizer = _from_vocabulary(files)
    else:
        try:
            tokenizer = tokenizers.Tokenizer.from_buffer(path.read_bytes())
        except (OSError, ValueError) as error:
            raise damaged(path, error) from error
        if isinstance(tokenizer.normalizer, tokenizers.normalizers.BertNormalizer):
            # Where the two files disagree, transformers goes by this one.
            settings = files.read_json("tokenizer_config.json")
            tokenizer.normalizer.lowercase = settings.get("do_lower_case", tokenizer.normalizer.lowercase)
            tokenizer.normalizer.strip_accents = settings.get("strip_accents", tokenizer.normalizer.strip_accents)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def load_word_tokenizer(files: ModelFiles) -> tokenizers.Tokenizer:
    """Returns the tokenizer for tagging. Told nothing, transformers lower-cases even for a cased vocabulary."""
    tokenizer = load_tokenizer(files)
    is_told = files.find("tokenizer.json") or "do_lower_case" in files.read_json("tokenizer_config.json")
    if not is_told and getattr(tokenizer.normalizer, "lowercase", False):
        vocabulary = tokenizer.get_vocab()
        if sum(piece[0].isupper() for piece in vocabulary if piece) > len(vocabulary) / 50:
            _logger.warning("%s: does not say whether it is cased. Its vocabulary is, so case is kept.", files.name)
            tokenizer.normalizer.lowercase = False
    return tokenizer
