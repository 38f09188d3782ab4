"""Estimating a tagger's F1 on new text, without labels."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from jaxshift import option
from jaxshift.advice.options import SampleOptions
from jaxshift.api import arguments
from jaxshift.api.arguments import CorpusLike, ModelLike
from jaxshift.api.corpora import as_corpus, sample_of
from jaxshift.api.taggers import as_predictor
from jaxshift.corpus.corpus import Corpus
from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.models.options import RunOptions
from jaxshift.models.predictor import Predictor

if TYPE_CHECKING:
    from jaxshift.advice.estimate_result import Estimate
    from jaxshift.advice.evidence import Evidence

_TRAIN = "train"


@option.documented(arguments.Estimate)
def estimate(
    model: ModelLike | None = None,
    source: CorpusLike | None = None,
    target: CorpusLike | None = None,
    *,
    predictions: CorpusLike | None = None,
    source_predictions: CorpusLike | None = None,
    reference: ModelLike | None = None,
    types: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    max_sentences: int = SampleOptions.max_sentences,
    min_f1: float | None = None,
    by: str | None = None,
    seed: int = 0,
    redact: bool = False,
    max_length: int | None = None,
    dtype: str = "auto",
    decoding: str | None = None,
    cache: bool = True,
    cache_dir: PathLike | None = None,
) -> "Estimate":
    """Estimates a tagger's span F1 on text that has no labels, from its confidence and its agreement with another.

    `model` and `reference` may be any `Predictor` or function.
    """
    caching = option.select(arguments.Caching, locals())
    options = option.select(SampleOptions, locals())
    running = option.select(RunOptions, locals())
    is_given = [value is not None for value in (model, target, predictions, source_predictions)]
    if source is None or is_given not in ([True, True, False, False], [False, False, True, True]):
        raise InputError(
            "An estimate needs --source, and either --model and --target, or another tool's --predictions for the "
            "target and --source_predictions for the source."
        )
    from jaxshift.advice import evidence
    from jaxshift.advice.estimation import Estimator
    from jaxshift.scoring.evaluation import require_labels

    labelled = as_corpus(source)
    require_labels(labelled, "source", "show how far the tagger's confidence can be trusted")
    text = predictions if target is None else target
    assert text is not None
    sample = sample_of(text, options)
    is_named = reference is not None and reference != _TRAIN
    robust = as_predictor(reference, RunOptions(), caching) if reference is not None and is_named else None
    if model is not None:
        found = evidence.from_predictor(as_predictor(model, running, caching), labelled, sample, options)
    else:
        assert source_predictions is not None
        found = evidence.from_predictions(as_corpus(source_predictions), labelled, sample, options)
    if reference is not None or not found.has_scores:
        found = _with_reference(found, robust, options, caching)
    result = Estimator(found, options).estimate()
    return result.redacted() if redact else result


def _with_reference(
    found: "Evidence", given: Predictor | None, options: SampleOptions, caching: arguments.Caching
) -> "Evidence":
    """Adds the entities that the `given` reference finds, or else one that is trained on the source."""
    from jaxshift.adaptation.automatic.reference import are_related, train_reference
    from jaxshift.advice.reference import Reference

    if given:
        reference = Reference(given)
    else:
        text = Corpus(found.target.sentences)
        reference = Reference(*train_reference(found.source, text, seed=options.seed, **vars(caching)))
    if not found.predictor or not are_related(found.predictor, reference.predictor):
        return found.with_reference(reference)
    cause = f"{found.name} and the reference have learnt from each other or from one model, and so share their errors"
    if not found.has_scores:
        raise InputError(f"{cause}. Give a --reference that was trained apart.")
    return dataclasses.replace(found, warnings=(*found.warnings, f"{cause}. Their agreement is not used."))
