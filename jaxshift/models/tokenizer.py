"""Loads a model's tokenizer, and turns words or raw texts into its subword ids, quickly and without JAX."""

import array
import bisect
import itertools
import json
import logging
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tokenizers

from jaxshift.corpus.segmentation import sentence_ranges
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError, quote
from jaxshift.models.families import EncoderConfig
from jaxshift.models.hub import VOCABULARIES, ModelFiles, damaged
from jaxshift.models.packing import Sequences, Window, Words, into_windows

# Leftovers of whoever saved the tokenizer: their paths, and their last call's padding and truncation.
_STALE_SETTINGS = frozenset(
    {"name_or_path", "special_tokens_map_file", "tokenizer_file", "max_len", "max_length", "stride", "auto_map"}
    | {"truncation_strategy", "pad_to_multiple_of", "init_inputs"}
)
_BRACKETED = re.compile(r"\[\w+\]")
# Printable ASCII but for the space, and the bracket that may open an added token.
_PRINTABLE = re.compile(r"[!-Z\\-~]+")
_ASCII_PARTS = re.compile(r"[A-Za-z0-9]+|.")
# How byte-level BPE and SentencePiece write the space before a word.
_SPACE_MARKERS = "Ġ▁"
_MOST_CACHED_WORDS = 300_000
_ID_BYTES = 4
_logger = logging.getLogger(__name__)


def _from_vocabulary(files: ModelFiles) -> tokenizers.Tokenizer:
    """Lets transformers assemble a tokenizer from an older repository's files; it takes seconds to import."""
    files.find("tokenizer_config.json")
    vocabulary = next(filter(None, map(files.find, VOCABULARIES)), None)
    if vocabulary is None:
        files.raise_if_unreachable()
        raise InputError(f"{files.name}: has no tokenizer.json or vocabulary. Save the tokenizer beside the model.")
    for name in ("merges.txt", "special_tokens_map.json", "added_tokens.json"):
        files.find(name)
    import transformers

    is_unnamed = vocabulary.name == "vocab.txt" and "model_type" not in files.read_json("config.json")
    loader = transformers.BertTokenizer if is_unnamed else transformers.AutoTokenizer
    try:
        return loader.from_pretrained(vocabulary.parent, trust_remote_code=False).backend_tokenizer
    except Exception as error:  # It raises whatever the parser of each file does.
        raise damaged(vocabulary, str(error).partition("\n")[0]) from error


def load_tokenizer(files: ModelFiles) -> tokenizers.Tokenizer:
    """Returns the tokenizer with no padding and no truncation, whatever it was saved with."""
    path = files.find("tokenizer.json")
    if path is None:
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


def _special_ids(tokenizer: tokenizers.Tokenizer) -> tuple[list[int], list[int]]:
    """Returns the special subwords before a sentence, and those after it."""
    probe = tokenizer.encode("a")
    inner = [index for index, sequence in enumerate(probe.sequence_ids) if sequence is not None]
    return probe.ids[: inner[0]], probe.ids[inner[-1] + 1 :]


def _mismatch(name: str) -> InputError:
    return InputError(f"{name}: its tokenizer has more subwords than its weights. Save a matching pair.")


def _to_bytes(ids: Iterable[int]) -> bytes:
    return array.array("i", ids).tobytes()


def _to_ids(data: bytes) -> list[int]:
    return array.array("i", data).tolist()


def _to_sequences(rows: Sequence[bytes], sizes: Sequence[int]) -> Sequences:
    lengths = np.fromiter(map(len, rows), int) // _ID_BYTES
    return Sequences(np.frombuffer(b"".join(rows), np.int32), lengths, np.array(sizes, int))


def _sentence_starts(words: Sequence[str]) -> list[int]:
    """Returns the index of each word that opens a sentence, as the splitter of raw text sees it."""
    # A tagger is not told its text's language. English rules know the stops of other scripts too.
    text = " ".join(words).encode(errors="replace").decode()
    offsets = list(itertools.accumulate((len(word) + 1 for word in words), initial=0))
    return [bisect.bisect_left(offsets, start) for start, _ in sentence_ranges(text, "en")]


def _is_plain_bert(tokenizer: tokenizers.Tokenizer) -> bool:
    """Returns whether it is BERT's tokenizer, with no added tokens but those like `[MASK]`."""
    return (
        isinstance(tokenizer.pre_tokenizer, tokenizers.pre_tokenizers.BertPreTokenizer)
        and isinstance(tokenizer.normalizer, tokenizers.normalizers.BertNormalizer)
        and all(_BRACKETED.fullmatch(token.content) for token in tokenizer.get_added_tokens_decoder().values())
    )


class _WordCache:
    """The subword ids of recent words, as bytes, which are far quicker to join than lists.

    Args:
        tokenizer: Is asked only for words that are new.
        if_empty: The ids of a word that has no subword, such as a zero-width space.
    """

    def __init__(self, tokenizer: tokenizers.Tokenizer, if_empty: Sequence[int]) -> None:
        self._tokenizer, self._if_empty, self._is_bert = tokenizer, if_empty, _is_plain_bert(tokenizer)
        self._known: dict[str, bytes] = {}

    def look_up(self, words: Sequence[str]) -> list[bytes]:
        if len(self._known) > _MOST_CACHED_WORDS:
            self._known = {}
        known = self._known
        new = set(itertools.filterfalse(known.__contains__, words))
        if self._is_bert:
            self._add_ascii(filter(_PRINTABLE.fullmatch, new), known)
        others = [word for word in new if word not in known]
        # The tokenizer refuses half of a surrogate pair.
        texts = [word.encode(errors="replace").decode() for word in others]
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        for word, encoding in zip(others, encodings, strict=True):
            known[word] = _to_bytes(encoding.ids or self._if_empty)
        return list(map(known.__getitem__, words))

    def _add_ascii(self, words: Iterable[str], known: dict[str, bytes]) -> None:
        """Goes straight to WordPiece, in a quarter of the time. All else that BERT does to ASCII is done here."""
        tokenize, lowercase = self._tokenizer.model.tokenize, self._tokenizer.normalizer.lowercase
        for word in words:
            parts = _ASCII_PARTS.findall(word.lower() if lowercase else word)
            for part in parts:
                if part not in known:
                    known[part] = _to_bytes([token.id for token in tokenize(part)])
            known[word] = b"".join(map(known.__getitem__, parts))


class WordTokenizer:
    """A model's tokenizer for words that are already split, as transformers' is with `is_split_into_words`.

    Attributes:
        backend: The `tokenizers` object.
        settings: What its tokenizer_config.json should hold.
        opening: The special subwords before a sentence.
        closing: Those after it.
    """

    def __init__(self, files: ModelFiles, config: EncoderConfig) -> None:
        self._name = files.name
        self.backend = load_word_tokenizer(files)
        saved = files.read_json("special_tokens_map.json")
        saved |= files.read_settings("tokenizer_config.json", may_assume=True)
        self.settings: dict[str, Any] = {key: value for key, value in saved.items() if key not in _STALE_SETTINGS}
        self.settings["model_max_length"] = config.max_length
        if isinstance(self.backend.normalizer, tokenizers.normalizers.BertNormalizer):
            self.settings["do_lower_case"] = self.backend.normalizer.lowercase
        if isinstance(self.backend.pre_tokenizer, tokenizers.pre_tokenizers.ByteLevel):
            # RoBERTa and ModernBERT know a word's start by the space before it.
            self.backend.pre_tokenizer.add_prefix_space = self.settings["add_prefix_space"] = True
        if max(self.backend.get_vocab().values()) >= config.vocab_size:
            raise _mismatch(files.name)
        self.opening, self.closing = _special_ids(self.backend)
        self._unknown = self.special_id("unk") or 0
        self._cache = _WordCache(self.backend, [self._unknown])

    def special_id(self, role: str) -> int | None:
        """Returns the id of the "unk" or "mask" subword."""
        named = self.settings.get(f"{role}_token")
        names = named.get("content") if isinstance(named, dict) else named, f"[{role.upper()}]", f"<{role}>"
        ids = (self.backend.token_to_id(name) for name in names if name)
        return next((found for found in ids if found is not None), None)

    def encode(self, sentences: Sequence[Sentence], *, max_length: int, at_sentence_ends: bool = True) -> Words:
        """Returns the sentences as a network's input.

        One that is too long may be a whole text. With `at_sentence_ends`, its windows prefer to end with its sentences.
        A sentence's last window has the size of all its words and one more, so that groups end between sentences.
        """
        pieces = self._cache.look_up(list(itertools.chain.from_iterable(sentence.tokens for sentence in sentences)))
        opening, closing = _to_bytes(self.opening), _to_bytes(self.closing)
        # From each word's first subword to the next word's. Special subwords and overlaps are added below.
        steps = [len(self.opening), *(np.fromiter(map(len, pieces), int) // _ID_BYTES).tolist()]
        rows, sizes, end = [], [], 0
        for sentence in sentences:
            start, end = end, end + len(sentence.tokens)
            row = opening + b"".join(pieces[start:end]) + closing
            if len(row) <= max_length * _ID_BYTES:
                rows.append(row)
                sizes.append(end - start + 1)
                steps[end] += len(self.closing) + len(self.opening)
                continue
            places, num_ids = [], 0
            starts = _sentence_starts(sentence.tokens) if at_sentence_ends else []
            for window in self.windows_of(list(map(_to_ids, pieces[start:end])), max_length, starts):
                rows.append(_to_bytes(window.ids))
                places += [num_ids + place for place in window.places]
                num_ids += len(window.ids)
            steps[start + 1 : end + 1] = np.diff([*places, num_ids + len(self.opening)]).tolist()
            sizes += [0] * (len(rows) - len(sizes) - 1) + [end - start + 1]
        return Words(
            _to_sequences(rows, sizes), np.cumsum(steps[:-1], dtype=int), [len(own.tokens) for own in sentences]
        )

    def pieces(self, sentences: Sequence[Sentence], *, use_subwords: bool = False) -> list[list[list[int]]]:
        """Returns the subword ids of each word of each sentence.

        `use_subwords` takes a sentence's own `subwords`. That is for training only: they may reveal its labels.
        """
        words = list(dict.fromkeys(itertools.chain.from_iterable(sentence.tokens for sentence in sentences)))
        usual = dict(zip(words, map(_to_ids, self._cache.look_up(words)), strict=True))
        return [
            self._given_subwords(sentence)
            if use_subwords and sentence.subwords
            else [usual[word] for word in sentence.tokens]
            for sentence in sentences
        ]

    def attached(self, word: str) -> list[int]:
        """Returns a word's subword ids where no space comes before it."""
        backend, text = self.backend, word.encode(errors="replace").decode()
        text = backend.normalizer.normalize_str(text) if backend.normalizer else text
        parts = [part for part, _ in backend.pre_tokenizer.pre_tokenize_str(text)] if backend.pre_tokenizer else [text]
        parts[:1] = [part.lstrip(_SPACE_MARKERS) for part in parts[:1]]
        return [token.id for part in parts if part for token in backend.model.tokenize(part)]

    def windows(
        self, sentences: Sequence[Sentence], *, max_length: int, use_subwords: bool = False
    ) -> list[list[Window]]:
        """Returns the windows of each sentence's `pieces`."""
        return [self.windows_of(own, max_length) for own in self.pieces(sentences, use_subwords=use_subwords)]

    def windows_of(self, pieces: Sequence[Sequence[int]], max_length: int, starts: Sequence[int] = ()) -> list[Window]:
        special = {"opening": self.opening, "closing": self.closing}
        return into_windows(pieces, max_length=max_length, sentence_starts=starts, **special)

    def _given_subwords(self, sentence: Sentence) -> list[list[int]]:
        pieces = []
        for word in sentence.subwords or ():
            ids: list[Any] = [self.backend.token_to_id(piece) for piece in word]
            if None in ids:
                place = f"{sentence.file}:{sentence.line}: " if sentence.line else ""
                raise InputError(
                    f"{place}{quote(word[ids.index(None)])} is not a subword of {self._name}. "
                    'Train the model that the corpus was segmented for, or remove its "subwords".'
                )
            pieces.append(ids or [self._unknown])
        return pieces

    def files(self) -> dict[str, bytes]:
        """Returns the files from which transformers loads the same tokenizer."""
        return {
            "tokenizer.json": self.backend.to_str().encode(),
            "tokenizer_config.json": json.dumps(self.settings, indent=2).encode(),
        }


class TextTokenizer:
    """A sentence encoder's tokenizer for raw texts, with its prompt, lower-casing and length limit."""

    def __init__(self, files: ModelFiles, *, vocab_size: int, max_length: int, prompt: str, lowercase: bool) -> None:
        self._name, self._vocab_size, self._max_length, self._prompt = files.name, vocab_size, max_length, prompt
        self._tokenizer = tokenizer = load_tokenizer(files)
        if lowercase:
            steps = [tokenizers.normalizers.Lowercase(), tokenizer.normalizer]
            tokenizer.normalizer = tokenizers.normalizers.Sequence([step for step in steps if step is not None])
        # Only BERT's tokenizer is sure to treat the words between spaces one by one.
        self._cache = _WordCache(tokenizer, []) if _is_plain_bert(tokenizer) else None
        self._opening, self._closing = map(_to_bytes, _special_ids(tokenizer))

    def prepare(self, texts: Sequence[str]) -> Sequences:
        """Returns each text's subwords, special ones included."""
        texts = [self._prompt + text for text in texts]
        if self._cache:
            pieces = iter(self._cache.look_up(" ".join(texts).split(" ")))
            bodies = [b"".join(itertools.islice(pieces, text.count(" ") + 1)) for text in texts]
        else:
            encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
            bodies = [_to_bytes(encoding.ids) for encoding in encodings]
        room = max(0, self._max_length * _ID_BYTES - len(self._opening) - len(self._closing))
        sequences = _to_sequences([self._opening + body[:room] + self._closing for body in bodies], [1] * len(texts))
        if sequences.ids.max(initial=0) >= self._vocab_size:
            raise _mismatch(self._name)
        return sequences
