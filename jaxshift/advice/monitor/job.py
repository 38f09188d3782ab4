"""Tests one batch against the reference, and adds it to the history."""

import datetime
from collections.abc import Callable

from jaxshift.advice.commands import command_line
from jaxshift.advice.monitor.alarm import weigh
from jaxshift.advice.monitor.results import Batch, Monitoring, Reading
from jaxshift.advice.monitor.state import State
from jaxshift.advice.options import MonitorOptions
from jaxshift.corpus.corpus import Corpus
from jaxshift.files import json_digest
from jaxshift.models.encoder import SentenceEncoder
from jaxshift.shift.all_pairs import require_sentences, side_of
from jaxshift.shift.pair import Pair
from jaxshift.shift.verdict import FEWEST_FOR_SHIFT
from jaxshift.training import manifest


def _pair(
    source: Corpus, target: Corpus, encoder: SentenceEncoder | None, state: State, options: MonitorOptions
) -> Pair:
    reference, batch = side_of(source, encoder, options), side_of(target, encoder, options)
    if encoder is not None:
        if (vectors := state.vectors(key := json_digest([encoder.fingerprint, reference.sample_texts]))) is None:
            state.keep_vectors(key, vectors := encoder.encode(reference.sample_texts))
        reference.vectors, batch.vectors = vectors, encoder.encode(batch.sample_texts)
    return Pair(reference, batch, options)


def _tested(
    pair: Pair, target: Corpus, options: MonitorOptions, *, number: int, sha256: str
) -> tuple[Batch, list[str]]:
    comparison, evidence, readings = pair.compare(), weigh(pair, options), {}
    for name, test in comparison.tests.items():
        (pvalue, is_significant), least = evidence[name], options.min_distance_of(name)
        is_tiny = min(test.num_source, test.num_target) < FEWEST_FOR_SHIFT
        alarm = None if is_tiny else is_significant and test.distance >= least
        readings[name] = Reading(
            distance=test.distance,
            interval=test.interval,
            level=test.level,
            pvalue=pvalue,
            min_distance=float(least),
            alarm=alarm,
        )
    alarms = [reading.alarm for reading in readings.values() if reading.alarm is not None]
    batch = Batch(
        number=number,
        name=target.name or f"batch {number}",
        time=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        sha256=sha256,
        num_sentences=len(target),
        alarm=any(alarms) if alarms else None,
        threshold=options.level_for(len(readings)),
        tests=readings,
    )
    return batch, list(comparison.warnings)


def monitor(
    source: Corpus,
    target: Corpus,
    state: State,
    options: MonitorOptions,
    encoder: SentenceEncoder | None,
    publish: Callable[[Monitoring], object],
) -> Monitoring:
    """`publish` is called while the folder is still held, so that an older report never replaces a newer."""
    require_sentences([source, target])
    settings = {name: getattr(options, name) for name in ("max_sentences", "seed", "dedup")}
    settings["encoder"] = manifest.short_name(encoder.name) if encoder else None
    sha256 = json_digest(sorted(sentence.tokens for sentence in target))
    with state.held():
        state.settle({"inputs": {"source": manifest.describe(source)}, "settings": settings})
        history, warnings = list(state.history()), list[str]()
        batch = next((old for old in history if old.sha256 == sha256), None)
        repeated = batch is not None
        if batch is not None:
            warnings.append(f"These are the sentences of batch {batch.number}, so its answer stands, and counts once.")
        else:
            number = max((old.number for old in history), default=0) + 1
            pair = _pair(source, target, encoder, state, options)
            batch, warnings = _tested(pair, target, options, number=number, sha256=sha256)
            state.append(batch)
            history.append(batch)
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
        )
        publish(result)
    return result
