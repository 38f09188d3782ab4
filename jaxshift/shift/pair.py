"""Runs the tests on one pair of corpora."""

import functools

import numpy as np

from jaxshift.corpus.summary import CorpusSummary
from jaxshift.corpus.type_names import unify_type_names
from jaxshift.errors import plural
from jaxshift.shift import drivers, paper, ruler, verdict
from jaxshift.shift.count_distance import divergence_and_margin
from jaxshift.shift.count_test import chi2_and_pvalue
from jaxshift.shift.deals import deal
from jaxshift.shift.embedding_shift import EmbeddedPair
from jaxshift.shift.language import MULTILINGUAL_ENCODER
from jaxshift.shift.options import LEVEL, TESTS, CompareOptions
from jaxshift.shift.results import Comparison, ShiftTest
from jaxshift.shift.side import Side
from jaxshift.shift.tally import Tally, aligned
from jaxshift.shift.units import Units, choose_units, num_deals, ring_units

_MIN_WORD_COUNT = 5
# A p-value is safest with few, long units; an interval needs several a side.
_FEWEST_UNITS_FOR_DISTANCE = 5
_LEAKAGE_WARNING = 0.05
_UNMARKED_WARNING = 700


class Pair:
    """A source and a target, with the intermediate results that the tests share."""

    def __init__(self, source: Side, target: Side, options: CompareOptions) -> None:
        self._source, self._target, self._options = source, target, options
        self._sides = {"source": source, "target": target}
        names = [name for side in (source, target) for name in side.corpus.entities or ()]
        self._type_names = unify_type_names(names, options.label_map)
        self._tests: dict[str, ShiftTest] = {}

    @property
    def skipped(self) -> dict[str, str]:
        """Why each test that will not run does not."""
        return {name: reason for name in TESTS if (reason := self._reason_to_skip(name))}

    @property
    def num_deals(self) -> int:
        """In how many ways the tests' units can be permuted, which bounds how small a p-value can be."""
        return num_deals(*self._test_units.sizes)

    def significance(self, test: str, *, num_resamples: int, seed: int) -> tuple[float, float, float]:
        """Returns a test's statistic, its p-value, and the smallest p-value possible."""
        if test == "embeddings":
            return self._embedded.test(self._test_units, num_resamples=num_resamples, seed=seed)
        source, target, used = self._counted(test)
        deals = deal(self._test_units.restricted(*used), num_resamples=num_resamples, seed=seed)
        min_count = _MIN_WORD_COUNT if test == "words" else 1
        return *chi2_and_pvalue(source, target, deals, min_count=min_count), deals.smallest_pvalue

    def test(self, name: str) -> ShiftTest:
        if name not in self._tests:
            self._tests[name] = self._test_embeddings() if name == "embeddings" else self._test_counts(name)
        return self._tests[name]

    def compare(self) -> Comparison:
        """Returns the result of every test that was asked for and can run."""
        skipped = self.skipped
        tests = {name: self.test(name) for name in TESTS if name not in skipped}
        shifted, sentence = verdict.overall(tests, skipped, self._options)
        encoder = self._source.encoder if "embeddings" in tests else None
        has_types = all(tally.totals.any() for tally in self._types)
        witness = self._embedded.witness() if encoder else None
        figures, quotes = drivers.describe(
            self._source, self._target, self._words, self._types if has_types else None, witness
        )
        return Comparison(
            source=self._source.corpus.name or "source",
            target=self._target.corpus.name or "target",
            shifted=shifted,
            verdict=sentence,
            resampling=self._test_units.scheme if tests else None,
            tests=tests,
            skipped=skipped,
            label_map={old: new or "O" for old, new in self._type_names.items() if old != new and has_types},
            encoder={"name": encoder.name, "revision": encoder.revision} if encoder else None,
            warnings=tuple(self._warnings(figures.shared_sentences, shifted)),
            options=self._options,
            corpora={role: CorpusSummary.of(side.corpus) for role, side in self._sides.items()},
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

    def _warnings(self, num_shared: int, shifted: bool | None) -> list[str]:
        found = [
            f"The {role} is not English (probably {side.unknown_language!r}), but the encoder knows only English. "
            f"Pass --encoder={MULTILINGUAL_ENCODER}, and for raw text, --language."
            for role, side in self._sides.items()
            if side.unknown_language
        ]
        if num_shared > _LEAKAGE_WARNING * len(self._target):
            found.append(
                f"{plural(num_shared, 'target sentence')} ({num_shared / len(self._target):.0%}) also in the source: "
                "that makes the two look closer, and flatters a tagger that is scored on them."
            )
        if (
            shifted
            and self._test_units.scheme == "blocks"
            and len(self._source) + len(self._target) < _UNMARKED_WARNING
        ):
            found.append(
                "Both sides are short, and their documents are few or unmarked, so this may be a difference "
                "between a handful of documents rather than between kinds of text."
            )
        return found

    @functools.cached_property
    def _words(self) -> tuple[Tally, Tally]:
        return aligned(self._source.words, self._target.words)

    @functools.cached_property
    def _types(self) -> tuple[Tally, Tally]:
        return aligned(*(side.types.renamed(self._type_names) for side in self._sides.values()))

    @functools.cached_property
    def _embedded(self) -> EmbeddedPair:
        return EmbeddedPair(self._source, self._target)

    @functools.cached_property
    def _test_units(self) -> Units:
        if self._options.resampling == "rotation":
            return ring_units(self._source, self._target)
        return choose_units(
            self._source,
            self._target,
            self._options.resampling,
            seed=self._options.seed,
            wanted_deals=self._options.wanted_deals,
        )

    @functools.cached_property
    def _distance_units(self) -> Units:
        scheme = "auto" if self._options.resampling == "rotation" else self._options.resampling
        return choose_units(
            self._source, self._target, scheme, seed=self._options.seed, fewest=_FEWEST_UNITS_FOR_DISTANCE
        )

    def _counted(self, test: str) -> tuple[Tally, Tally, list[np.ndarray]]:
        """Returns both sides' words or types, and which sentences they are counted in."""
        used = [side.is_labelled | (test == "words") for side in self._sides.values()]
        tallies = self._words if test == "words" else self._types
        source, target = (tally.of_rows(rows) for tally, rows in zip(tallies, used, strict=True))
        return source, target, used

    def _test_counts(self, name: str) -> ShiftTest:
        source, target, used = self._counted(name)
        units = self._distance_units.restricted(*used)
        return self._answer(
            name,
            divergence_and_margin(source, target, units, level=LEVEL, seed=self._options.seed),
            (paper.word_statistic if name == "words" else paper.label_statistic)(source.totals, target.totals),
            num_sentences=(int(used[0].sum()), int(used[1].sum())),
        )

    def _test_embeddings(self) -> ShiftTest:
        return self._answer(
            "embeddings",
            self._embedded.distance_and_margin(self._distance_units, level=LEVEL),
            self._embedded.paper_statistic(),
            num_sentences=(len(self._source.sample), len(self._target.sample)),
        )

    def _answer(
        self,
        name: str,
        estimate: tuple[float, float],
        paper_statistic: float | None,
        *,
        num_sentences: tuple[int, int],
    ) -> ShiftTest:
        test = self.significance(name, num_resamples=self._options.num_resamples, seed=self._options.seed)
        (statistic, pvalue, smallest_pvalue), (raw_distance, margin) = test, estimate
        pvalue = float(f"{pvalue:.6g}")  # A float32 fraction such as 0.001 should read as one.
        largest = 2.0 if name == "embeddings" else 1.0
        distance = min(max(raw_distance, 0.0), largest)
        interval = max(distance - margin, 0.0), min(distance + margin, largest)
        sizes = {"sentence": min(num_sentences)}
        if name == "labels":
            sizes["entity"] = min(int(tally.totals.sum()) for tally in self._types)
        alpha = self._options.alpha
        doubt = verdict.doubt(
            name, pvalue=pvalue, smallest_pvalue=smallest_pvalue, interval=interval, sizes=sizes, alpha=alpha
        )
        is_vague = interval[1] - interval[0] > max(distance, verdict.LARGE_DISTANCE[name])
        marks = ruler.marks(name, self._source.encoder.revision if self._source.encoder else None)
        return ShiftTest(
            statistic=statistic,
            pvalue=pvalue,
            shifted=None if doubt else verdict.is_significant(pvalue, alpha),
            doubt=doubt,
            distance=distance,
            interval=interval,
            level=LEVEL,
            paper_statistic=paper_statistic,
            smallest_pvalue=smallest_pvalue,
            num_source=num_sentences[0],
            num_target=num_sentences[1],
            ruler=marks,
            placement=None if doubt or is_vague else ruler.placement(distance, marks),
        )
