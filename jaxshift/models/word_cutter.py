"""Cuts words that are already split into a model's subwords, as transformers does with `is_split_into_words`."""

import itertools
import json
from collections.abc import Iterable, Sequence
from typing import Any

import tokenizers

from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError, quote
from jaxshift.models.config import BertConfig
from jaxshift.models.hub import ModelFiles
from jaxshift.models.subwords import load_word_tokenizer
from jaxshift.models.windows import Window, into_windows

# Leftovers of whoever saved the tokenizer: their paths, and their last call's padding and truncation.
_STALE_SETTINGS = frozenset(
    {"name_or_path", "special_tokens_map_file", "tokenizer_file", "max_len", "max_length", "stride", "auto_map"}
    | {"truncation_strategy", "pad_to_multiple_of", "init_inputs"}
)


class WordCutter:
    """A model's tokenizer, set up for words.

    Attributes:
        tokenizer: The tokenizer itself.
        settings: What its tokenizer_config.json should hold.
        opening: The special subwords before a sentence.
        closing: Those after it.
    """

    def __init__(self, files: ModelFiles, config: BertConfig) -> None:
        self._name = files.name
        self.tokenizer = load_word_tokenizer(files)
        saved = files.read_json("special_tokens_map.json") | files.read_json("tokenizer_config.json")
        self.settings: dict[str, Any] = {key: value for key, value in saved.items() if key not in _STALE_SETTINGS}
        self.settings["model_max_length"] = config.max_length
        if isinstance(self.tokenizer.normalizer, tokenizers.normalizers.BertNormalizer):
            self.settings["do_lower_case"] = self.tokenizer.normalizer.lowercase
        if isinstance(self.tokenizer.pre_tokenizer, tokenizers.pre_tokenizers.ByteLevel):
            # RoBERTa knows a word's start by the space before it.
            self.tokenizer.pre_tokenizer.add_prefix_space = self.settings["add_prefix_space"] = True
        if max(self.tokenizer.get_vocab().values()) >= config.vocab_size:
            raise InputError(f"{files.name}: its tokenizer has more subwords than its weights. Save a matching pair.")
        probe = self.tokenizer.encode("a")
        inner = [index for index, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self.opening, self.closing = probe.ids[: inner[0]], probe.ids[inner[-1] + 1 :]
        self._unknown = self.special_id("unk") or 0

    def special_id(self, role: str) -> int | None:
        """Returns the id of the "unk" or "mask" subword."""
        named = self.settings.get(f"{role}_token")
        names = named.get("content") if isinstance(named, dict) else named, f"[{role.upper()}]", f"<{role}>"
        return next((found for name in names if name and (found := self.tokenizer.token_to_id(name)) is not None), None)

    def pieces(self, words: Iterable[str]) -> dict[str, list[int]]:
        """Returns each distinct word's subwords. One that has none, such as a zero-width space, counts as unknown."""
        distinct = list(dict.fromkeys(words))
        texts = [word if word.isascii() else word.encode(errors="replace").decode() for word in distinct]
        encodings = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return {word: encoding.ids or [self._unknown] for word, encoding in zip(distinct, encodings, strict=True)}

    def windows(self, sentences: Sequence[Sentence], *, max_length: int, as_cut: bool = False) -> list[list[Window]]:
        """Returns each sentence's windows.

        With `as_cut`, a sentence's own `subwords` are used. That is for training only: they may reveal its labels.
        """
        usual = self.pieces(itertools.chain.from_iterable(sentence.tokens for sentence in sentences))
        return [
            into_windows(
                self._chosen(sentence) if as_cut and sentence.subwords else [usual[word] for word in sentence.tokens],
                max_length=max_length,
                opening=self.opening,
                closing=self.closing,
            )
            for sentence in sentences
        ]

    def _chosen(self, sentence: Sentence) -> list[list[int]]:
        pieces = []
        for word in sentence.subwords or ():
            ids: list[Any] = [self.tokenizer.token_to_id(piece) for piece in word]
            if None in ids:
                place = f"{sentence.file}:{sentence.line}: " if sentence.line else ""
                raise InputError(
                    f"{place}{quote(word[ids.index(None)])} is not a subword of {self._name}. "
                    'Train the model that the corpus was cut for, or remove its "subwords".'
                )
            pieces.append(ids or [self._unknown])
        return pieces

    def files(self) -> dict[str, bytes]:
        """Returns the files from which transformers loads the same tokenizer."""
        return {
            "tokenizer.json": self.tokenizer.to_str().encode(),
            "tokenizer_config.json": json.dumps(self.settings, indent=2).encode(),
        }
