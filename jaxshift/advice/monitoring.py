"""Tests each new batch against a reference, holding down the probability of any false alarm over many batches.

Every test of every batch in the horizon gets an equal share of alpha (Bonferroni), which holds however they depend on
each other through the reference. Resampling stops as soon as an alarm is impossible (Besag & Clifford, 1991).
"""

import dataclasses
import datetime
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax

from jaxshift.advice.monitor_changes import changes, tagger_figures
from jaxshift.advice.monitor_state import DTYPES, METHOD, Batch, BatchTest, State, TaggerFigures
from jaxshift.advice.next_steps import command_line
from jaxshift.advice.options import MAX_EXTREME, MonitorOptions
from jaxshift.corpus.corpus import Corpus
from jaxshift.files import json_digest
from jaxshift.models.predictor import Predictor
from jaxshift.models.sentence_encoder import SentenceEncoder
from jaxshift.results import RedactableResult
from jaxshift.shift.features import CorpusFeatures
from jaxshift.shift.options import TESTS
from jaxshift.shift.pair import Pair, few_documents_warning, prepare, require_sentences
from jaxshift.shift.verdict import MIN_FOR_SHIFT, is_significant
from jaxshift.training import manifest

_LATER_RESAMPLES = 1999


@dataclasses.dataclass(frozen=True, kw_only=True)
class Monitoring(RedactableResult):
    """The result for one batch, with the history of all batches so far.

    Attributes:
        alarm: Whether this batch raised an alarm; None if it is too small to.
        repeated: Whether it had been seen before, and so was not counted again.
        history: Every batch, this one included.
        change_of_method: Says which batches' distances are not comparable with later ones, if any.
        next_command: After an alarm, the one that shows what differs.
        quotes: After a new alarm, the words that are commoner in the batch, "more", and "less"; None when redacted.
    """

    alarm: bool | None
    repeated: bool
    source: str
    target: str
    state: str
    alpha: float
    horizon: int
    batch: Batch
    history: tuple[Batch, ...] = dataclasses.field(repr=False)
    next_command: str | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    change_of_method: str | None = None
    quotes: dict[str, tuple[str, ...]] | None = None

    def _table(self) -> dict[int, Batch]:
        return {batch.number: batch for batch in self.history}


class Watched(NamedTuple):
    """A tagger to follow, and any labelled text for its estimated F1."""

    predictor: Predictor
    dev: Corpus | None


class SequentialTest(NamedTuple):
    """A test's p-value, and whether it shows a shift; None if the batch is too small for it ever to."""

    pvalue: float
    is_significant: bool | None


def _sequential_test(pair: Pair, test: str, options: MonitorOptions, num_tests: int) -> SequentialTest:
    """Resamples in rounds, until too many resamples are as extreme as the batch or the p-value is small enough."""
    level, num_extreme, num_drawn = options.level_for(num_tests), 0, 0
    for round_number in itertools.count():
        size = _LATER_RESAMPLES if round_number else options.num_resamples
        _, pvalue, _ = pair.significance(test, num_resamples=size, seed=(options.seed + round_number) % 2**32)
        num_extreme += round(pvalue * (size + 1)) - 1
        num_drawn += size
        if num_extreme >= MAX_EXTREME or num_drawn >= options.resamples_for(num_tests):
            break
    pvalue = (1 + num_extreme) / (1 + num_drawn)
    if num_extreme < MAX_EXTREME and is_significant(pvalue, level):
        # So far out in the tail, one or two long documents can fool the p-value, but not the distance's interval.
        return SequentialTest(pvalue, pair.test(test).interval[0] > 0)
    return SequentialTest(pvalue, None if pair.num_splits * level < MAX_EXTREME else False)


def run_tests(pair: Pair, options: MonitorOptions) -> dict[str, SequentialTest]:
    """Returns the outcome of each test that can run on this pair."""
    tests = [test for test in TESTS if test not in pair.skipped]
    return {test: _sequential_test(pair, test, options, len(tests)) for test in tests}


def _vectors_key(encoder: SentenceEncoder, reference: CorpusFeatures) -> str:
    return json_digest([encoder.fingerprint, reference.sample_texts])


def _in_precision(encoder: SentenceEncoder, dtype: str) -> SentenceEncoder:
    return encoder if encoder.dtype == dtype else SentenceEncoder(encoder.name, cache=False, dtype=dtype)


def _version_1_dtype(state: State, encoder: SentenceEncoder, reference: CorpusFeatures) -> str:
    """Finds the precision of a state that does not record it, from the key of its embeddings."""
    for dtype in DTYPES:
        if state.vectors(_vectors_key(_in_precision(encoder, dtype), reference)) is not None:
            return dtype
    # The embeddings are lost, so assume this hardware, and what `auto` meant on it in version 1.
    return "float32" if jax.default_backend() == "cpu" else "bfloat16"


def _open_reference(
    source: Corpus, encoder: SentenceEncoder | None, state: State, options: MonitorOptions
) -> CorpusFeatures:
    """Checks the source against the state, and prepares it with an encoder in the state's precision.

    Distances in another precision would not be comparable with the history.
    """
    settings = {name: getattr(options, name) for name in ("max_sentences", "seed", "dedup")}
    settings["encoder"] = manifest.short_name(encoder.name) if encoder else None
    wanted = {"inputs": {"source": manifest.describe(source)}, "settings": settings}
    stored = state.check_settings(wanted)
    reference = prepare(source, encoder, options)
    if stored is None:
        state.save_settings(wanted, encoder.dtype if encoder else None)
    elif encoder is not None:
        dtype = stored.get("dtype")
        if dtype is None:
            dtype = _version_1_dtype(state, encoder, reference)
            state.save_settings(wanted, dtype)
        reference.encoder = _in_precision(encoder, dtype)
    return reference


def _pair(reference: CorpusFeatures, target: Corpus, state: State, options: MonitorOptions) -> Pair:
    """Pairs the reference with a batch. The reference is embedded only if the state lacks its vectors."""
    encoder = reference.encoder
    batch = prepare(target, encoder, options)
    if encoder is not None:
        key = _vectors_key(encoder, reference.folded)
        vectors = state.vectors(key)
        if vectors is None:
            vectors = encoder.encode(reference.folded.sample_texts)
            state.save_vectors(key, vectors)
        reference.folded.vectors, batch.folded.vectors = vectors, encoder.encode(batch.folded.sample_texts)
    return Pair(reference, batch, options, with_paper_statistics=False)


def _tested(
    pair: Pair, target: Corpus, options: MonitorOptions, figures: TaggerFigures | None, *, number: int, sha256: str
) -> tuple[Batch, list[str], dict[str, tuple[str, ...]]]:
    """Returns a batch's entry for the history, the comparison's warnings, and after an alarm, the words that moved."""
    comparison, outcomes, tests = pair.compare(), run_tests(pair, options), {}
    for name, test in comparison.tests.items():
        outcome, min_distance = outcomes[name], options.min_distance_of(name)
        is_tiny = min(test.num_source, test.num_target) < MIN_FOR_SHIFT
        alarm = None if is_tiny else outcome.is_significant and test.distance >= min_distance
        tests[name] = BatchTest(
            distance=test.distance,
            interval=test.interval,
            level=test.level,
            pvalue=outcome.pvalue,
            min_distance=float(min_distance),
            alarm=alarm,
        )
    alarms = [test.alarm for test in tests.values() if test.alarm is not None]
    now = datetime.datetime.now(datetime.UTC)
    batch = Batch(
        number=number,
        name=target.name or f"batch {number}",
        time=now.isoformat(timespec="seconds"),
        sha256=sha256,
        num_sentences=len(target),
        alarm=any(alarms) if alarms else None,
        threshold=options.level_for(len(tests)),
        tests=tests,
        near_copies=comparison.drivers.repeats["target"].near_copies,
        date=options.date or now.date().isoformat(),
        tagger=figures,
        changes=tuple(changes(comparison.drivers, figures)) if any(alarms) else (),
    )
    warnings = list(comparison.warnings)
    # However long it is, a batch without document ids may be one document.
    may_be_one_document = target.num_documents in (None, 1, len(target)) and comparison.resampling == "blocks"
    if batch.alarm and may_be_one_document and few_documents_warning("target") not in warnings:
        warnings.append(few_documents_warning("target"))
    assert comparison.quotes
    words = {"more": comparison.quotes.target_words, "less": comparison.quotes.source_words} if batch.alarm else {}
    return batch, warnings, {side: tuple(rate.name for rate in rates) for side, rates in words.items()}


def _change_of_method(history: Sequence[Batch]) -> str | None:
    """Returns a sentence that says which batches cannot be compared with new ones, if there are any."""
    numbers = [batch.number for batch in history if batch.method != METHOD]
    if not numbers:
        return None
    which = f"Batch {numbers[0]} was" if len(numbers) == 1 else f"Batches {numbers[0]} to {numbers[-1]} were"
    return (
        f"{which} measured by an earlier release, which took repeats and typography for shift. "
        "Its distances may be larger, and are not comparable with later ones."
    )


def monitor(
    source: Corpus,
    target: Corpus,
    state: State,
    options: MonitorOptions,
    encoder: SentenceEncoder | None,
    publish: Callable[[Monitoring], Monitoring],
    watched: Watched | None = None,
) -> Monitoring:
    """Tests `target` against the reference `source`, and appends it to the history unless it is already there.

    `publish` is called while the state is still locked, so that an older report never replaces a newer one. It
    returns the result as it was published.
    """
    require_sentences([source, target])
    sha256 = json_digest(sorted(sentence.tokens for sentence in target))
    with state.locked():
        reference = _open_reference(source, encoder, state, options)
        history, warnings, quotes = list(state.history()), list[str](), dict[str, tuple[str, ...]]()
        batch = next((old for old in history if old.sha256 == sha256), None)
        repeated = batch is not None
        if batch is not None:
            warnings.append(f"These are the sentences of batch {batch.number}, so its answer stands, and counts once.")
        else:
            number = max((old.number for old in history), default=0) + 1
            pair = _pair(reference, target, state, options)
            figures, more = (
                tagger_figures(watched.predictor, source, target, watched.dev, options) if watched else (None, [])
            )
            batch, warnings, quotes = _tested(pair, target, options, figures, number=number, sha256=sha256)
            warnings += more
            state.append(batch)
            history.append(batch)
        change = _change_of_method(history)
        if change and (batch.method != METHOD or (not repeated and history[-2].method != METHOD)):
            warnings.append(change)
        if batch.alarm is None:
            warnings.append(
                "The batch or the source has too few sentences or documents for an alarm. Send larger batches."
            )
        result = Monitoring(
            alarm=batch.alarm,
            repeated=repeated,
            source=source.name or "source",
            target=target.name or batch.name,
            state=state.name,
            alpha=float(options.alpha),
            horizon=options.horizon,
            batch=batch,
            history=tuple(history),
            next_command=command_line("compare", source=source.name, target=target.name) if batch.alarm else None,
            warnings=tuple(warnings),
            notes=tuple(f"{corpus.name}: {note}" for corpus in (source, target) for note in corpus.notes),
            change_of_method=change,
            quotes=quotes,
        )
        return publish(result)
