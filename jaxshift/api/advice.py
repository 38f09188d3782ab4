"""Finding a tagger's F1 on new text: estimated without labels, or audited with a few."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from jaxshift import option
from jaxshift.advice.options import AuditOptions, SampleOptions
from jaxshift.api import arguments
from jaxshift.api.arguments import CorpusLike, ModelLike
from jaxshift.api.corpora import as_corpus, listed, sample_of
from jaxshift.api.taggers import as_predictor, listed_models
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.reading import CorpusStream
from jaxshift.corpus.sampling import Sample
from jaxshift.corpus.type_names import with_implied
from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.models.options import RunOptions
from jaxshift.models.predictor import Predictor

if TYPE_CHECKING:
    from jaxshift.advice.audit_scores import Audit
    from jaxshift.advice.audit_tasks import AuditPlan, ModelOutput
    from jaxshift.advice.estimate_result import Estimate
    from jaxshift.advice.evidence import Evidence

_TRAIN = "train"
_AUDIT_USAGE = (
    "To choose sentences, give --output, and either --model and --target or --predictions. "
    "To score them, give --plan and --labelled."
)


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
    sample = sample_of(predictions if target is None else target, options)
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


@overload
def audit(*, plan: PathLike, labelled: CorpusLike, **options: Any) -> "Audit": ...
@overload
def audit(model: Any = None, target: CorpusLike | None = None, *, output: PathLike, **options: Any) -> "AuditPlan": ...
@option.documented(arguments.Audit)  # type: ignore[misc]
def audit(
    model: ModelLike | Sequence[ModelLike] | None = None,
    target: CorpusLike | None = None,
    *,
    predictions: CorpusLike | Sequence[Corpus | PathLike] | None = None,
    budget: int = AuditOptions.budget,
    output: PathLike | None = None,
    to: str | None = None,
    plan: PathLike | None = None,
    labelled: CorpusLike | None = None,
    types: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    max_sentences: int = AuditOptions.max_sentences,
    min_f1: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    max_length: int | None = None,
    dtype: str = "auto",
    decoding: str | None = None,
    cache: bool = True,
    cache_dir: PathLike | None = None,
) -> "AuditPlan | Audit":
    """With `output`, chooses the sentences to label. With `plan` and `labelled`, gives the true F1 from their labels.

    A model may be any `Predictor` or function.
    """
    from jaxshift.advice import audit_labels, audit_scores, audit_tasks
    from jaxshift.advice.audit_plan import Plan

    options = option.select(AuditOptions, locals())
    caching = option.select(arguments.Caching, locals())
    running = option.select(RunOptions, locals())
    is_given = [value is not None for value in (model, target, predictions, output)]
    if labelled is not None and plan is not None and not any(is_given):
        stored = Plan.read(audit_tasks.find_plan(plan))
        corrections = audit_labels.read_corrections(stored, as_corpus(labelled), label_map)
        return audit_scores.score(stored, corrections, min_f1=min_f1)
    if labelled is not None or output is None or is_given[:3] not in ([True, True, False], [False, False, True]):
        raise InputError(_AUDIT_USAGE)
    files = audit_tasks.file_names(output, to, plan, overwrite=overwrite)
    given = listed_models(model) if target is not None else listed(predictions, (Corpus, CorpusStream))
    if not given:
        raise InputError(_AUDIT_USAGE)
    if target is not None:
        sample = sample_of(target, options)
        outputs = [_run(as_predictor(own, running, caching), sample, options) for own in given]
    else:
        sample, outputs = _from_predictions(given, options)
    names = [own.name for own in outputs]
    distinct = [
        own._replace(name=f"{own.name} ({number})") if names.count(own.name) > 1 else own
        for number, own in enumerate(outputs, 1)
    ]
    return audit_tasks.make_plan(dataclasses.replace(sample, name=sample.name or "target"), distinct, options, files)


def _from_predictions(given: Sequence[Any], options: AuditOptions) -> "tuple[Sample, list[ModelOutput]]":
    from jaxshift.advice.audit_tasks import ModelOutput
    from jaxshift.advice.predictions import stored_predictions, types_in
    from jaxshift.scoring.common_tokens import on_common_tokens

    if len(given) > 1:
        # With the same words and documents, each gives the same sample.
        given = on_common_tokens(*(own.whole() if isinstance(own, CorpusStream) else as_corpus(own) for own in given))
    samples, outputs = [sample_of(corpus, options) for corpus in given], []
    for number, sample in enumerate(samples, 1):
        predictions = stored_predictions(sample.sentences, sample.name)
        outputs.append(
            ModelOutput(sample.name or f"predictions {number}", types_in(predictions, options.types), predictions)
        )
    return samples[0], outputs


def _run(predictor: Predictor, sample: Sample, options: AuditOptions) -> "ModelOutput":
    from jaxshift.advice.audit_tasks import ModelOutput
    from jaxshift.advice.predictions import predict_with_scores, scored_types, types_in

    if predictor.types:  # A mistyped type should not wait for the tagging.
        label_map = with_implied(options.label_map, predictor.types, options.types or (), types=options.types)
        scored_types(predictor.types, options.types, label_map, predictor.name)
    predictions = predict_with_scores(predictor, sample.sentences)
    types = predictor.types or types_in(predictions, options.types)
    return ModelOutput(predictor.name, types, predictions, predictor._warnings())
