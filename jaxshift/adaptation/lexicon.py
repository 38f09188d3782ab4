"""Labels text by the longest match in lists of names."""

import collections
import dataclasses
import hashlib
import itertools
import json
import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence

import ahocorasick_rs

from jaxshift.adaptation.lexicon_files import read_entries
from jaxshift.corpus import segmentation
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Span
from jaxshift.corpus.type_names import unify_type_names
from jaxshift.errors import InputError
from jaxshift.files import PathLike

LexiconLike = PathLike | Mapping[str, Iterable[str]]


class Lexicon:
    """Names by type.

    Attributes:
        name: What messages call it.
        types: Its types, as it writes them.
        sha256: A digest of its entries.
        num_names: Its distinct names.
        num_ambiguous: Those listed under two types, which are dropped.
        notes: What was assumed in reading it.
    """

    def __init__(self, given: LexiconLike, *, label_map: Mapping[str, str] | None, ignore_case: bool) -> None:
        self.notes: list[str] = []
        self._ignore_case = ignore_case
        if isinstance(given, str | os.PathLike):
            self.name, entries = os.fspath(given), read_entries(given, self.notes)
        elif isinstance(given, Mapping) and not any(isinstance(names, str) for names in given.values()):
            self.name = "the lexicon"
            entries = [(str(name), label) for label, names in given.items() for name in names if str(name).strip()]
        else:
            raise InputError('A lexicon is a path, or names by type, as in {"PER": ["Mara Quill"]}.')
        if not entries:
            raise InputError(f"{self.name}: holds no names. Put one on each line.")
        self.types = list(dict.fromkeys(label for _, label in entries))
        self.sha256 = hashlib.sha256(json.dumps(sorted(set(entries))).encode()).hexdigest()
        unified = unify_type_names(self.types, label_map)
        listed: dict[str, dict[str | None, str]] = collections.defaultdict(dict)
        distinct: dict[str, set[str | None]] = collections.defaultdict(set)
        for name, label in entries:
            distinct["".join(self._marked(name.split()))].add(unified[label])
            # A corpus may write "Macy's" as one token or as two.
            for words in (name.split(), segmentation.sentence(name, "en").tokens):
                listed["".join(self._marked(words))].setdefault(unified[label], label)
        self.num_names, self.num_ambiguous = len(distinct), sum(len(labels) > 1 for labels in distinct.values())
        kept = {
            pattern: next(iter(labels.values())) for pattern, labels in listed.items() if pattern and len(labels) == 1
        }
        self._labels = list(kept.values())
        self._automaton = ahocorasick_rs.AhoCorasick(kept, matchkind=ahocorasick_rs.MatchKind.LeftmostLongest)

    def _marked(self, words: Iterable[str]) -> Iterator[str]:
        """Brackets each word, so that a match of characters is a match of whole words."""
        for word in words:
            plain = unicodedata.normalize("NFC", word.encode(errors="replace").decode()).replace("’", "'")
            yield f"\x02{plain.casefold() if self._ignore_case else plain}\x03"

    def find(self, tokens: Sequence[str]) -> tuple[Span, ...]:
        """Returns the matches from left to right, the longest at each place, in one pass (Aho-Corasick)."""
        marked = list(self._marked(tokens))
        if not (matches := self._automaton.find_matches_as_indexes("".join(marked))):
            return ()
        words = {offset: index for index, offset in enumerate(itertools.accumulate(map(len, marked), initial=0))}
        return tuple(
            Span(words[start], words[end], self._labels[entry])
            for entry, start, end in matches
            if start in words and end in words
        )

    def label(self, corpus: Corpus) -> Corpus:
        """Returns the corpus with the matches as its only entities."""
        sentences = [dataclasses.replace(sentence, spans=self.find(sentence.tokens)) for sentence in corpus]
        return dataclasses.replace(corpus, sentences=sentences)
