"""`adapt`'s corpora: checked, given the tagger's type names, and split into text to train on and text to check on."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from jaxshift.adaptation.distant import bare_text, shared_types
from jaxshift.adaptation.distillation import Teacher, partial_labels
from jaxshift.adaptation.lexicon import Lexicon, LexiconLike
from jaxshift.corpus import unfinished
from jaxshift.corpus.corpus import Corpus, sample_indices
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.type_names import with_implied
from jaxshift.errors import InputError, plural, quote
from jaxshift.models.predictor import Predictor
from jaxshift.models.tag_scheme import TagScheme
from jaxshift.scoring.alignment import unspaced_text
from jaxshift.scoring.evaluation import require_labels
from jaxshift.training.mixture import Dataset
from jaxshift.training.run import Run

FEWEST_SENTENCES = 20
_SMALL_TARGET = 200
_HELD_OUT = 0.2


class Given(NamedTuple):
    """The corpora and other knowledge that the user gave; see `jaxshift.adapt`.

    Attributes:
        external_start: A `model` that another library runs. It can be beaten, but not trained.
    """

    target: Corpus
    source: Corpus | None = None
    source_dev: Corpus | None = None
    labelled: Sequence[Corpus] = ()
    dev: Corpus | None = None
    teacher: Corpus | Predictor | None = None
    lexicon: LexiconLike | None = None
    external_start: Predictor | None = None


def at_most(corpus: Corpus, num_words: float, seed: int) -> Corpus:
    """Returns a sample of about that many words, or the whole of a smaller corpus."""
    return corpus.sample(max(FEWEST_SENTENCES, round(len(corpus) * num_words / corpus.num_tokens)), seed=seed)


def hold_out(corpus: Corpus, most_words: float, seed: int) -> tuple[Corpus, Corpus]:
    """Returns the sentences to train on, and a fifth or so many words to check on. No text is in both."""
    texts = list(dict.fromkeys(sentence.tokens for sentence in corpus))
    count = max(1, round(len(texts) * min(_HELD_OUT, most_words / corpus.num_tokens)))
    held = {texts[index] for index in sample_indices(len(texts), count, seed)}
    sides = ([i for i, own in enumerate(corpus) if (own.tokens in held) == is_held] for is_held in (False, True))
    kept, checked = map(corpus.select, sides)
    return kept, checked


def distinct(corpus: Corpus) -> Corpus:
    """Returns each sentence once, without `subwords`, which belong to one tokenizer."""
    sentences = {(own.tokens, own.spans): Sentence(own.tokens, own.spans, own.document) for own in corpus if own.tokens}
    return dataclasses.replace(corpus, sentences=list(sentences.values()))


def require_enough(corpus: Corpus, role: str, fix: str) -> None:
    count = len({sentence.tokens for sentence in corpus})
    if count < FEWEST_SENTENCES:
        raise InputError(
            f"{corpus.name or f'--{role}'}: has {plural(count, 'distinct sentence')} to use, and --{role} needs at "
            f"least {FEWEST_SENTENCES}. {fix}."
        )


class Data:
    """What the user gave, with the tagger's types. Making one checks it all, and adds it to the run's inputs.

    Attributes:
        target: Its words.
        source: The labelled text, if any.
        source_dev: More of it, which no tagger was trained on.
        labelled: Target sentences with true labels.
        dev: More of those, only to choose on.
        teacher: A predictor, or the sentences that one has tagged.
        external_start: A start that cannot be trained.
        lexicon: Lists of names.
        lexicon_types: The tagger's type for each of the lexicon's.
        label_map: The types that were renamed or dropped, and what to.
    """

    def __init__(self, given: Given, scheme: TagScheme, run: Run) -> None:
        self._run, self._types, self.label_map = run, scheme.types, dict[str, str]()
        self.target = distinct(bare_text(given.target))
        require_enough(self.target, "target", "Give more text of that kind; it needs no labels")
        if len(self.target) < _SMALL_TARGET:
            size = plural(len(self.target), "distinct sentence")
            run.warn(f"The target has only {size}, which teach and show little. A few thousand are better.")
        run.add_corpus("target", self.target)
        self.source = self._labels(given.source, "source", "teach the tagger's types")
        self.source_dev = self._labels(given.source_dev, "source_dev", "show what a candidate has lost")
        self.dev = self._labels(given.dev, "dev", "choose among the candidates")
        every = (self._labels(own, "labelled", "be learnt", number) for number, own in enumerate(given.labelled))
        self.labelled = list(filter(None, every))
        if self.source:
            require_enough(self.source.corpus, "source", "Give the tagger's training text, or leave it out")
        if self.labelled:
            whole = Corpus([own for dataset in self.labelled for own in dataset.corpus], self.labelled[0].corpus.name)
            require_enough(whole, "labelled", "Label more; `jaxshift audit` chooses sentences")
        self._refuse_overlap()
        self.teacher = self._teacher(given.teacher, scheme)
        self.external_start = given.external_start and self._predictor(given.external_start, scheme, "model")
        self.lexicon, self.lexicon_types = None, {}
        if given.lexicon is not None:
            self.lexicon = lexicon = Lexicon(given.lexicon, label_map=run.options.label_map, ignore_case=False)
            self.lexicon_types = self._names(lexicon.name, lexicon.types)
            run.add_input("lexicon", lexicon.name, lexicon.sha256)
            run.notes += lexicon.notes

    @property
    def texts(self) -> list[tuple[str, ...]]:
        """The words of every target sentence that may be checked on."""
        tagged = self.teacher.corpus if isinstance(self.teacher, Dataset) else ()
        return [sentence.tokens for sentence in (*self.target, *tagged)]

    def _names(self, owner: str, given: Sequence[str]) -> dict[str, str | None]:
        label_map = with_implied(self._run.options.label_map, given, self._types, types=self._types)
        names = shared_types(owner, given, self._types, label_map)
        self._run.given_types.update(given)
        self.label_map |= {old: new or "O" for old, new in names.items() if old != new}
        dropped = {key.casefold() for key, value in (label_map or {}).items() if value == "O"}
        others = [old for old, new in names.items() if new is None and old.casefold() not in dropped]
        if others and not self._run.options.types:
            self._run.warn(f"The tagger lacks {owner}'s {', '.join(others)}, which count as O; see --label_map.")
        return names

    def _labels(self, corpus: Corpus | None, role: str, purpose: str, number: int = 0) -> Dataset | None:
        if corpus is None:
            return None
        require_labels(corpus, role, purpose)
        self._run.add_corpus(f"{role} {number + 1}" if number else role, corpus)
        name = corpus.name or f"--{role}"
        if role in ("labelled", "dev"):
            corpus, warnings = unfinished.finished_part(corpus)
            for warning in warnings:
                self._run.warn(warning)
        if role in ("labelled", "source"):
            self._run.add_seen(corpus)
        kept = corpus.select(index for index, sentence in enumerate(corpus) if sentence.spans is not None)
        if len(kept) < len(corpus):
            self._run.warn(f"Left out {plural(len(corpus) - len(kept), 'unlabelled sentence')} of {name}.")
        names = self._names(name, list(kept.entities or ()))
        dataset = partial_labels(distinct(kept.rename_types(names)), list(names.values()), self._types)
        return dataclasses.replace(dataset, domain="source") if role.startswith("source") else dataset

    def _predictor(self, given: Predictor, scheme: TagScheme, role: str) -> Teacher:
        if given.types:
            self._names(given.name, given.types)
        teacher = Teacher(given, scheme, self._run.options.label_map)
        self._run.add_input(role, given.name, teacher.sha256)
        return teacher

    def _teacher(self, given: Corpus | Predictor | None, scheme: TagScheme) -> Dataset | Teacher | None:
        if isinstance(given, Predictor):
            return self._predictor(given, scheme, "teacher")
        tagged = self._labels(given, "teacher", "be learnt from")
        if tagged:
            require_enough(tagged.corpus, "teacher", "Let it tag more of the target")
        return tagged

    def _refuse_overlap(self) -> None:
        """Short sentences such as "Thanks!" recur by chance, and are only left out of the check."""
        for role, checked, other, trained in (
            ("dev", self.dev, "labelled", self.labelled),
            ("source_dev", self.source_dev, "source", [self.source] if self.source else []),
        ):
            seen = {unspaced_text(sentence.tokens) for dataset in trained for sentence in dataset.corpus}
            if not checked or not seen:
                continue
            corpus = checked.corpus
            shared = [sentence for sentence in corpus if unspaced_text(sentence.tokens) in seen]
            if len(shared) > 0.1 * min(len(seen), len(corpus)):
                raise InputError(
                    f"{corpus.name or f'--{role}'}: shares {plural(len(shared), 'sentence')} with --{other}, such as "
                    f"{quote(' '.join(shared[0].tokens))}, and so would flatter a candidate. Remove them from one, "
                    f"or leave out --{role}."
                )
            if shared:
                self._run.warn(f"Left {plural(len(shared), 'sentence')} out of --{role}, as --{other} has them too.")
                rest = corpus.select(i for i, own in enumerate(corpus) if unspaced_text(own.tokens) not in seen)
                setattr(self, role, dataclasses.replace(checked, corpus=rest))
