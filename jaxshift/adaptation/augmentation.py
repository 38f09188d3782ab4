"""Data augmentation, drawn afresh each epoch: noise in letter case, swapped names, and inserted pseudowords."""

import bisect
import collections
import dataclasses
import itertools
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from jaxshift import option
from jaxshift.adaptation.method import Method, Task
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.shift.features import CorpusFeatures
from jaxshift.training.mixture import Dataset, SoftSentence, Transform
from jaxshift.training.stage import Stage

Name = tuple[str, ...]
_STYLES = (str.lower, str.upper, str.capitalize)
_RECASED_WORDS = 0.3
# Some sentences stay as they are, or the tagger would forget what capitals mean.
_MOST_NOISE = 0.8
_SHORTEST_WORD = 4
# Of pseudowords, these shares are written as a proper name is, and as an acronym.
_CAPITALISED, _ACRONYMS = 0.15, 0.1


class _Generator(threading.local):
    """A thread's generator. Making one for each sentence would take longer than a GPU's whole step."""

    def __init__(self) -> None:
        # NumPy promises that this generator's stream will never change, and so a resumed run's noise.
        self._random = np.random.RandomState()

    def seeded(self, seed: int, epoch: int, purpose: int) -> np.random.RandomState:
        self._random.seed([seed, epoch, purpose])
        return self._random


_random = _Generator().seeded


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recasing:
    """A transform that writes these shares of the sentences in lower case, upper case, title case and mixed case."""

    lower: float = 0.15
    upper: float = 0.04
    title: float = 0.06
    mixed: float = 0.06

    @classmethod
    def fitted(cls, source: Corpus, target: Corpus) -> Self:
        """Raises each default by how much commoner `compare` finds that case in the target.

        The excess is rounded down to fifths: the defaults cover a small one, and similar targets can share a stage.
        """
        old, new = (CorpusFeatures(side, encoder=None, max_sentences=1, seed=0).style for side in (source, target))
        excess = {
            "lower": new.lower_case_sentences - old.lower_case_sentences,
            "upper": new.upper_case_words - old.upper_case_words,
            "title": new.capitalised_words - old.capitalised_words,
            "mixed": 0,
        }
        shares = {name: getattr(cls, name) + math.floor(5 * max(more, 0)) / 5 for name, more in excess.items()}
        scale = min(1, _MOST_NOISE / sum(shares.values()))
        return cls(**{name: round(share * scale, 2) for name, share in shares.items()})

    def __call__(self, sentence: Sentence, seed: int, epoch: int) -> Sentence:
        random, words = _random(seed, epoch, 0), sentence.tokens
        bounds = list(itertools.accumulate((self.lower, self.upper, self.title, self.mixed)))
        style = bisect.bisect_right(bounds, random.rand())
        if style > len(_STYLES):
            return sentence
        if style < len(_STYLES):
            tokens = tuple(map(_STYLES[style], words))
        else:
            is_recased, styles = random.rand(len(words)) < _RECASED_WORDS, random.randint(len(_STYLES), size=len(words))
            tokens = tuple(_STYLES[styles[i]](word) if is_recased[i] else word for i, word in enumerate(words))
        return dataclasses.replace(sentence, tokens=tokens, subwords=None)


def names_in(sentences: Iterable[Sentence]) -> dict[str, list[Name]]:
    """Returns the distinct names of each type."""
    names = collections.defaultdict(set)
    for sentence in sentences:
        for span in sentence.spans or ():
            names[span.label].add(sentence.tokens[span.start : span.end])
    return {label: sorted(own) for label, own in names.items()}


@dataclasses.dataclass(frozen=True)
class NameSwapping:
    """A transform that replaces a share `rate` of the entities by other names of their type (Dai & Adel, 2020).

    Attributes:
        lists: Each has names by type. Those that have an entity's type are drawn from equally, whatever their size.
    """

    rate: float
    lists: Sequence[Mapping[str, Sequence[Name]]]

    @staticmethod
    def fitted_rate(source: Corpus, target: Corpus) -> float:
        """Returns the share of the target's words that the source lacks, as 0.2 or 0.4: contexts matter more then."""
        seen = {word for sentence in source for word in sentence.tokens}
        unseen = sum(word not in seen for sentence in target for word in sentence.tokens) / target.num_tokens
        return 0.4 if unseen > 0.4 else 0.2

    def __call__(self, sentence: Sentence, seed: int, epoch: int) -> Sentence:
        old_spans = sentence.spans or ()
        if not (self.rate and old_spans):
            return sentence
        # Soft labels belong to the very words, and a nested entity to its outer one.
        if isinstance(sentence, SoftSentence) or any(a.end > b.start for a, b in itertools.pairwise(old_spans)):
            return sentence
        random, tokens, spans, end = _random(seed, epoch, 1), list[str](), [], 0
        for span in old_spans:
            name = sentence.tokens[span.start : span.end]
            offered = [names[span.label] for names in self.lists if names.get(span.label)]
            if offered and random.rand() < self.rate:
                names = offered[random.randint(len(offered))]
                name = names[random.randint(len(names))]
            tokens += [*sentence.tokens[end : span.start], *name]
            spans.append(Span(len(tokens) - len(name), len(tokens), span.label))
            end = span.end
        swapped = (*tokens, *sentence.tokens[end:])
        return sentence if swapped == sentence.tokens else Sentence(swapped, tuple(spans), sentence.document)


@dataclasses.dataclass(frozen=True)
class PseudowordInsertion:
    """A transform that inserts one or two made-up words, tagged `O`, into a share `rate` of the sentences.

    In edited text nearly every strange word is a name, so a tagger learns to take slang, typos and jargon for names.

    Attributes:
        words: A pseudoword joins pieces of two of these, and so looks like their language.
    """

    words: Sequence[str]
    rate: float = 0.3

    @staticmethod
    def common_words(corpus: Corpus) -> list[str]:
        words = {word for sentence in corpus for word in sentence.tokens}
        return sorted(word for word in words if word.isalpha() and word == word.lower() and len(word) >= _SHORTEST_WORD)

    def _pseudoword(self, random: np.random.RandomState) -> str:
        made = ""
        for index in random.randint(len(self.words), size=2):
            start = random.randint(len(self.words[index]) - 1)
            made += self.words[index][start : start + random.randint(2, 5)]
        style = random.rand()
        return made.capitalize() if style < _CAPITALISED else made[:4].upper() if style > 1 - _ACRONYMS else made

    def __call__(self, sentence: Sentence, seed: int, epoch: int) -> Sentence:
        random = _random(seed, epoch, 2)
        if isinstance(sentence, SoftSentence) or not self.words or random.rand() >= self.rate:
            return sentence
        tokens, spans = list(sentence.tokens), sentence.spans or ()
        for _ in range(random.randint(1, 3)):
            gaps = [gap for gap in range(len(tokens) + 1) if not any(span.start < gap < span.end for span in spans)]
            gap = gaps[random.randint(len(gaps))]
            tokens.insert(gap, self._pseudoword(random))
            spans = tuple(Span(own.start + 1, own.end + 1, own.label) if own.start >= gap else own for own in spans)
        return Sentence(tuple(tokens), spans, sentence.document)


@dataclasses.dataclass(frozen=True)
class Chain:
    """Transforms, one after another."""

    transforms: tuple[Transform, ...]

    def __call__(self, sentence: Sentence, seed: int, epoch: int) -> Sentence:
        for transform in self.transforms:
            sentence = transform(sentence, seed, epoch)
        return sentence


def _with_transform(recipe: Sequence[Stage], transform: Transform, *, goes_first: bool) -> list[Stage]:
    def changed(dataset: Dataset) -> Dataset:
        if not dataset.supervised:
            return dataset
        order = (transform, dataset.transform) if goes_first else (dataset.transform, transform)
        return dataclasses.replace(dataset, transform=Chain(tuple(filter(None, order))))

    return [dataclasses.replace(stage, mixture=list(map(changed, stage.mixture))) for stage in recipe]


@dataclasses.dataclass(frozen=True, kw_only=True)
class CaseNoise(Method):
    """Changes the letter case of some training sentences. Shares that are not given are fitted to any target."""

    needs_target = False
    reads_target = True
    lower: float | None = option.share(None, "The share of the sentences that are written in lower case.")
    upper: float | None = option.share(None, "In upper case.")
    title: float | None = option.share(None, "With every word capitalised.")
    mixed: float | None = option.share(None, "With three words in ten recased at random.")

    def change_recipe(self, recipe: list[Stage], task: Task) -> list[Stage]:
        fitted = Recasing.fitted(task.source, task.target) if task.has_target else Recasing()
        noise = dataclasses.replace(fitted, **{name: share for name, share in vars(self).items() if share is not None})
        task.report(self.name, dataclasses.asdict(noise))
        return _with_transform(recipe, noise, goes_first=False)


@dataclasses.dataclass(frozen=True, kw_only=True)
class NameSwap(Method):
    """Swaps some entities of the training sentences for other names of their type."""

    needs_target = False
    reads_target = True
    rate: float | None = option.share(None, "The share of the entities that are swapped; by default fitted.")
    from_target: bool = option.switch("Take half of the names from the target's distant labels.")

    @property
    def needs_distant_labels(self) -> bool:
        return self.from_target

    def change_recipe(self, recipe: list[Stage], task: Task) -> list[Stage]:
        rate = self.rate
        if rate is None:
            rate = NameSwapping.fitted_rate(task.source, task.target if task.has_target else task.source)
        corpora = [task.source, task.distant] if self.from_target else [task.source]
        task.report(self.name, {"rate": rate})
        # Before any case noise, which the new names should get too.
        return _with_transform(recipe, NameSwapping(rate, list(map(names_in, corpora))), goes_first=True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Pseudowords(Method):
    """Inserts made-up words that are no entities into some training sentences."""

    needs_target = False
    rate: float = option.share(PseudowordInsertion.rate, "The share of the sentences that get one or two.")

    def change_recipe(self, recipe: list[Stage], task: Task) -> list[Stage]:
        insertion = PseudowordInsertion(PseudowordInsertion.common_words(task.source), self.rate)
        return _with_transform(recipe, insertion, goes_first=True)
