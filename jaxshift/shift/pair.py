"""Runs the three tests on pairs of corpora, preparing each corpus once however many pairs it is in."""

import contextlib
import dataclasses
import functools
import itertools
import logging
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.summary import CorpusSummary
from jaxshift.corpus.type_names import unify_type_names, unused_keys
from jaxshift.errors import InputError, ModelUnavailableError, percent, plural
from jaxshift.files import PathLike
from jaxshift.models.sentence_encoder import SentenceEncoder
from jaxshift.progress import progress_bar
from jaxshift.shift import count_shift, drivers, verdict
from jaxshift.shift.comparison import Comparison, Drivers, ShiftTest
from jaxshift.shift.deduplication import deduplicate
from jaxshift.shift.embedding_shift import EmbeddedPair
from jaxshift.shift.features import CorpusFeatures, CountMatrix, aligned
from jaxshift.shift.language import MULTILINGUAL_ENCODER
from jaxshift.shift.options import LEVEL, TESTS, CompareOptions
from jaxshift.shift.resampling import MIN_DOCUMENTS, Units, choose_units, draw_splits, has_enough_documents, num_splits

_MIN_WORD_COUNT = 5
_LEAKAGE_WARNING = 0.05
# Fewer sentences than this may well be a handful of documents.
_UNMARKED_WARNING = 350
_logger = logging.getLogger(__name__)


def few_documents_warning(role: str) -> str:
    return (
        f"The {role}'s documents are few or unmarked, so this may be a difference between a handful of documents "
        "rather than between kinds of text."
    )


class Pair:
    """A source and a target to compare. Each test, and each intermediate result that tests share, is computed once.

    The tests see the sides folded and deduplicated. Li & Groth's statistics see them as they are written, which takes
    those `vectors` too, and are left out unless `with_paper_statistics`.
    """

    def __init__(
        self,
        source: CorpusFeatures,
        target: CorpusFeatures,
        options: CompareOptions,
        *,
        with_paper_statistics: bool = True,
    ) -> None:
        self._options, self._with_paper_statistics = options, with_paper_statistics
        self._written = {"source": source, "target": target}
        deduplicated = deduplicate(source.folded, target.folded, seed=options.seed)
        self._deduplicated = dict(zip(self._written, deduplicated, strict=True))
        self._sides = {role: side.features for role, side in self._deduplicated.items()}
        self._source, self._target = self._sides.values()
        names = [name for side in (source, target) for name in side.corpus.entities or ()]
        self._type_names = unify_type_names(names, options.label_map)
        self._tests: dict[str, ShiftTest] = {}
        self._significance: dict[tuple[str, int, int], tuple[float, float, float]] = {}

    @functools.cached_property
    def skipped(self) -> dict[str, str]:
        """The tests that will not run, each with the reason."""
        reasons = {name: self._reason_to_skip(name) for name in TESTS}
        return {name: reason for name, reason in reasons.items() if reason}

    @property
    def resampling(self) -> str:
        return self._test_units.scheme

    @property
    def num_splits(self) -> int:
        """The number of distinct permutations of the units, which bounds how small a p-value can be."""
        return num_splits(*self._test_units.sizes)

    def significance(self, test: str, *, num_resamples: int, seed: int) -> tuple[float, float, float]:
        """Returns a test's statistic, its p-value, and the smallest p-value possible."""
        key = test, num_resamples, seed
        if key not in self._significance:
            self._significance[key] = self._permutation_test(*key)
        return self._significance[key]

    def _permutation_test(self, test: str, num_resamples: int, seed: int) -> tuple[float, float, float]:
        if test == "embeddings":
            return self._embedded.test(self._test_units, num_resamples=num_resamples, seed=seed)
        source, target, used = self._counted(test)
        splits = draw_splits(self._test_units.restricted(*used), num_resamples=num_resamples, seed=seed)
        min_count = _MIN_WORD_COUNT if test == "words" else 1
        return *count_shift.chi2_and_pvalue(source, target, splits, min_count=min_count), splits.smallest_pvalue

    def test(self, name: str) -> ShiftTest:
        if name not in self._tests:
            self._tests[name] = self._run_test(name)
        return self._tests[name]

    def verdict(self) -> tuple[dict[str, ShiftTest], bool | None, str]:
        """Returns every test that was asked for and can run, whether they find a shift, and a sentence that says so."""
        tests = {name: self.test(name) for name in TESTS if name not in self.skipped}
        return tests, *verdict.overall(tests, self.skipped, self._options)

    def compare(self) -> Comparison:
        tests, shifted, sentence = self.verdict()
        encoder = self._source.encoder if "embeddings" in tests else None
        has_types = all(matrix.totals.any() for matrix in self._written_types)
        source, target = self._written.values()
        witness = self._embedded.witness() if encoder else None
        figures, quotes = drivers.describe(
            source, target, self._deduplicated, self._words, self._written_types if has_types else None, witness
        )
        return Comparison(
            source=self._source.corpus.name or "source",
            target=self._target.corpus.name or "target",
            shifted=shifted,
            verdict=sentence,
            resampling=self.resampling if tests else None,
            tests=tests,
            skipped=self.skipped,
            label_map={old: new or "O" for old, new in self._type_names.items() if old != new and has_types},
            encoder={"name": encoder.name, "revision": encoder.revision} if encoder else None,
            warnings=tuple(self._warnings(figures, shifted)),
            options=self._options,
            corpora={role: CorpusSummary.of(side.corpus) for role, side in self._written.items()},
            drivers=figures,
            quotes=quotes,
        )

    def _reason_to_skip(self, test: str) -> str | None:
        if test not in self._options.tests:
            return "not among --tests."
        for (role, side), types in zip(self._sides.items(), self._types, strict=True):
            if test == "labels" and not side.corpus.labelled:
                return f"the {role} is unlabelled."
            if test == "labels" and not types.totals.any():
                return f"the {role} has no entities."
            if len(side) < 2:
                return f"the {role} has only one sentence."
        return None

    def _warnings(self, figures: Drivers, shifted: bool | None) -> list[str]:
        found = [
            f"The {role} is not English (probably {side.unknown_language!r}), but the encoder knows only English. "
            f"Pass --encoder={MULTILINGUAL_ENCODER}, and for raw text, --language."
            for role, side in self._written.items()
            if side.unknown_language
        ]
        num_shared, num_target = figures.shared_sentences, len(self._written["target"])
        if num_shared > _LEAKAGE_WARNING * num_target:
            share = percent(num_shared / num_target, decimals=0)
            found.append(
                f"{plural(num_shared, 'target sentence')} ({share}) also in the source: "
                "that makes the two look closer, and flatters a tagger that is scored on them."
            )
        for role, other in (("source", "target"), ("target", "source")):
            if flood := figures.repeats[role].flood:
                found.append(
                    f"The {role} is flooded: {percent(flood, decimals=0)} of its sentences are copies of one or a few "
                    f"templates that the {other} all but lacks. The tests count every copy."
                )
        if figures.typography and not shifted:
            found.append(
                f"The typography differs, in {', '.join(variant.name for variant in figures.typography)}. "
                "The tests ignore that, but a tagger may not: write both sides alike."
            )
        few = [role for role in ("target", "source") if shifted and self._may_be_few_documents(role)]
        return [*found, *map(few_documents_warning, few[:1])]

    def _may_be_few_documents(self, role: str) -> bool:
        side, scheme = self._sides[role], self.resampling
        if scheme == "documents":
            return False
        if side.corpus.num_documents == 1:
            return True
        if side.documents is not None:
            return not has_enough_documents(side.documents, MIN_DOCUMENTS)
        return scheme == "blocks" and len(side) < _UNMARKED_WARNING

    @functools.cached_property
    def _words(self) -> tuple[CountMatrix, CountMatrix]:
        return aligned(self._source.words, self._target.words)

    @functools.cached_property
    def _types(self) -> tuple[CountMatrix, CountMatrix]:
        return aligned(*(side.types.renamed(self._type_names) for side in self._sides.values()))

    @functools.cached_property
    def _written_types(self) -> tuple[CountMatrix, CountMatrix]:
        return aligned(*(side.types.renamed(self._type_names) for side in self._written.values()))

    @functools.cached_property
    def _embedded(self) -> EmbeddedPair:
        return EmbeddedPair(self._source, self._target)

    @functools.cached_property
    def _test_units(self) -> Units:
        return choose_units(self._source, self._target, self._options)

    @functools.cached_property
    def _distance_units(self) -> Units:
        return choose_units(self._source, self._target, self._options, for_distance=True)

    def _counted(self, test: str) -> tuple[CountMatrix, CountMatrix, list[np.ndarray]]:
        """Returns both sides' words or types, and which sentences they are counted in."""
        used = [side.is_labelled | (test == "words") for side in self._sides.values()]
        matrices = self._words if test == "words" else self._types
        source, target = (matrix.of_rows(rows) for matrix, rows in zip(matrices, used, strict=True))
        return source, target, used

    def _paper_statistic(self, test: str) -> float | None:
        source, target = self._written.values()
        if test == "words":
            return count_shift.paper_word_statistic(*(side.totals for side in aligned(source.words, target.words)))
        if test == "labels":
            return count_shift.paper_label_statistic(*(side.totals for side in self._written_types))
        is_unchanged = source is self._source and target is self._target
        return (self._embedded if is_unchanged else EmbeddedPair(source, target)).paper_statistic()

    def _run_test(self, name: str) -> ShiftTest:
        options = self._options
        if name == "embeddings":
            raw_distance, margin = self._embedded.distance_and_margin(self._distance_units)
            num_source, num_target = len(self._source.sample), len(self._target.sample)
        else:
            source, target, used = self._counted(name)
            units = self._distance_units.restricted(*used)
            raw_distance, margin = count_shift.divergence_and_margin(source, target, units, seed=options.seed)
            num_source, num_target = (int(rows.sum()) for rows in used)
        largest = 2.0 if name == "embeddings" else 1.0
        distance = min(max(raw_distance, 0.0), largest)
        interval = max(distance - margin, 0.0), min(distance + margin, largest)

        statistic, pvalue, smallest = self.significance(name, num_resamples=options.num_resamples, seed=options.seed)
        pvalue = float(f"{pvalue:.6g}")  # A float32 fraction such as 0.001 should read as one.
        has_fewer = any(len(self._sides[role]) < len(side) for role, side in self._written.items())
        sizes = {"distinct sentence" if has_fewer else "sentence": min(num_source, num_target)}
        if name == "labels":
            sizes["entity"] = min(int(matrix.totals.sum()) for matrix in self._types)
        inconclusive = verdict.why_inconclusive(
            name, pvalue=pvalue, smallest_pvalue=smallest, interval=interval, sizes=sizes, alpha=options.alpha
        )
        is_vague = interval[1] - interval[0] > max(distance, verdict.LARGE_DISTANCE[name])
        references = verdict.reference_distances(name, self._source.encoder.revision if self._source.encoder else None)
        return ShiftTest(
            statistic=statistic,
            pvalue=pvalue,
            shifted=None if inconclusive else verdict.is_significant(pvalue, options.alpha),
            doubt=inconclusive,
            distance=distance,
            interval=interval,
            level=LEVEL,
            paper_statistic=self._paper_statistic(name) if self._with_paper_statistics else None,
            smallest_pvalue=smallest,
            num_source=num_source,
            num_target=num_target,
            ruler=references,
            placement=None if inconclusive or is_vague else verdict.placement(distance, references),
        )


def _nfc_normalized(corpus: Corpus) -> Corpus:
    """Returns the corpus in Unicode's NFC, so that an accent stored apart from its letter makes no new word."""
    sentences = [
        sentence
        if unicodedata.is_normalized("NFC", " ".join(sentence.tokens))
        else dataclasses.replace(sentence, tokens=tuple(unicodedata.normalize("NFC", word) for word in sentence.tokens))
        for sentence in corpus
    ]
    return corpus if tuple(sentences) == corpus.sentences else dataclasses.replace(corpus, sentences=sentences)


def require_sentences(corpora: Sequence[Corpus]) -> None:
    for corpus in corpora:
        if not corpus.num_tokens:
            raise InputError(f"{corpus.name or 'A corpus'}: holds no sentences, so there is nothing to compare.")


def prepare(corpus: Corpus, encoder: SentenceEncoder | None, options: CompareOptions) -> CorpusFeatures:
    """Normalizes a corpus, drops its repeats if asked to, and wraps it for comparing. It embeds nothing."""
    corpus = _nfc_normalized(corpus).dedup() if options.dedup else _nfc_normalized(corpus)
    return CorpusFeatures(corpus, encoder=encoder, max_sentences=options.max_sentences, seed=options.seed)


@contextlib.contextmanager
def suggesting_fewer_tests() -> Iterator[None]:
    """Adds a way out to the error for an encoder that cannot be downloaded."""
    try:
        yield
    except ModelUnavailableError as error:
        raise ModelUnavailableError(f"{error} To do without an encoder, pass --tests=words,labels.") from error


def prepare_and_embed(
    corpora: Sequence[Corpus],
    options: CompareOptions,
    model: PathLike | SentenceEncoder,
    cache: bool,
    cache_dir: PathLike | None,
) -> list[CorpusFeatures]:
    """Prepares each corpus for comparing, and embeds its sample if that test is wanted."""
    encoder = None
    if "embeddings" in options.tests:
        encoder = (
            model if isinstance(model, SentenceEncoder) else SentenceEncoder(model, cache=cache, cache_dir=cache_dir)
        )
    sides = [prepare(corpus, encoder, options) for corpus in corpora]
    if encoder is not None:
        # One call for all the corpora packs rows best, and draws one progress bar.
        # It embeds only once a sentence that folding leaves as it is.
        both_forms = [form for side in sides for form in dict.fromkeys((side, side.folded))]
        vectors = encoder.encode(text for side in both_forms for text in side.sample_texts)
        for side in both_forms:
            side.vectors, vectors = vectors[: len(side.sample)], vectors[len(side.sample) :]
    return sides


def compare_all_pairs(
    corpora: Sequence[Corpus],
    options: CompareOptions,
    *,
    encoder: PathLike | SentenceEncoder,
    cache: bool,
    cache_dir: PathLike | None,
    only: Sequence[tuple[int, int]] | None = None,
) -> list[Comparison]:
    """Returns a comparison of each corpus, as the source, with each later one; or `only` those with these indices."""
    require_sentences(corpora)
    for key in unused_keys((name for corpus in corpora for name in corpus.entities or ()), options.label_map):
        _logger.warning("--label_map names the type %r, which none of the corpora has.", key)
    with suggesting_fewer_tests():
        sides = prepare_and_embed(corpora, options, encoder, cache, cache_dir)
    pairs = list(itertools.combinations(sides, 2)) if only is None else [(sides[a], sides[b]) for a, b in only]
    comparisons = []
    with progress_bar("Resampling", len(pairs) if len(pairs) > 1 else None) as advance:
        for source, target in pairs:
            comparisons.append(Pair(source, target, options).compare())
            advance(1)
    return comparisons
