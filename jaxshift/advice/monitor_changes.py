"""What a monitored tagger does on a batch, and in what a batch differs from the reference."""

import statistics
from collections.abc import Iterator, Sequence

from jaxshift.advice import evidence
from jaxshift.advice.estimation import Estimator
from jaxshift.advice.monitor_state import Output, TaggerFigures
from jaxshift.advice.options import MonitorOptions, SampleOptions
from jaxshift.advice.predictions import ScoredPrediction, count_unscored, predict_with_scores
from jaxshift.corpus import sampling
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import percent
from jaxshift.models.predictor import Predictor
from jaxshift.shift.comparison import Drivers

# A figure is worth a mention once it has moved by this factor, and a share also by this much.
_FACTOR, _SHARE, _CONFIDENCE = 1.25, 0.05, 0.02
_CASING = {
    "capitalised_words": "Capitalised words",
    "upper_case_words": "Upper-case words",
    "lower_case_sentences": "Lower-case sentences",
}


def _output(sentences: Sequence[Sentence], predictions: Sequence[ScoredPrediction]) -> Output:
    spans = [span for own in predictions for span in own.spans]
    per_entity = 100 / sum(len(sentence.tokens) for sentence in sentences)
    labels = sorted({span.label for span in spans})
    has_scores = spans and not count_unscored(predictions)
    return Output(
        entity_rate=len(spans) * per_entity,
        by_type={label: sum(span.label == label for span in spans) * per_entity for label in labels},
        confidence=statistics.fmean(span.score or 0 for span in spans) if has_scores else None,
    )


def tagger_figures(
    predictor: Predictor, source: Corpus, target: Corpus, dev: Corpus | None, options: MonitorOptions
) -> tuple[TaggerFigures, list[str]]:
    """Tags samples of the reference and the batch. Returns the figures, and warnings."""
    sample_options = SampleOptions(label_map=options.label_map, max_sentences=options.max_sentences, seed=options.seed)
    batch = sampling.sample(target, options.max_sentences, seed=options.seed)
    labelled = dev or (source if source.labelled else None)
    found = evidence.from_predictor(predictor, labelled, batch, sample_options) if labelled else None
    if found and labelled is source:
        on_source = _output(found.source_sample, found.on_source)
    else:
        sentences = sampling.sample(source, options.max_sentences, seed=options.seed).sentences
        on_source = _output(sentences, predict_with_scores(predictor, sentences))
    on_batch = _output(batch.sentences, found.on_target if found else predict_with_scores(predictor, batch.sentences))
    estimate = Estimator(found, sample_options).estimate() if found and found.has_scores else None
    figures = TaggerFigures(
        model=predictor.name,
        source=on_source,
        batch=on_batch,
        f1=estimate.f1 if estimate else None,
        interval=estimate.interval if estimate else None,
    )
    if found and not estimate:
        return figures, [found.no_scores_warning]
    return figures, list(estimate.warnings if estimate else ())


def _has_moved(before: float, after: float) -> bool:
    return max(before, after) > _FACTOR * min(before, after)


def _of_tagger(figures: TaggerFigures) -> Iterator[str]:
    source, batch = figures.source, figures.batch
    rates = {"entities": (source.entity_rate, batch.entity_rate)}
    rates |= {
        name: (source.by_type.get(name, 0), batch.by_type.get(name, 0)) for name in source.by_type | batch.by_type
    }
    for name, (before, after) in rates.items():
        if _has_moved(before, after) and abs(after - before) > _SHARE * max(rates["entities"]):
            yield f"The tagger finds {after:.1f} {name} in 100 words, against {before:.1f} in the source."
    if source.confidence and batch.confidence and abs(source.confidence - batch.confidence) > _CONFIDENCE:
        yield f"Its mean confidence went from {source.confidence:.2f} to {batch.confidence:.2f}."


def changes(drivers: Drivers, figures: TaggerFigures | None) -> Iterator[str]:
    """Yields a sentence for each figure that differs much from the reference's. None quotes the text."""
    yield f"{percent(drivers.unseen_words)} of its words are not in the source."
    if drivers.repeats["target"].flood:
        yield f"{percent(drivers.repeats['target'].flood)} of its sentences follow a few new templates."
    for name, title in _CASING.items():
        before, after = getattr(drivers.source, name), getattr(drivers.target, name)
        if _has_moved(before, after) and abs(after - before) > _SHARE:
            yield f"{title} went from {percent(before)} to {percent(after)}."
    before, after = drivers.source.words_per_sentence, drivers.target.words_per_sentence
    if _has_moved(before, after):
        yield f"Sentences went from {before:.0f} to {after:.0f} words."
    yield from _of_tagger(figures) if figures else ()
