"""The views of `compare` and `matrix`."""

from collections.abc import Iterator, Sequence

from jaxshift.corpus.summary import CorpusSummary
from jaxshift.errors import percent, plural
from jaxshift.report import charts, wording
from jaxshift.report.layout import SHIFT_TONES, Cell, Chart, Headline, Section, Styled, Table, View
from jaxshift.shift.comparison import Comparison, Quotes, ShiftMatrix, ShiftTest
from jaxshift.shift.options import LEVEL

_VERDICTS = {True: "Shifted", False: "Not shifted", None: "Cannot tell"}
_MARKERS = {True: " *", False: "", None: " ?"}
_MEASURES = {"words": [], "labels": ["entity types"], "embeddings": ["meaning"]}
_RESAMPLING = {
    "documents": "whole documents",
    "blocks": "blocks of neighbouring sentences",
    "sentences": "single sentences",
    "rotation": "by rotation",
}
_CORRECTED = (
    "Distances are corrected for sample size, clustering in documents, repeats and typography, so that two samples of "
    "one corpus score near 0."
)
_NUM_WORDS = 8


def verdict_cell(shifted: bool | None) -> Styled:
    return Styled(_VERDICTS[shifted].lower(), SHIFT_TONES[shifted])


def test_verdict(test: ShiftTest) -> str:
    if test.shifted is None:
        return f"cannot tell: {test.doubt}"
    if not test.shifted:
        return "no shift found"
    return f"shifted; {test.placement}" if test.placement else "shifted"


def _headline(result: Comparison) -> Headline:
    reason = result.verdict.removeprefix("Cannot tell: ")
    return Headline(f"{_VERDICTS[result.shifted]}.", reason[0].upper() + reason[1:], SHIFT_TONES[result.shifted])


def _size(corpus: CorpusSummary) -> str:
    documents = f" in {plural(corpus.num_documents, 'document')}" if corpus.num_documents else ""
    entities = "unlabelled" if corpus.entities is None else plural(sum(corpus.entities.values()), "entity")
    return f"{plural(corpus.num_sentences, 'sentence')}{documents}, {entities}"


def _reading_notes(*results: Comparison) -> list[str]:
    """Returns what the readers assumed or left out, each note once, after the corpora that it is about."""
    about: dict[str, dict[str, None]] = {}
    for result in results:
        for role, name in (("source", result.source), ("target", result.target)):
            for note in result.corpora[role].notes:
                about.setdefault(note, {})[name] = None
    return [f"{', '.join(names)}: {note}" for note, names in about.items()]


def _tests(result: Comparison) -> Table:
    rows: list[list[Cell]] = []
    for name in result.options.tests:
        label, test = Styled(name, details=_MEASURES[name]), result.tests.get(name)
        if test is None:
            rows.append([label, "", "", "", Styled(f"skipped: {result.skipped[name]}", "muted"), ""])
        else:
            figures = f"{test.distance:.3f}", wording.interval(test.interval), f"{test.pvalue:.2g}"
            rows.append([label, *figures, Styled(test_verdict(test), SHIFT_TONES[test.shifted]), charts.Scale.of(test)])
    header = "test", "distance", f"{LEVEL:.0%} interval", "p", "", ""
    return Table("Tests", header, rows, terminal_columns=5, as_cards=True)


def _findings(result: Comparison) -> Iterator[tuple[str, str]]:
    """Yields a topic and a phrase for each way in which the corpora differ."""
    drivers, source, target = result.drivers, result.drivers.source, result.drivers.target

    def change(before: float, after: float) -> str:
        return f"{percent(before)} → {percent(after)}"

    # Between like corpora, the words that differ most are only noise.
    if result.quotes and result.shifted:
        for role, rates in (("target", result.quotes.target_words), ("source", result.quotes.source_words)):
            if rates:
                yield f"More in {role}", "  ".join(rate.name for rate in rates[:_NUM_WORDS])
        if result.quotes.least_source_like:
            yield "Least like source", result.quotes.least_source_like[0]
    moved = [rate for rate in drivers.types if rate.source and rate.target and abs(rate.source - rate.target) >= 0.05]
    if moved:
        yield "Type shares", ", ".join(f"{rate.name} {change(rate.source, rate.target)}" for rate in moved[:4])
    for role, names in (("source", drivers.types_only_in_source), ("target", drivers.types_only_in_target)):
        if names:
            yield f"Only in {role}", ", ".join(names)
    unseen_names = "" if drivers.unseen_names is None else f" and {percent(drivers.unseen_names)} of its entity names"
    yield "Unseen in source", f"{percent(drivers.unseen_words)} of the target's words{unseen_names}"
    capitalised = change(source.capitalised_words, target.capitalised_words)
    lower_case = change(source.lower_case_sentences, target.lower_case_sentences)
    yield "Casing", f"capitalised words {capitalised}, lower-case sentences {lower_case}"
    length = f"words a sentence {source.words_per_sentence:.1f} → {target.words_per_sentence:.1f}"
    if source.subwords_per_word is not None and target.subwords_per_word is not None:
        length += f", subwords a word {source.subwords_per_word:.2f} → {target.subwords_per_word:.2f}"
    yield "Length", length
    if drivers.typography:
        changes = (f"{variant.name} {change(variant.source, variant.target)}" for variant in drivers.typography)
        yield "Typography", f"sentences with {', '.join(changes)}; not counted as shift"
    if any(side.near_copies for side in drivers.repeats.values()):
        before, after = drivers.repeats["source"], drivers.repeats["target"]
        largest = f"largest group {before.largest_group:,} → {after.largest_group:,}"
        yield "Repeats", f"copies and near-copies {change(before.near_copies, after.near_copies)}, {largest}"
        for role, texts in result.quotes.most_repeated.items() if result.quotes else ():
            if drivers.repeats[role].flood:
                yield f"Most repeated in {role}", texts[0]
    if drivers.shared_sentences:
        yield "On both sides", plural(drivers.shared_sentences, "target sentence")


def _overview_charts(result: Comparison) -> Iterator[Section]:
    drivers, quotes = result.drivers, result.quotes
    if drivers.sentence_map:
        remark = "The two main directions of the embeddings." + (" Point at a dot to read it." if quotes else "")
        texts = quotes.sentence_map if quotes else None
        yield Chart("Map of sentences", remark, charts.Scatter.of(drivers.sentence_map, texts))
    if drivers.word_curve:
        remark = "The commonest words that both sides use, as a share of each side's words."
        words = quotes.word_curve if quotes else ()
        yield Chart("Word frequencies", remark, charts.Curves.of(drivers.word_curve, words))
    else:
        yield Table("Word frequencies", (), [["The two sides have no word in common."]], terminal_rows=0)


def _differences(result: Comparison) -> Iterator[Section]:
    if result.drivers.types:
        remark = "Each type's share of the entities, the largest difference first."
        yield Chart("Entity types", remark, charts.Bars.of(result.drivers.types))
    rows = list(_findings(result))
    num_findings = len(rows)
    if result.quotes and result.quotes.unseen_names:
        rows.append(("New names", " · ".join(result.quotes.unseen_names)))
    yield Table("What differs (source → target)", (), rows, terminal_rows=num_findings)


def _quoted(quotes: Quotes, shifted: bool | None) -> Iterator[list[Section]]:
    remark = "By their part in the distance." + ("" if shifted else " With no shift found, they may be chance.")
    words = {"target": quotes.target_words, "source": quotes.source_words}
    yield [
        Chart(f"Words that the {role} uses more", remark, charts.Bars.of(rates, decimals=2))
        for role, rates in words.items()
        if rates
    ]
    sentences = {
        "Target sentences least like the source": quotes.least_source_like,
        "Target sentences most like the source": quotes.most_source_like,
        "Sentences on both sides": quotes.shared_sentences,
        **{f"Most repeated in the {role}": texts for role, texts in quotes.most_repeated.items()},
    }
    yield [Table(title, (), [[text] for text in texts], terminal_rows=0) for title, texts in sentences.items()]


def _method(result: Comparison) -> Table:
    rows = [
        [
            name,
            f"{test.num_source:,} + {test.num_target:,}",
            f"{'MMD²' if name == 'embeddings' else 'χ²'} = {test.statistic:.5g}",
            f"{test.pvalue:.2g}",
            f"{test.distance:.3f}",
            wording.interval(test.interval),
            "undefined" if test.paper_statistic is None else f"{test.paper_statistic:.5g}",
        ]
        for name, test in result.tests.items()
    ]
    header = "test", "sentences", "statistic", "p", "distance", f"{LEVEL:.0%} interval", "Li & Groth's statistic"
    remark = (
        f"{_CORRECTED} For words and labels they are Jensen–Shannon divergences, from 0 to 1; for embeddings, MMD². "
        "Real corpora nearly always differ somewhat, so a distance says more than its p-value. The verdict corrects "
        f"for the number of tests, at α = {result.options.alpha}. Seed {result.options.seed}."
    )
    redacted = "" if result.quotes else " The corpora's words and sentences are redacted."
    return Table("Method", header, rows, remark + redacted, terminal_rows=0)


def _footnotes(result: Comparison) -> Iterator[str]:
    if result.resampling:
        yield f"Resampled {_RESAMPLING[result.resampling]}, {plural(result.options.num_resamples, 'time')}."
    counted = [side.num_counted for side in result.drivers.repeats.values()]
    if counted and sum(counted) < sum(corpus.num_sentences for corpus in result.corpora.values()):
        yield f"Counted repeats once, which left {counted[0]:,} + {counted[1]:,} sentences."
    if result.encoder:
        test = result.tests["embeddings"]
        yield f"Embedded {test.num_source:,} + {test.num_target:,} sentences with {result.encoder['name']}."
    if result.label_map:
        yield f"Unified types: {wording.renamings(result.label_map)}."
    yield from _reading_notes(result)


def comparison(result: Comparison, additions: Sequence[Section] = ()) -> View:
    """Lays out the verdict, the tests, any `additions`, and what differs."""
    names = {"source": result.source, "target": result.target}
    return View(
        title=f"{result.source} → {result.target}",
        headline=_headline(result),
        facts=[(role, names[role], _size(corpus)) for role, corpus in result.corpora.items()],
        has_legend=True,
        warnings=result.warnings,
        sections=[
            _tests(result),
            *additions,
            list(_overview_charts(result)),
            list(_differences(result)),
            *(_quoted(result.quotes, result.shifted) if result.quotes else ()),
            _method(result),
        ],
        footnotes=list(_footnotes(result)),
    )


def _flagged_distance(test: ShiftTest) -> str:
    return f"{test.distance:.3f}{_MARKERS[test.shifted]}"


def _heat_map(result: ShiftMatrix, name: str) -> Chart:
    tests = {frozenset((pair.source, pair.target)): pair.tests[name] for pair in result.pairs if name in pair.tests}
    largest = max([1e-9, *(test.distance for test in tests.values())])

    def cell(row: str, column: str) -> charts.HeatCell:
        test = tests.get(frozenset((row, column)))
        if test is None:
            return charts.HeatCell("" if row == column else "skipped")
        tooltip = f"{wording.interval(test.interval)}, p = {test.pvalue:.2g}; {test_verdict(test)}"
        return charts.HeatCell(_flagged_distance(test), tooltip, round(test.distance / largest, 3))

    labels = [corpus.removeprefix("corpus:") for corpus in result.corpora]
    rows = [[cell(row, column) for column in result.corpora] for row in result.corpora]
    measure = "MMD²" if name == "embeddings" else "Jensen–Shannon divergence, from 0 to 1"
    return Chart(name.capitalize(), f"{measure}. Point at a cell for its interval.", charts.HeatMap(labels, rows))


def _pair_row(pair: Comparison) -> list[Cell]:
    distances = (
        _flagged_distance(pair.tests[name]) if name in pair.tests else Styled("-", "muted")
        for name in pair.options.tests
    )
    unified = [f"Unified types: {wording.renamings(pair.label_map)}."] if pair.label_map else []
    reason = Styled(_headline(pair).rest, details=[*unified, *pair.warnings])
    return [pair.source, pair.target, *distances, verdict_cell(pair.shifted), reason, pair.resampling or ""]


def matrix(result: ShiftMatrix) -> View:
    """Lays out a heat map for each test, and the pairs from the closest to the furthest."""
    options, pairs = result.pairs[0].options, list(result.pairs)
    complete = [name for name in ("embeddings", *options.tests) if all(name in pair.tests for pair in pairs)]
    if complete:
        pairs.sort(key=lambda pair: pair.tests[complete[0]].distance)
    heat_maps: list[Section] = [_heat_map(result, name) for name in options.tests]
    table = Table(
        "Pairs",
        ["source", "target", *options.tests, "", "", "resampled"],
        [_pair_row(pair) for pair in pairs],
        f"Distances; * marks p ≤ {options.alpha:g}, and ? too little data to tell.",
        terminal_columns=3 + len(options.tests),
    )
    method = [
        _CORRECTED,
        "Each pair's verdict corrects for its number of tests, but not for the number of pairs.",
        *{
            f"Embedded at most {options.max_sentences:,} sentences of each corpus with {pair.encoder['name']}."
            for pair in pairs
            if pair.encoder
        },
        f"{options.num_resamples:,} resamples, seed {options.seed}.",
    ]
    skips = {f"{name}: skipped where {p.skipped[name]}" for p in pairs for name in options.tests if name in p.skipped}
    return View(
        title=f"{len(result.corpora)} corpora",
        headline=Headline(f"Shifted: {sum(pair.shifted is True for pair in pairs)} of {len(pairs)} pairs."),
        sections=[
            *([heat_maps] if len(result.corpora) <= 5 else heat_maps),
            table,
            Table("Method", (), [[" ".join(method)]], terminal_rows=0),
        ],
        footnotes=[*sorted(skips), *_reading_notes(*result.pairs)],
    )
