"""Scoring taggers, or any tool's predictions, against gold labels."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from jaxshift import option
from jaxshift.api.arguments import CORPUS_HELP, TAGGER_HELP, Caching, CorpusLike, ModelLike, Redacting
from jaxshift.api.corpora import as_corpus, listed
from jaxshift.api.taggers import as_predictor, listed_models
from jaxshift.corpus.corpus import Corpus
from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.models.options import RunOptions
from jaxshift.scoring.options import ScoreOptions

if TYPE_CHECKING:
    from jaxshift.scoring.evaluation import Evaluation


class Evaluate(ScoreOptions, RunOptions, Redacting, Caching):
    model: ModelLike | Sequence[ModelLike] | None = option.one_or_more(
        f"{TAGGER_HELP} List several to compare each with the first."
    )
    target: CorpusLike = option.corpus(f"The gold labels: {CORPUS_HELP}", required=True)
    predictions: CorpusLike | Sequence[CorpusLike] | None = option.one_or_more(
        "In place of `model`: the target's text as one or several tools tagged it.", corpus="whole"
    )
    source: CorpusLike | None = option.corpus("The tagger's training text, for scores on seen and unseen names.")


@option.documented(Evaluate)
def evaluate(
    model: ModelLike | Sequence[ModelLike] | None = None,
    target: CorpusLike | None = None,
    *,
    predictions: CorpusLike | Sequence[CorpusLike] | None = None,
    source: CorpusLike | None = None,
    types: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    strict: bool = False,
    by: str | None = None,
    max_examples: int = ScoreOptions.max_examples,
    num_resamples: int = ScoreOptions.num_resamples,
    seed: int = 0,
    redact: bool = False,
    max_length: int | None = None,
    dtype: str = "auto",
    decoding: str | None = None,
    cache: bool = True,
    cache_dir: PathLike | None = None,
) -> "Evaluation":
    """Scores a tagger, a `Predictor` or any tool's predictions by exact span and type, as conlleval and seqeval do.

    Given a list of models or of predictions, it also compares each with the first, on the same sentences.
    """
    from jaxshift.scoring import evaluation

    options = option.select(ScoreOptions, locals())
    running = option.select(RunOptions, locals())
    caching = option.select(Caching, locals())
    models = [] if model is None else listed_models(model)
    stored = [] if predictions is None else listed(predictions, (Corpus,))
    if target is None or bool(models) == bool(stored):
        raise InputError("Scoring needs --target, and either --model or --predictions but not both.")
    gold, source = as_corpus(target), None if source is None else as_corpus(source)
    evaluation.require_labels(gold, "target", "be scored against")
    if source is not None:
        evaluation.require_labels(source, "source", "show which names were seen")
    if models:
        # All are loaded first, so that a mistyped name does not wait for the others' tagging.
        predictors = [as_predictor(own, running, caching) for own in models]
        result = evaluation.score_predictors(predictors, gold, options, source)
    else:
        result = evaluation.score_stored(list(map(as_corpus, stored)), gold, options, source)
    return result.redacted() if redact else result
