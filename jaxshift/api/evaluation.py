"""Scoring taggers, or any tool's predictions, against gold labels."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from jaxshift import option
from jaxshift.api.arguments import CORPUS_HELP, TAGGER_HELP, CorpusLike, ModelLike, Redacting
from jaxshift.api.corpora import as_corpus
from jaxshift.api.taggers import as_predictor
from jaxshift.errors import InputError
from jaxshift.models.options import RunOptions
from jaxshift.scoring.options import ScoreOptions

if TYPE_CHECKING:
    from jaxshift.scoring.evaluation import Evaluation


class Evaluate(ScoreOptions, RunOptions, Redacting):
    model: ModelLike | None = option.text(None, TAGGER_HELP)
    target: CorpusLike = option.corpus(f"The gold labels: {CORPUS_HELP}", required=True)
    predictions: CorpusLike | None = option.corpus("In place of `model`: the target's tokens as any tool tagged them.")
    source: CorpusLike | None = option.corpus("The tagger's training text, for recall on seen and unseen names.")


@option.documented(Evaluate)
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
    decoding: str | None = None,
) -> "Evaluation":
    """Scores a tagger, a `Predictor` or any tool's predictions by exact span and type, as conlleval and seqeval do."""
    from jaxshift.scoring import evaluation

    options = option.select(ScoreOptions, locals())
    running = option.select(RunOptions, locals())
    if target is None or (model is None) == (predictions is None):
        raise InputError("Scoring needs --target, and either --model or --predictions but not both.")
    gold, source = as_corpus(target), None if source is None else as_corpus(source)
    evaluation.require_labels(gold, "target", "be scored against")
    if source is not None:
        evaluation.require_labels(source, "source", "show which names were seen")
    if model is not None:
        result = evaluation.score_predictor(as_predictor(model, running), gold, options, source)
    else:
        assert predictions is not None
        result = evaluation.score_stored(as_corpus(predictions), gold, options, source)
    return result.redacted() if redact else result
