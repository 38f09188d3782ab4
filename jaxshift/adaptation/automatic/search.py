"""The recipe of `adapt`: which candidates it trains, on what, and in which order. docs/adapt.md gives the reasons."""

import dataclasses
import functools
import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxshift.adaptation.augmentation import Chain, NameSwapping, PseudowordInsertion, Recasing, names_in
from jaxshift.adaptation.automatic import guard
from jaxshift.adaptation.automatic.data import FEWEST_SENTENCES, Data, at_most, hold_out
from jaxshift.adaptation.automatic.decodings import PENALISED, Decoding, Predictions
from jaxshift.adaptation.automatic.encoders import Choice
from jaxshift.adaptation.automatic.guard import Found, Guard, Labels
from jaxshift.adaptation.averaging import averaged
from jaxshift.adaptation.distillation import Teacher, favouring, replaying, with_spans
from jaxshift.adaptation.options import SearchOptions
from jaxshift.adaptation.pseudo_labels import confident_sentences
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Span
from jaxshift.errors import InputError
from jaxshift.models.pretrained import Pretrained
from jaxshift.models.tag_scheme import TagScheme
from jaxshift.models.transformer_tagger import TransformerTagger
from jaxshift.training.mixture import Dataset, Mixture
from jaxshift.training.objective import Tagging
from jaxshift.training.run import Run
from jaxshift.training.stage import Stage

_REPLAYED = 0.35
_NUM_FOLDS = 3
# From this many labelled sentences on, a held-out fifth says enough, and cross-validation would take long.
_MANY_LABELLED = 500
_MOST_EPOCHS = 20
# Held-out F1 this high means that the start was trained on those sentences, which is worth up to the allowance.
_MEMORISED_F1, _MEMORISED_ALLOWANCE = 0.97, 0.06
# The start agrees with its own labels by definition.
_OWN_LABELS_ALLOWANCE = 0.15
# A tagger that is a little worse on the source can still teach, and a multilingual one is the only choice.
_SLACK = 0.05
_MIN_SCORE = 0.9
# The F1 that an entity penalty may cost on the source.
_MOST_FOR_PENALTY = 0.005


class Schedule(NamedTuple):
    """A stage trains for `epochs`, or on little data for `fewest_steps`, but on at most `share` of `--max_words`.

    Attributes:
        rate: A multiple of `--learning_rate`.
    """

    share: float
    epochs: float
    fewest_steps: int
    rate: float = 1


_NEW_HEAD = Schedule(share=1, epochs=3, fewest_steps=200, rate=1.4)
_FURTHER = Schedule(share=1 / 3, epochs=1, fewest_steps=60)
_TAUGHT = Schedule(share=2 / 3, epochs=3, fewest_steps=60)
_TUNED = Schedule(share=1 / 2, epochs=4, fewest_steps=30, rate=0.6)


@dataclasses.dataclass(frozen=True, eq=False)
class Candidate:
    """A tagger that `adapt` might return.

    Attributes:
        description: What it is, for the report.
        has_new_encoder: Whether its encoder is another than the start's.
    """

    name: str
    description: str
    _tagger: TransformerTagger | None
    found: Found
    has_new_encoder: bool = False

    @property
    def is_external(self) -> bool:
        """Whether it is a start that another library runs, which has no `tagger`."""
        return self._tagger is None

    @property
    def tagger(self) -> TransformerTagger:
        assert self._tagger
        return self._tagger


def _swap_rate(source: Corpus, data: Data) -> float:
    """Only a lexicon brings new names. Swapping the source's own gains nothing, and costs F1 on the source."""
    return NameSwapping.fitted_rate(source, data.target) if data.lexicon else 0.0


class Search:
    """Trains the candidates one after another, since what comes next depends on how the last did.

    Attributes:
        candidates: All so far; the first is the one to beat.
        objections: Why each is out, by name, or None.
        guard: Decides that.
        reference: The best guess at the entities of `target_check`.
        target_check: Target text that no candidate is trained on.
        is_cross_validated: Whether the target's F1 comes from cross-validation.
    """

    def __init__(
        self,
        run: Run,
        data: Data,
        start: Pretrained | None,
        choice: Choice,
        *,
        scheme: TagScheme,
        scored: Collection[str],
        options: SearchOptions,
    ) -> None:
        self._run, self._data, self._start, self._choice = run, data, start, choice
        self._scheme, self._scored, self._options = scheme, scored, options
        self._seed, self._max_words = options.seed, options.max_words or 0
        self._start_name = start.name if start else data.external_start and data.external_start.predictor.name
        self.candidates: list[Candidate] = []
        self.objections: dict[str, str | None] = {}
        self.reference = Labels([], [])
        self._predictions = Predictions(run, scored)
        self._split_target()
        self._split_source()
        self._split_labelled()

    @functools.cached_property
    def _given(self) -> TransformerTagger:
        assert self._start
        return self._start.tagger(dtype=self._run.options.dtype, max_length=None)

    def _split_target(self) -> None:
        """A teacher's stored predictions bring their own sentences, and some of those must be the ones to check on."""
        teacher, most_checked = self._data.teacher, self._max_words / 15
        text = teacher.corpus if isinstance(teacher, Dataset) else self._data.target
        rest, self.target_check = hold_out(text, most_checked, self._seed)
        checked = {sentence.tokens for sentence in self.target_check}
        unchecked = Corpus([own for own in self._data.target if own.tokens not in checked], self._data.target.name)
        self._pool = at_most(unchecked or self._data.target, self._max_words / 3, self._seed)
        self._by_teacher: tuple[Dataset, Dataset] | None = None
        if isinstance(teacher, Dataset):
            self._by_teacher = (
                dataclasses.replace(teacher, corpus=rest),
                dataclasses.replace(teacher, corpus=self.target_check),
            )
        elif teacher:
            both = teacher.label(Corpus([*self._pool, *self.target_check]), self._run.remember, "teacher")
            parts = both.corpus[: len(self._pool)], both.corpus[len(self._pool) :]
            self._by_teacher = dataclasses.replace(both, corpus=parts[0]), dataclasses.replace(both, corpus=parts[1])

    def _readable(self, corpus: Corpus) -> Corpus:
        """A cased tagger is confidently wrong on sentences in one case, so those are left out if enough others stay."""
        assert self._start
        encode = self._start.tokenizer.backend.encode
        texts = (" ".join(sentence.tokens) for sentence in corpus)
        mixed = corpus.select(index for index, text in enumerate(texts) if not (text.islower() or text.isupper()))
        return mixed if encode("A").ids != encode("a").ids and len(mixed) >= len(corpus) / 4 else corpus

    def _own_labels(self) -> Dataset:
        """Returns the target sentences that the start is sure of, as it labels them."""
        start = self._data.external_start or Teacher(self._given, self._scheme, None)
        text = self._readable(self._pool) if self._start else self._pool
        labels = start.label(text, self._run.remember, "start").corpus
        lowest = [float(own.probabilities.max(1).min()) if hasattr(own, "probabilities") else 1 for own in labels]
        sure = confident_sentences(labels, lowest, _MIN_SCORE, self._seed)
        if len(sure) < FEWEST_SENTENCES:
            raise InputError(
                f"{start.predictor.name}: is sure of only {len(sure)} sentences of the target, too few to learn its "
                "types from. Give --source, or more target text."
            )
        return Dataset(with_spans(sure, [[(s.start, s.end, s.label) for s in own.spans or ()] for own in sure]))

    def _split_source(self) -> None:
        data = self._data
        source = data.source or self._own_labels()
        trained, checked = source.corpus, data.source_dev
        if checked is None:
            trained, held = hold_out(trained, self._max_words / 4, self._seed)
            checked = dataclasses.replace(source, corpus=held)
        self._source_check = dataclasses.replace(
            checked, corpus=at_most(checked.corpus, self._max_words / 4, self._seed)
        )
        self._recasing = Recasing.fitted(source.corpus, data.target)
        names = [names_in(trained)]
        if data.lexicon:
            names.append(data.lexicon.names(data.lexicon_types))
        swapping = NameSwapping(_swap_rate(source.corpus, data), names)
        noise = Chain((swapping, PseudowordInsertion(PseudowordInsertion.common_words(trained)), self._recasing))
        self._source = [dataclasses.replace(source, corpus=trained, transform=noise)]
        if source.types and self._start:
            # Only the start can teach the types that the source lacks.
            others = tuple(name for name in self._scheme.types if name not in source.types)
            sample = at_most(trained, self._max_words / 3, self._seed)
            labels = self._teaching(self._given, sample, "other_types").corpus
            self._source.append(Dataset(labels, types=others, transform=self._recasing))

    def _split_labelled(self) -> None:
        self._labelled, dev = list(self._data.labelled), self._data.dev
        self._labelled_check = [dev] if dev else self._labelled
        is_many = sum(len(dataset.corpus) for dataset in self._labelled) >= _MANY_LABELLED
        self.is_cross_validated = bool(self._labelled) and not dev and not is_many
        if is_many and not dev:
            parts = [(own, *hold_out(own.corpus, self._max_words / 10, self._seed)) for own in self._labelled]
            self._labelled = [dataclasses.replace(own, corpus=kept) for own, kept, _ in parts if kept]
            self._labelled_check = [dataclasses.replace(own, corpus=held) for own, _, held in parts]

    def _teaching(self, tagger: TransformerTagger, corpus: Corpus, name: str) -> Dataset:
        """Returns the corpus as one of our own taggers labels it."""
        return Teacher(tagger, self._scheme, None).label(corpus, self._run.remember, name)

    def _with_lexicon(self, labels: Dataset) -> Dataset:
        lexicon = self._data.lexicon
        if lexicon is None:
            return labels
        matches = lexicon.label(labels.corpus).rename_types(self._data.lexicon_types)
        return dataclasses.replace(labels, corpus=favouring(labels.corpus, matches, self._scheme))

    def _trained(self, name: str, start: TransformerTagger, mixture: Mixture, schedule: Schedule) -> TransformerTagger:
        """Trains one stage, for as long as its schedule and `--max_words` allow."""
        options, first = self._run.options, mixture[0]
        total_share = sum(dataset.share for dataset in mixture)
        sentences_per_epoch = len(first.corpus) * total_share / first.share
        words_per_sentence = sum(own.share * own.corpus.num_tokens / len(own.corpus) for own in mixture) / total_share
        wanted = max(
            schedule.epochs, min(_MOST_EPOCHS, schedule.fewest_steps * options.batch_size / sentences_per_epoch)
        )
        epochs = min(wanted, schedule.share * self._max_words / (words_per_sentence * sentences_per_epoch))

        own = options.but(epochs, schedule.rate * options.learning_rate)
        stage = Stage(name=name, start=start, mixture=mixture, options=own, objective=Tagging(freeze_embeddings=True))
        [tagger] = self._run.trainer.train([stage])
        assert isinstance(tagger, TransformerTagger)
        tagger.name = name
        return tagger

    def _add(
        self,
        name: str,
        description: str,
        tagger: TransformerTagger,
        *,
        is_new: bool = False,
        decoding: Decoding | None = None,
        labelled: guard.Spans | None = None,
    ) -> Candidate:
        """Checks a candidate, by default under the entity penalty that suits it.

        `labelled` has its entities on the labelled text, if it was trained on that.
        """
        held_out = [own for dataset in self._labelled_check for own in dataset.corpus] if labelled is None else []
        spans = self._predictions.of(tagger, self._source_check.corpus, self.target_check, Corpus(held_out))
        found = {key: Found(source, target, labelled or held) for key, (source, target, held) in spans.items()}
        if not self.candidates:
            self.guard = self._guard_of(found[decoding or Decoding()])
        decoding = decoding or self._penalised(found, is_new)
        if decoding.penalty:
            description += f"; entity penalty {decoding.penalty:g}"
        own, is_teacher = found[decoding], is_new and self._options.keep_encoder
        self.objections[name] = "only teaches, under --keep_encoder" if is_teacher else self._objection(own, is_new)
        self.candidates.append(Candidate(name, description, decoding.applied(tagger, self._scored), own, is_new))
        return self.candidates[-1]

    def _add_external(self, start: Teacher) -> None:
        held_out = Corpus([own for dataset in self._labelled_check for own in dataset.corpus])
        parts = self._source_check.corpus, self.target_check, held_out
        every = Corpus([own for part in parts for own in part])
        tagged = iter(start.label(every, self._run.remember, "checked").corpus)
        found = Found(*([own.spans or () for own in itertools.islice(tagged, len(part))] for part in parts))
        self.guard, self.objections["start"] = self._guard_of(found), None
        self.candidates.append(Candidate("start", start.predictor.name, None, found))

    def _penalised(self, found: Mapping[Decoding, Found], is_new: bool) -> Decoding:
        """Returns the penalty that agrees most with the reference, or before there is one, the highest that is safe."""
        lowest_f1 = self.guard.source.f1(found[Decoding()].source) - _MOST_FOR_PENALTY
        cheap = [own for own in PENALISED if self.guard.source.f1(found[own].source) >= lowest_f1]

        def merit(decoding: Decoding) -> tuple[bool, float]:
            own = found[decoding]
            agreement = self.reference.f1(own.target) if self.reference.spans else decoding.penalty
            return self._objection(own, is_new) is None, agreement

        return max(cheap, key=merit)

    def _objection(self, found: Found, is_new: bool, slack: float = 0) -> str | None:
        return self.guard.objection(found, slack=slack + _SLACK * (is_new and not self._choice.start_knows_language))

    def _guard_of(self, start: Found) -> Guard:
        data, source = self._data, Labels.of([self._source_check], self._scored)
        allowance = 0.0 if data.source or data.source_dev else _OWN_LABELS_ALLOWANCE
        if self._start_name and data.source and not data.source_dev and source.f1(start.source) > _MEMORISED_F1:
            allowance = _MEMORISED_ALLOWANCE
            self._run.warn(
                f"{self._start_name} seems to have been trained on the source, which flatters its F1 there. So a "
                f"candidate may fall {100 * allowance:.0f} points further below it; --source_dev would compare fairly."
            )
        return Guard(
            start=start,
            scored=self._scored,
            source=source,
            labelled=Labels.of(self._labelled_check, self._scored) if self._labelled_check else None,
            allowance=allowance,
            trusts_counts=self._choice.start_knows_language,
        )

    def _add_with_average(
        self,
        name: str,
        description: str,
        base: Candidate,
        tagger: TransformerTagger,
        labelled: Sequence[guard.Spans | None] = (None, None),
        decoding: Decoding | None = None,
    ) -> Candidate:
        add = functools.partial(self._add, is_new=base.has_new_encoder, decoding=decoding)
        add(name, description, tagger, labelled=labelled[0])
        mean = averaged(base.tagger, tagger)
        return add(f"{name}_averaged", f"the mean of {base.name}'s and {name}'s weights", mean, labelled=labelled[1])

    def _with_new_encoder(self, encoder: Pretrained) -> Candidate:
        untrained = encoder.with_new_head(self._scheme.tags, dtype=self._run.options.dtype, seed=self._seed)
        untrained.decoding = "viterbi"
        self._run.trainer.add_start(untrained, encoder.sha256, untrained.tags, self._seed)
        origin = "the source" if self._data.source else "the start's surest labels"
        tagger = self._trained("new_encoder", untrained, self._source_mixture(), _NEW_HEAD)
        return self._add("new_encoder", f"{encoder.name}, trained on {origin} with noise", tagger, is_new=True)

    def _source_mixture(self) -> Mixture:
        return replaying(self._source[:1], self._source[1:], _REPLAYED * (len(self._source) > 1))

    def _robust(self) -> tuple[Candidate, Candidate]:
        """Returns the tagger that is likely the best without target labels, and the one to go on training."""
        decoded = None
        if self._data.external_start:
            self._add_external(self._data.external_start)
        elif self._start:
            self._add("start", self._start.name, self._given, decoding=Decoding(self._given.decoding))
            decoded = self._add("viterbi", "the start, with Viterbi decoding", self._given, decoding=Decoding())
        if self._choice.encoder:
            new = self._with_new_encoder(self._choice.encoder)
            if decoded is None or self.objections[new.name] is None:
                return new, new
            if self._objection(new.found, True, _SLACK) is None:
                return new, decoded
        assert decoded
        tagger = self._trained("noise", decoded.tagger, self._source_mixture(), _FURTHER)
        mean = self._add_with_average("noise", "the start, trained further with noise", decoded, tagger)
        return mean, mean

    def _teach(self, guide: Candidate, student: Candidate) -> None:
        """Sets the reference, and trains the student on the target if anything knows more about that than it does."""
        lexicon, lessons = self._data.lexicon, []
        reference: guard.Spans = guide.found.target
        if lexicon:
            checked = self._with_lexicon(self._teaching(guide.tagger, self.target_check, "lexicon"))
            reference = [sentence.spans or () for sentence in checked.corpus]
        left = self._scheme.types
        if self._by_teacher:
            lesson, checked = self._by_teacher
            lessons, left = [lesson], tuple(name for name in left if name not in (lesson.types or left))
            pairs = zip(checked.corpus, reference, strict=True)
            reference = [[*(own.spans or ()), *(span for span in spans if span.label in left)] for own, spans in pairs]
        self.reference = Labels(reference, [self._scored] * len(reference))
        if left and (lexicon or guide is not student):
            lesson = self._with_lexicon(self._teaching(guide.tagger, self._pool, "pool"))
            lessons.append(dataclasses.replace(lesson, types=left if self._by_teacher else None))
        if lessons:
            noisy = [dataclasses.replace(lesson, transform=self._recasing) for lesson in lessons]
            tagger = self._trained("taught", student.tagger, replaying(noisy, self._source, _REPLAYED), _TAUGHT)
            teacher = "the teacher" if self._by_teacher else f"{guide.name}{' and the lexicon' * bool(lexicon)}"
            self._add_with_average("taught", f"{student.name}, taught on the target by {teacher}", student, tagger)

    def _tuned(self, name: str, base: Candidate, labelled: Sequence[Dataset]) -> TransformerTagger:
        return self._trained(name, base.tagger, replaying(labelled, self._source, _REPLAYED), _TUNED)

    def _cross_validated(self, base: Candidate) -> list[guard.Spans]:
        """Returns the entities of each labelled sentence when it is held out: by the tuned base, and by the average."""
        sentences = [sentence for dataset in self._labelled for sentence in dataset.corpus]
        texts = list(dict.fromkeys(sentence.tokens for sentence in sentences))
        folds = dict(zip(texts, np.random.RandomState(self._seed).permutation(len(texts)) % _NUM_FOLDS, strict=True))
        found: list[dict[tuple[str, ...], tuple[Span, ...]]] = [{}, {}]
        for fold in range(_NUM_FOLDS):
            held = Corpus([sentence for sentence in sentences if folds[sentence.tokens] == fold])
            kept = [Corpus([one for one in own.corpus if folds[one.tokens] != fold]) for own in self._labelled]
            trained = [
                dataclasses.replace(own, corpus=rest) for own, rest in zip(self._labelled, kept, strict=True) if rest
            ]
            tuned = self._tuned(f"fold_{fold + 1}", base, trained)
            for number, tagger in enumerate((tuned, averaged(base.tagger, tuned))):
                [spans] = self._predictions.of(tagger, held)[Decoding()]
                found[number] |= zip((sentence.tokens for sentence in held), spans, strict=True)
        return [[own[sentence.tokens] for sentence in sentences] for own in found]

    @property
    def _allowed(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if self.objections[candidate.name] is None]

    def run(self) -> Candidate:
        """Returns the best candidate that passes the guard."""
        self._teach(*self._robust())
        agreed = guard.by_agreement([own.found for own in self._allowed], self.reference)
        best = self._allowed[agreed]
        if self._labelled:
            # The labels have no say in this base, or cross-validation would flatter it.
            base = self.candidates[1] if best.name == "start" else best
            held_out = self._cross_validated(base) if self.is_cross_validated else (None, None)
            description = f"{base.name}, trained on the labelled sentences among the source's"
            tuned = self._tuned("labelled", base, self._labelled)
            self._add_with_average("labelled", description, base, tuned, held_out, Decoding())
        if not self.guard.labelled:
            return best
        return self._allowed[guard.by_labels([own.found for own in self._allowed], self.guard.labelled, agreed=agreed)]
