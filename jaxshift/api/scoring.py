"""Scoring a tagger, or any tool's predictions."""

import dataclasses
from collections.abc import Mapping, Sequence

from jaxshift.api.corpora import CorpusLike, as_corpus
from jaxshift.api.taggers import ModelLike, as_tagger
from jaxshift.corpus.type_names import unify_type_names
from jaxshift.errors import InputError
from jaxshift.scoring.alignment import check_alignment
from jaxshift.scoring.options import ScoreOptions
from jaxshift.scoring.results import Evaluation
from jaxshift.scoring.shared_types import SharedTypes


def evaluate(
    model: ModelLike | None = None,
    target: CorpusLike | None = None,
    *,
    predictions: CorpusLike | None = None,
    source: CorpusLike | None = None,
    types: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    strict: bool = False,
    num_resamples: int = ScoreOptions.num_resamples,
    seed: int = 0,
    redact: bool = False,
    max_length: int | None = None,
    dtype: str = "auto",
) -> Evaluation:
    """Scores a tagger, or any tool's predictions, by exact span and type, as conlleval and seqeval do.

    Args:
        model: A Hugging Face name, a folder, or a `Tagger`.
        target: The gold labels.
        predictions: In place of a model, the target's tokens as some tool tagged them.
        source: The text that the tagger was trained on, for recall on seen and unseen names.
        types: The entity types to score; by default all that either side has.
        label_map: Type names to unify beyond the usual ones, such as `{"facility": "ORG", "movie": "O"}`.
        strict: Whether a predicted entity must have well-formed tags, so that one opening with I- does not count.
        num_resamples: For the bootstrap intervals.
        seed: Fixes them.
        redact: Whether to leave the corpus's words out of the result.
        max_length: As in `load_tagger`.
        dtype: As in `load_tagger`.
    """
    from jaxshift.scoring.evaluation import require_labels, score

    options = ScoreOptions(types=types, label_map=label_map, strict=strict, num_resamples=num_resamples, seed=seed)
    if target is None or (model is None) == (predictions is None):
        raise InputError("Scoring needs --target, and either --model or --predictions but not both.")
    gold, source = as_corpus(target), None if source is None else as_corpus(source)
    require_labels(gold, "target", "be scored against")
    if source is not None:
        require_labels(source, "source", "show which names were seen")
    if model is not None:
        tagger = as_tagger(model, max_length, dtype)
        renamed = {}
        if label_map and tagger.training and tagger.training.settings["label_map"] == dict(label_map):
            # The tagger's types came out of this very map, and must not go through it again.
            renamed = unify_type_names(gold.entities or (), label_map)
            gold, options = gold.rename_types(renamed), dataclasses.replace(options, label_map=None)
        shared = SharedTypes.of(gold, tagger.types, options, model=tagger.name)
        result = score(gold, tagger.tag(gold), shared, options, model=tagger.name, tags=tagger.tags, source=source)
        changes = {old: new or "O" for old, new in renamed.items() if old != new}
        result = dataclasses.replace(result, label_map=changes | result.label_map)
    else:
        assert predictions is not None
        check_alignment(gold, found := as_corpus(predictions))
        shared = SharedTypes.of(gold, list(found.entities or ()), options, model=None)
        result = score(gold, found, shared, options, source=source)
        if gold.name and gold.name == found.name and gold == found:
            advice = "The target was scored against itself. If one file has both columns, pass --predictions_column."
            result = dataclasses.replace(result, warnings=(advice, *result.warnings))
    return result.redacted() if redact else result
