"""Learning from a teacher's soft labels (Hinton et al., 2015) or other target labels, with the source replayed."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jaxshift import option
from jaxshift.adaptation.distant import shared_types
from jaxshift.adaptation.method import Method, Task, stage_epochs, stage_learning_rate, tag_in_shares
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.corpus.tags import spans_from_tags
from jaxshift.corpus.type_names import with_implied
from jaxshift.models.loading import load_predictor
from jaxshift.models.options import RunOptions
from jaxshift.models.predictor import Predictor
from jaxshift.models.tag_scheme import TagScheme
from jaxshift.models.tagger import Tagger
from jaxshift.models.transformer_tagger import TransformerTagger
from jaxshift.models.viterbi import viterbi
from jaxshift.training.mixture import Dataset, SoftSentence
from jaxshift.training.stage import Stage, digest

_DIGITS = 4
# A match in a lexicon multiplies the odds of its tags by this.
_LEXICON_ODDS = 20


def partial_labels(corpus: Corpus, covered: Sequence[str | None], types: Sequence[str]) -> Dataset:
    """Returns labelled target text as a dataset in which the types that it does not cover are unknown, and not `O`."""
    known = tuple(name for name in types if name in covered)
    return Dataset(corpus, domain="target", types=None if len(known) == len(types) else known)


def predictor_digest(predictor: Predictor) -> str:
    """Identifies a tagger by its weights, a function by its version or code, and anything else by its name."""
    name = getattr(predictor, "_fingerprint", predictor.name)
    return digest(predictor, None if isinstance(predictor, Tagger) else name)


def predicted_spans(predictor: Predictor, corpus: Corpus) -> list[list[list[Any]]]:
    """Returns each sentence's entities as JSON can hold them. Every host tags its share."""

    def tagged(share: Sequence[Sentence]) -> Iterator[Any]:
        for _, prediction in predictor.predictions(share):
            yield [[span.start, span.end, span.label] for span in prediction.spans]

    return tag_in_shares(f"Tagging with {predictor.name}", corpus, tagged)


def with_spans(corpus: Corpus, rows: Sequence[Sequence[Sequence[Any]]]) -> Corpus:
    """Returns the corpus's words with the entities that `predicted_spans` gave."""
    pairs = zip(corpus, rows, strict=True)
    sentences = [Sentence(own.tokens, tuple(Span(*span) for span in row), own.document) for own, row in pairs]
    return dataclasses.replace(corpus, sentences=sentences)


def predicted_distributions(teacher: TransformerTagger, corpus: Corpus) -> list[list[list[float]]]:
    """Returns each word's distribution over the teacher's tags, as JSON can hold it. Every host tags its share."""

    def tagged(share: Sequence[Sentence]) -> Iterator[Any]:
        for probabilities in teacher.distributions(share):
            yield probabilities.astype(float).round(_DIGITS).tolist()

    return tag_in_shares(f"Tagging with {teacher.name}", corpus, tagged)


def with_distributions(corpus: Corpus, distributions: Sequence[np.ndarray], scheme: TagScheme) -> Corpus:
    """Returns the corpus's words with these soft labels, and with the likeliest entities as their spans."""
    lengths = list(map(len, distributions))
    best = viterbi(np.log(np.concatenate(distributions) + 10.0**-_DIGITS), lengths, scheme.transitions())
    sentences = []
    for own, indices, probabilities in zip(corpus, np.split(best, np.cumsum(lengths)[:-1]), distributions, strict=True):
        spans = spans_from_tags([scheme.tags[index] for index in indices], bare=scheme.is_bare)
        sentences.append(SoftSentence(own.tokens, spans, own.document, tags=scheme.tags, probabilities=probabilities))
    return dataclasses.replace(corpus, sentences=sentences)


def favouring(labels: Corpus, matches: Corpus, scheme: TagScheme) -> Corpus:
    """Returns labels that lean to a lexicon's matches, which a sure soft label or a hard label's entity overrules."""
    distributions, rows = [], []
    for own, matched in zip(labels, matches, strict=True):
        spans, added = own.spans or (), matched.spans or ()
        if isinstance(own, SoftSentence) and own.probabilities is not None:
            probabilities = own.probabilities + 10.0**-_DIGITS
            tags = np.array(scheme.encode(added, len(probabilities)))
            inside = [index for span in added for index in range(span.start, span.end)]
            probabilities[inside, tags[inside]] *= _LEXICON_ODDS
            distributions.append(probabilities / probabilities.sum(1, keepdims=True))
        else:
            free = [new for new in added if not any(old.start < new.end and new.start < old.end for old in spans)]
            rows.append(sorted((span.start, span.end, span.label) for span in (*spans, *free)))
    return with_spans(labels, rows) if rows else with_distributions(labels, distributions, scheme)


@dataclasses.dataclass(frozen=True)
class Teacher:
    """A predictor whose output a student is to learn.

    Attributes:
        predictor: It may have other types and tags than the student.
        scheme: The student's tags.
        label_map: For the predictor's types.
    """

    predictor: Predictor
    scheme: TagScheme
    label_map: Mapping[str, str] | None

    def __post_init__(self) -> None:
        if self.predictor.types:
            self._names(self.predictor.types)

    @functools.cached_property
    def sha256(self) -> str:
        return predictor_digest(self.predictor)

    def _names(self, given: Sequence[str]) -> dict[str, str | None]:
        label_map = with_implied(self.label_map, given, self.scheme.types, types=self.scheme.types)
        return shared_types(self.predictor.name, given, self.scheme.types, label_map)

    def _columns(self) -> list[int] | None:
        """Returns the student's tag for each of the teacher's, or None if their schemes differ."""
        own, names = TagScheme(self.predictor.tags), self._names(self.predictor.types)
        meanings = [(prefix, names[name]) if name and names[name] else ("O", None) for prefix, name in own.meanings]
        wanted = {meaning for meaning in self.scheme.meanings if meaning[1] in (None, *names.values())}
        return list(map(self.scheme.meanings.index, meanings)) if set(meanings) == wanted else None

    def label(self, corpus: Corpus, remember: Any, name: str) -> Dataset:
        """Returns the corpus as the teacher labels it: softly, if it has distributions that the student can take."""
        teacher, scheme = self.predictor, self.scheme
        columns = self._columns() if isinstance(teacher, TransformerTagger) else None
        if columns and isinstance(teacher, TransformerTagger):
            rows = remember(name, lambda: predicted_distributions(teacher, corpus))
            distributions = [np.array(row) @ np.eye(len(scheme.tags))[columns] for row in rows]
            if not scheme.transitions().look_like_iob1(np.concatenate(distributions).argmax(1)):
                covered = list(self._names(teacher.types).values())
                return partial_labels(with_distributions(corpus, distributions, scheme), covered, scheme.types)
        tagged = with_spans(corpus, remember(f"{name}_spans", lambda: predicted_spans(teacher, corpus)))
        names = self._names(teacher.types or list(tagged.entities or ()))
        return partial_labels(tagged.rename_types(names), list(names.values()), scheme.types)


def replaying(labels: Sequence[Dataset], source: Sequence[Dataset], share: float) -> list[Dataset]:
    """Returns the mixture in which `source` has that share of each step. An epoch is a pass over the first labels."""

    def sharing(datasets: Sequence[Dataset], total: float) -> list[Dataset]:
        size = sum(len(dataset.corpus) for dataset in datasets)
        return [dataclasses.replace(own, share=total * len(own.corpus) / size) for own in datasets if total]

    return [*sharing(labels, 1 - share), *sharing(source, share)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Replay(Method):
    """Trains on with the distant labels, among sentences of the source, which is then not forgotten."""

    needs_distant_labels = True
    share: float = option.number(0.35, "The source's share of each step.", below=1)
    epochs: float | None = stage_epochs()
    learning_rate: float | None = stage_learning_rate()

    def labels(self, tagger: Tagger, task: Task) -> Dataset:
        return partial_labels(task.distant, list(task.distant.entities or ()), task.types)

    def after(self, tagger: Tagger, task: Task) -> Tagger:
        labels = self.labels(tagger, task)
        task.report(self.name, {"num_sentences": len(labels.corpus) if labels.corpus.entities else 0})
        if not labels.corpus.entities:
            task.warn(f"{self.name} was left out: its labels have no entity, and would teach the tagger to find none.")
            return tagger
        mixture = replaying([labels], [Dataset(task.source)], self.share)
        options = task.options.but(self.epochs, self.learning_rate)
        stage = Stage(name=self.name, start=tagger, mixture=mixture, options=options, dev=task.run.dev)
        return task.run.trainer.train([stage])[-1]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Distill(Replay):
    """The same, with a teacher's soft labels of the target."""

    needs_distant_labels = False
    teacher: str | None = option.text(None, "A tagger, as for `tag`; by default the trained tagger teaches itself.")

    def _teacher(self, tags: Sequence[str], task: Task) -> Teacher:
        predictor = load_predictor(str(self.teacher), RunOptions(dtype=task.options.dtype))
        return Teacher(predictor, TagScheme(tags), task.options.label_map)

    def check(self, task: Task) -> None:
        if self.teacher:
            sha256 = self._teacher(task.run.untrained.tags, task).sha256
            task.run.add_input(f"{self.name}.teacher", self.teacher, sha256)

    def labels(self, tagger: Tagger, task: Task) -> Dataset:
        teacher = self._teacher(tagger.tags, task) if self.teacher else Teacher(tagger, TagScheme(tagger.tags), None)
        return teacher.label(task.target, task.remember, self.name)
