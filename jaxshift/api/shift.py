"""Measuring the shift between corpora: of one pair, of all pairs, to rank sources, and over time."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from jaxshift import option
from jaxshift.advice.options import MonitorOptions, SampleOptions
from jaxshift.api import arguments
from jaxshift.api.arguments import CorpusLike, ModelLike
from jaxshift.api.corpora import as_corpus, named_corpora, sample_of
from jaxshift.api.output_paths import declaring_outputs
from jaxshift.api.taggers import as_predictor
from jaxshift.corpus import sampling
from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.models import DEFAULT_ENCODER
from jaxshift.models.options import RunOptions
from jaxshift.shift.comparison import Comparison, ShiftMatrix
from jaxshift.shift.options import CompareOptions

if TYPE_CHECKING:
    from jaxshift.advice.monitoring import Monitoring
    from jaxshift.advice.ranking import Ranking
    from jaxshift.models.sentence_encoder import SentenceEncoder


@option.documented(arguments.Compare)
def compare(
    source: CorpusLike,
    target: CorpusLike,
    *,
    tests: Sequence[str] = CompareOptions.tests,
    encoder: "PathLike | SentenceEncoder" = DEFAULT_ENCODER,
    max_sentences: int = CompareOptions.max_sentences,
    num_resamples: int = CompareOptions.num_resamples,
    resampling: str = CompareOptions.resampling,
    alpha: float = CompareOptions.alpha,
    min_distance: float | Mapping[str, float] = CompareOptions.min_distance,
    dedup: bool = False,
    label_map: Mapping[str, str] | None = None,
    seed: int = 0,
    redact: bool = False,
    cache: bool = True,
    cache_dir: PathLike | None = None,
    model: ModelLike | None = None,
    types: Sequence[str] | None = None,
    min_f1: float | None = None,
    by: str | None = None,
) -> Comparison:
    """Finds whether a target corpus differs from a source, by how much, and in what.

    With `model`, the result has its `estimate` and a comparison of its `predicted_types`. With `by`, it has `groups`:
    the tests, and any estimate, for each value of that column. `encoder` may be a loaded `SentenceEncoder`.
    """
    from jaxshift.shift.pair import compare_all_pairs

    options = option.select(CompareOptions, locals())
    for_model = option.select(SampleOptions, locals())
    source, target = as_corpus(source), as_corpus(target)
    groups, found = {} if by is None else sampling.grouped(target, by), None
    if model is not None:
        from jaxshift.advice.evidence import from_predictor
        from jaxshift.scoring.evaluation import require_labels

        require_labels(source, "source", "show how far --model's confidence can be trusted")
        predictor = as_predictor(model, RunOptions(), arguments.Caching(cache=cache, cache_dir=cache_dir))
        found = from_predictor(predictor, source, sample_of(target, for_model), for_model)
    corpora, pairs = [source, target, *groups.values()], [(0, 1 + index) for index in range(1 + len(groups))]
    result, *parts = compare_all_pairs(corpora, options, encoder=encoder, cache=cache, cache_dir=cache_dir, only=pairs)
    if found or groups:
        from jaxshift.advice.detailed_comparison import detailed

        result = detailed(result, dict(zip(groups, parts, strict=True)), found, for_model)
    return result.redacted() if redact else result


@option.documented(arguments.Matrix)
def matrix(
    corpora: Sequence[CorpusLike] | Mapping[str, CorpusLike],
    *,
    tests: Sequence[str] = CompareOptions.tests,
    encoder: "PathLike | SentenceEncoder" = DEFAULT_ENCODER,
    max_sentences: int = CompareOptions.max_sentences,
    num_resamples: int = CompareOptions.num_resamples,
    resampling: str = CompareOptions.resampling,
    alpha: float = CompareOptions.alpha,
    min_distance: float | Mapping[str, float] = CompareOptions.min_distance,
    dedup: bool = False,
    label_map: Mapping[str, str] | None = None,
    seed: int = 0,
    redact: bool = False,
    cache: bool = True,
    cache_dir: PathLike | None = None,
) -> ShiftMatrix:
    """Runs `compare` on each pair of corpora, given in a list or by name. Each corpus is embedded once.

    In each pair, the one that comes first is the source.
    """
    from jaxshift.shift.pair import compare_all_pairs

    options = option.select(CompareOptions, locals())
    named = named_corpora(corpora, "A matrix")
    pairs = compare_all_pairs(named, options, encoder=encoder, cache=cache, cache_dir=cache_dir)
    result = ShiftMatrix(tuple(corpus.name for corpus in named), tuple(pairs))
    return result.redacted() if redact else result


@option.documented(arguments.Rank)
def rank(
    corpora: Sequence[CorpusLike] | Mapping[str, CorpusLike],
    target: CorpusLike,
    *,
    types: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    tests: Sequence[str] = arguments.Rank.tests,
    encoder: "PathLike | SentenceEncoder" = DEFAULT_ENCODER,
    max_sentences: int = CompareOptions.max_sentences,
    seed: int = 0,
    cache: bool = True,
    cache_dir: PathLike | None = None,
) -> "Ranking":
    """Orders labelled corpora, in a list or by name, by their coverage of the types and distance to the target."""
    from jaxshift.advice import ranking
    from jaxshift.scoring.evaluation import require_labels
    from jaxshift.shift.pair import compare_all_pairs

    # Only distances are used, so one resample will do.
    options = option.select(CompareOptions, locals(), num_resamples=1)
    if "labels" in options.tests:
        raise InputError("rank weighs entity types by their coverage, not by the label test. Leave it out of --tests.")
    types, sources, text = SampleOptions(types=types).types, named_corpora(corpora, "Ranking"), as_corpus(target)
    for source in sources:
        require_labels(source, "corpora", "be trained on")
    wanted = ranking.wanted_types(sources, text, types, label_map)
    pairs = [(index, len(sources)) for index in range(len(sources))]
    found = compare_all_pairs([*sources, text], options, encoder=encoder, cache=cache, cache_dir=cache_dir, only=pairs)
    return ranking.rank(sources, text, found, wanted, types, label_map)


@option.documented(arguments.Monitor)
@declaring_outputs
def monitor(
    source: CorpusLike,
    target: CorpusLike,
    state: PathLike,
    *,
    horizon: int = MonitorOptions.horizon,
    alpha: float = MonitorOptions.alpha,
    min_distance: float | Mapping[str, float] = MonitorOptions.min_distance,
    tests: Sequence[str] = MonitorOptions.tests,
    encoder: "PathLike | SentenceEncoder" = DEFAULT_ENCODER,
    max_sentences: int = MonitorOptions.max_sentences,
    resampling: str = MonitorOptions.resampling,
    dedup: bool = False,
    label_map: Mapping[str, str] | None = None,
    seed: int = 0,
    model: ModelLike | None = None,
    dev: CorpusLike | None = None,
    date: str | None = None,
    redact: bool = False,
) -> "Monitoring":
    """Tests one batch against a reference, adds it to a history, and redraws the trend in the folder's report.html.

    The folder keeps the numerical precision that it began with, on any hardware.
    """
    from jaxshift.advice import monitoring
    from jaxshift.advice.monitor_state import State
    from jaxshift.models.sentence_encoder import SentenceEncoder
    from jaxshift.report.html import report_path, save_report
    from jaxshift.scoring.evaluation import require_labels
    from jaxshift.shift.pair import suggesting_fewer_tests

    options = option.select(MonitorOptions, locals())
    reference, batch, loaded = as_corpus(source), as_corpus(target), None
    labelled = None if dev is None else as_corpus(dev)
    if labelled is not None:
        require_labels(labelled, "dev", "show how far --model's confidence can be trusted")
    report_path(state)
    if "embeddings" in options.tests:
        with suggesting_fewer_tests():
            # Batches do not come twice, so caching them would only fill the disk.
            loaded = encoder if isinstance(encoder, SentenceEncoder) else SentenceEncoder(encoder, cache=False)

    # Another library's answers are not worth keeping either.
    predictor = None if model is None else as_predictor(model, RunOptions(), arguments.Caching(cache=False))

    def publish(result: "Monitoring") -> "Monitoring":
        result = result.redacted() if redact else result
        save_report(result, state)
        return result

    watched = monitoring.Watched(predictor, labelled) if predictor else None
    return monitoring.monitor(reference, batch, State(state), options, loaded, publish, watched)
