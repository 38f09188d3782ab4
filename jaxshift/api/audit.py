"""Measuring taggers' true F1 on new text, from a few labelled sentences."""

import dataclasses
import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from jaxshift import option
from jaxshift.advice.options import AuditOptions
from jaxshift.api import arguments
from jaxshift.api.arguments import CorpusLike, ModelLike
from jaxshift.api.corpora import as_corpus, listed, sample_of
from jaxshift.api.output_paths import declaring_outputs
from jaxshift.api.taggers import as_predictor, listed_models
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.reading import CorpusStream
from jaxshift.corpus.sampling import Sample
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.type_names import with_implied
from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.models.options import RunOptions
from jaxshift.models.predictor import Predictor

if TYPE_CHECKING:
    from jaxshift.advice.audit_plan import Plan
    from jaxshift.advice.audit_result import Audit
    from jaxshift.advice.audit_tasks import AuditPlan, ModelOutput

_USAGE = (
    "To choose sentences, give --output, and either --model and --target or --predictions. "
    "To score them, give --plan and --labelled."
)


@overload
def audit(model: Any = None, *, plan: PathLike, labelled: CorpusLike, **options: Any) -> "Audit": ...
@overload
def audit(model: Any = None, target: CorpusLike | None = None, *, output: PathLike, **options: Any) -> "AuditPlan": ...
@option.documented(arguments.Audit)  # type: ignore[misc]
@declaring_outputs
def audit(
    model: ModelLike | Sequence[ModelLike] | None = None,
    target: CorpusLike | None = None,
    *,
    predictions: CorpusLike | Sequence[Corpus | PathLike] | None = None,
    budget: int = AuditOptions.budget,
    width: float | None = None,
    exclude: CorpusLike | Sequence[Corpus | PathLike] | None = None,
    output: PathLike | None = None,
    to: str | None = None,
    plan: PathLike | None = None,
    labelled: CorpusLike | None = None,
    source: CorpusLike | None = None,
    types: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    max_sentences: int = AuditOptions.max_sentences,
    min_f1: float | None = None,
    by: str | None = None,
    max_examples: int = AuditOptions.max_examples,
    seed: int = 0,
    overwrite: bool = False,
    redact: bool = False,
    max_length: int | None = None,
    dtype: str = "auto",
    decoding: str | None = None,
    cache: bool = True,
    cache_dir: PathLike | None = None,
) -> "AuditPlan | Audit":
    """With `output`, chooses the sentences to label. With `plan` and `labelled`, gives the true F1 from their labels.

    A model may be any `Predictor` or function. One that is given with the labels is scored beside the plan's.
    """
    from jaxshift.advice import audit_exclusions, audit_tasks

    options = option.select(AuditOptions, locals())
    caching = option.select(arguments.Caching, locals())
    running = option.select(RunOptions, locals())
    models = [] if model is None else listed_models(model)
    if labelled is not None and plan is not None and all(own is None for own in (target, predictions, output)):
        result = _score(plan, labelled, [as_predictor(own, running, caching) for own in models], source, options)
        return result.redacted() if redact else result
    stored = [] if predictions is None else listed(predictions, (Corpus, CorpusStream))
    is_given = [bool(models), target is not None, bool(stored)]
    if labelled is not None or output is None or is_given not in ([True, True, False], [False, False, True]):
        raise InputError(_USAGE)
    files = audit_tasks.file_names(output, to, plan, overwrite=overwrite)
    earlier = [] if exclude is None else list(map(_earlier_round, listed(exclude, (Corpus,))))
    options = dataclasses.replace(options, by=None)
    if target is not None:
        sample = sample_of(target, options)
        predictors = [as_predictor(own, running, caching) for own in models]
        sample = audit_exclusions.without(sample, audit_exclusions.exclusions(earlier, predictors))
        outputs = [_run(predictor, sample.sentences, options) for predictor in predictors]
    else:
        sample, outputs = _from_predictions(stored, audit_exclusions.exclusions(earlier, ()), options)
    named = dataclasses.replace(sample, name=sample.name or "target")
    return audit_tasks.make_plan(named, _named_apart(outputs), options, files)


def _earlier_round(given: Any) -> "Plan | Corpus":
    from jaxshift.advice.audit_plan import Plan
    from jaxshift.advice.audit_tasks import find_plan, names_a_plan

    is_plan = isinstance(given, str | os.PathLike) and names_a_plan(given)
    return Plan.read(find_plan(given)) if is_plan else as_corpus(given)


def _named_apart(outputs: Sequence["ModelOutput"], taken: Sequence[str] = ()) -> "list[ModelOutput]":
    names = [*taken, *(own.name for own in outputs)]
    return [
        own._replace(name=f"{own.name} ({number})") if names.count(own.name) > 1 else own
        for number, own in enumerate(outputs, len(taken) + 1)
    ]


def _score(
    plan: PathLike, labelled: CorpusLike, added: Sequence[Predictor], source: CorpusLike | None, options: AuditOptions
) -> "Audit":
    from jaxshift.advice import audit_labels, audit_scores, audit_tasks
    from jaxshift.advice.audit_plan import Plan
    from jaxshift.scoring.evaluation import require_labels

    stored = Plan.read(audit_tasks.find_plan(plan))
    corrections = audit_labels.read_corrections(stored, as_corpus(labelled), options.label_map)
    source = None if source is None else as_corpus(source)
    if source is not None:
        require_labels(source, "source", "show which names were seen")
    corrections = audit_labels.unseen_by(added, stored, corrections)
    sentences = [item.sentence for item in stored.items]
    outputs = [_run(predictor, sentences, dataclasses.replace(options, types=None)) for predictor in added]
    extended = audit_tasks.with_models(stored, _named_apart(outputs, stored.models), options.label_map)
    warnings = [*corrections.warnings, *(warning for own in outputs for warning in own.warnings)]
    return audit_scores.score(extended, dataclasses.replace(corrections, warnings=warnings), options, source)


def _from_predictions(
    given: Sequence[Any], excluded: Mapping[str, Collection[bytes]], options: AuditOptions
) -> "tuple[Sample, list[ModelOutput]]":
    from jaxshift.advice.audit_exclusions import without
    from jaxshift.advice.audit_tasks import ModelOutput
    from jaxshift.advice.predictions import stored_predictions, types_in
    from jaxshift.scoring.common_tokens import on_common_tokens

    if len(given) > 1:
        # With the same words and documents, each gives the same sample.
        given = on_common_tokens(*(own.whole() if isinstance(own, CorpusStream) else as_corpus(own) for own in given))
    samples, outputs = [without(sample_of(corpus, options), excluded) for corpus in given], []
    for number, sample in enumerate(samples, 1):
        predictions = stored_predictions(sample.sentences, sample.name)
        outputs.append(
            ModelOutput(sample.name or f"predictions {number}", types_in(predictions, options.types), predictions)
        )
    return samples[0], outputs


def _run(predictor: Predictor, sentences: Sequence[Sentence], options: AuditOptions) -> "ModelOutput":
    from jaxshift.advice.audit_tasks import ModelOutput
    from jaxshift.advice.predictions import predict_with_scores, scored_types, types_in

    if predictor.types:  # A mistyped type should not wait for the tagging.
        label_map = with_implied(options.label_map, predictor.types, options.types or (), types=options.types)
        scored_types(predictor.types, options.types, label_map, predictor.name)
    predictions = predict_with_scores(predictor, sentences)
    types = predictor.types or types_in(predictions, options.types)
    return ModelOutput(predictor.name, types, predictions, predictor._warnings())
