"""Writes the tables of measurements.md from the experiments' stored results: `python -m docs.result_tables`."""

import csv
import json
import pathlib
import re
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any

PAGE = pathlib.Path(__file__).with_name("measurements.md")
_RESULTS = PAGE.parents[1] / "experiments" / "results"
_TABLE = re.compile(r"<!-- table: (\w+) -->\n.*?<!-- end -->", re.DOTALL)
_TESTS = ("words", "labels", "embeddings")
_TAGGERS = {"dslim/bert-base-NER": "BERT", "dslim/distilbert-NER": "DistilBERT", "en_core_web_sm": "spaCy"}
# A table's headings, and then its rows.
Rows = Iterator[list[str]]


def _stored(name: str) -> dict[str, Any]:
    return json.loads((_RESULTS / f"{name}.json").read_bytes())["rows"]


def _points(fractions: Iterable[float], form: str = ".0f") -> str:
    return " / ".join(format(100 * fraction, form) for fraction in fractions)


def _false_alarms() -> Rows:
    stored, corpora = _stored("false_alarms"), ("wikigold", "conll2003", "gum/genres")

    def rates(condition: str, *tests: str) -> list[str]:
        measured = [stored[f"{condition}: corpus:{corpus}"]["rate"] for corpus in corpora]
        return [_points((rate[test] for rate in measured), "g") for test in tests]

    yield ["Split", "Words", "Labels", "Embeddings", 'Verdict "shifted"']
    for condition, title in {
        "halves, marked": "Halves, with document ids",
        "halves, hidden": "Halves, without ids",
        "halves, hidden, in file order": "Halves, without ids, in file order †",
        "halves, hidden, rotation": "Halves, without ids, `--resampling=rotation` †",
        "a twentieth against the rest, marked": "A twentieth against the rest, with ids †",
        "a twentieth against the rest, hidden": "A twentieth against the rest, without ids †",
        "halves, marked, every tenth twice": "Halves, with ids, every tenth document twice †",
        "lines, every tenth twice": "300 lines a side, every tenth twice",
        "lines, six templates a side": "The same lines, and six other templates a side, 20 times each",
        "five documents a side, hidden": "Five documents a side, without ids",
        "lines, a flood in the target": "*A real shift*: in the target, one template 80 times",
    }.items():
        yield [title, *rates(condition, *_TESTS, "overall")]
    yield ["Halves, the textbook χ² test", *rates("halves, marked", "textbook words", "textbook labels"), "", ""]


def _power() -> Rows:
    yield ["Pair", "Whole distance", "Sentences", "Verdict's power", "Power", "Coverage"]
    by_pair: dict[str, list[tuple[str, Any]]] = {}
    for name, row in _stored("power_and_coverage").items():
        pair, sizes = name.replace("corpus:", "").split(" at ")
        by_pair.setdefault(pair.replace("+", ", "), []).append((sizes.replace("+", " + "), row))
    for pair, rows in by_pair.items():
        for index, (sizes, row) in enumerate(rows):
            distances = " / ".join(f"{row[test]['whole_distance']:.3f}" for test in _TESTS)
            shares = [_points(row[test][key] for test in _TESTS) for key in ("power", "coverage")]
            yield [*(["", ""] if index else [pair, distances]), sizes, _points([row["overall_power"]]), *shares]


def _study_rows(study: str, name: str) -> Iterator[dict[str, str]]:
    return csv.DictReader((_RESULTS / f"{study}/csv/{name}.csv").read_text(encoding="utf-8").splitlines())


def _gains(row: dict[str, str], *columns: str) -> list[str]:
    return [f"{100 * float(row[name]):+z.1f} ± {100 * float(row[f'{name} margin']):.1f}" for name in columns]


def _paper_setting() -> Rows:
    yield ["Target", "Method", "Seeds", "F1", "Gain", "The paper's F1"]
    for row in (row for row in _study_rows("adaptation_paper", "domains") if row["paper's F1"]):
        f1, margin, theirs = (_points([float(row[name])], ".1f") for name in ("F1", "F1 margin", "paper's F1"))
        gain = _gains(row, "gain") if row["gain"] else [""]
        yield [row["pair"].split()[-1], row["method"], row["seeds"], f"{f1} ± {margin}", *gain, theirs]


def _adapt_gains() -> Rows:
    yield ["Start", "`--max_words`", "Arm", "Seeds", "F1 before / after", "Gain", "Least gain", "On the source"]
    for start, words, study, arm in (
        ("DistilBERT", "2,000,000", "adapt_accelerator", "default"),
        ("BERT", "2,000,000", "adapt_accelerator", "default_larger_start"),
        *(("DistilBERT", "120,000", "adapt", arm) for arm in ("default", "all_parts", "keep_encoder", "labelled_100")),
        ("BERT", "120,000", "adapt", "larger_start"),
    ):
        rows = {row["target"]: row for row in _study_rows(f"{study}/test", "gains") if row["arm"] == arm}
        mean = rows["mean"]
        least = min(rows.keys() - {"mean", "btc"}, key=lambda target: float(rows[target]["gain"]))
        scores = _points((float(mean[when]) for when in ("before", "after")), ".1f")
        gain, on_source = _gains(mean, "gain", "on the source")
        lowest = f"{_points([float(rows[least]['gain'])], '+z.1f')}, {least}"
        yield [start, words, f"`{arm}`", mean["seeds"], scores, gain, lowest, on_source]


def _adapt_parts() -> Rows:
    yield ["Part", "Splits", "Targets", "Seeds", "On the targets", "On the source"]
    for split in ("dev", "test"):
        for row in _study_rows(f"adapt/{split}", "parts"):
            yield [row["part"], split, row["targets"], row["seeds"], *_gains(row, "gain", "on the source")]


def _adapt_curve() -> Rows:
    yield ["Target", "Sentences", "Seeds", "`adapt`", "Over no labels", "On the source", "Fine-tuning", "On the source"]
    columns = "gain", "over no labels", "on the source", "fine-tuning's gain", "fine-tuning on the source"
    for row in _study_rows("adapt/test", "curve"):
        yield [row["target"], row["labelled"], row["seeds"], *_gains(row, *columns)]


def _adapt_choice() -> Rows:
    stored, rules = _stored("adapt_choice").values(), ("labels alone", "lead 1", "lead 2", "lead 4", "no labels")
    yield ["Agreement's choice", "Labels alone", "A lead of 1 entity", "Of 2, as in `adapt`", "Of 4", "Agreement alone"]
    for order, title in {"usual": "The adapted tagger", "reversed": "The worse tagger"}.items():
        cases = [[row[case] for row in stored if case in row] for case in (f"{order}, 20", f"{order}, 50")]
        yield [title, *(_points((fmean(row[rule] for row in own) for own in cases), ".1f") for rule in rules)]


def _estimates() -> Rows:
    stored, prefix = _stored("estimates"), f"{next(iter(_TAGGERS))} on "
    targets = [name.removeprefix(prefix) for name in stored if name.startswith(prefix)]

    def cells(target: str) -> list[str]:
        rows = [stored[f"{tagger} on {target}"] for tagger in _TAGGERS]
        estimates = (row.get("both", row["agreement"])["all"][0] for row in rows)
        return [target, *(_points([row["true"]["all"], f1]) for row, f1 in zip(rows, estimates, strict=True))]

    yield ["Target", *_TAGGERS.values()] * 2
    half = len(targets) // 2
    for left, right in zip(targets[:half], targets[half:], strict=True):
        yield [*cells(left), *cells(right)]


def _estimate_errors() -> Rows:
    summaries = [_stored("estimates")["summary"][tagger] for tagger in _TAGGERS]

    def cell(row: dict[str, Any]) -> str:
        errors = _points([row["mean_error"], row["mean_error_under_the_same_rules"]], ".1f")
        if "num_covered" not in row:
            return errors
        return f"{errors}; {row['num_covered']} of {row['num_cases']}, {_points([row['mean_width']])} wide"

    yield ["Evidence", *_TAGGERS.values()]
    for kind, title in {
        "both": "Confidence and agreement",
        "agreement": "Agreement alone",
        "trained on the source": "The same with `--reference=train`",
        "model": "Confidence alone",
        "predictions": "The same from `--predictions`",
        "exponent from other families": "All that there is, with the exponent fitted on other families",
        "by type": "All that there is, by type",
        "unseen targets": "All that there is, on the four held-out targets",
    }.items():
        yield [title, *(cell(own[kind]) if kind in own else "" for own in summaries)]
    yield ["None: assuming no drop", *(_points([own["assuming no drop"]], ".1f") for own in summaries)]


def _audits() -> Rows:
    stored = _stored("audits")
    one_tagger = ["True F1", "95% interval holds", "Width", "Error", "Holds, half labelled"]
    yield ["Corpus", *one_tagger, "True difference", "Holds", "Error", "Told apart"]
    for corpus in (name for name in stored if not name.endswith("two models")):
        one, two = stored[corpus], stored[f"{corpus}, two models"]
        undecided = two["verdicts"].get("cannot tell yet", 0) / sum(two["verdicts"].values())
        yield [
            corpus,
            _points([one["true_f1"]]),
            f"{one['whole']['coverage']:.1%}",
            _points([one["whole"]["mean_width"]]),
            _points([one["whole"]["mean_error"], one["uniform_mean_error"]], ".1f"),
            f"{one['half labelled']['coverage']:.1%}",
            _points([two["true_difference"]], "+.1f"),
            f"{two['coverage']:.1%}",
            _points([two["mean_error"], two["uniform_mean_error"]], ".1f"),
            f"{1 - undecided:.0%}",
        ]


def _rank() -> Rows:
    stored = _stored("rank_regret")
    yield ["Matrix", "`rank`", "Always the largest", "Always CoNLL", "At random"]
    for name, title in {
        "our matrix, on the target's types": "Ours, on the target's types",
        "Li & Groth's matrix": "Li & Groth's, on all types",
    }.items():
        regrets = stored[name]["mean"]
        yield [title, *(_points([regrets[rule]], ".1f") for rule in ("rank", "the largest", "CoNLL", "at random"))]


def _monitor() -> Rows:
    stored = _stored("monitoring")
    yield ["Runs", "Result"]
    for prefix, title in {
        "news, ": "with document ids",
        "unmarked news, ": "without ids",
        "repeated news, ": "with ids, copies and templates",
    }.items():
        rows = [row for name, row in stored.items() if name.startswith(prefix)]
        total = {key: sum(row[key] for row in rows) for key in rows[0]}
        alarms = f"{total['num_runs_that_alarm']} of {total['num_runs']} ever alarm"
        share = total["num_with_p_at_most_0.01"] / total["num_tests"]
        yield [f"No shift, 100 batches, {title}", f"{alarms}; {share:.1%} of the tests have p ≤ 0.01"]
    row = stored["news to tweets"]
    yield ["From news to btc's tweets", f"{row['caught_in_the_first']} of {row['num_runs']} alarm at the first batch"]


def _taggers() -> Rows:
    stored = _stored("conll_tagger")
    test, published = stored["trained"]["test"], stored["dslim/bert-base-NER, beside PyTorch"]
    yield ["Tagger", "Test F1", "Recall of seen / unseen names", "Words that PyTorch tags otherwise"]
    yield [
        "`all-MiniLM-L6-v2`, trained here",
        "{:.1f} (95% interval {:.1f} to {:.1f})".format(*(100 * f1 for f1 in (test["f1"], *test["interval"]))),
        _points(test["names"][kind]["recall"] for kind in ("seen", "unseen")),
        str(stored["trained, beside PyTorch"]["num_different"]),
    ]
    yield ["`dslim/bert-base-NER`", _points([published["f1"]], ".1f"), "", str(published["num_different"])]


def _encoders() -> Rows:
    stored = _stored("encoders")
    yield ["Encoder", "F1: conll2003 / twitter / ewt", "Words a second: training / tagging", "Tagged otherwise"]
    for model in (name.removesuffix(", trained") for name in stored if name.endswith(", trained")):
        speed, beside = stored[f"{model}, speed"], stored[f"{model}, beside PyTorch"]
        yield [
            f"`{model}`",
            _points((stored[f"{model}, {target}"]["f1"] for target in ("conll2003", "twitter", "ewt")), ".1f"),
            " / ".join(f"{speed[f'{job}_words_per_second']:,.0f}" for job in ("training", "tagging")),
            f"{beside['num_different']} of {beside['num_words']:,}",
        ]


def _windows() -> Rows:
    rows = {name.partition(", ")[2]: row for name, row in _stored("windows").items()}

    def cell(name: str) -> str:
        return _points((rows[name][text]["f1"] for text in ("articles", "line")), ".1f")

    yield ["`--max_length`", "Cut at sentence ends", "Cut anywhere"]
    for length in ("128", "256", "512"):
        yield [length, cell(f"{length}, sentence ends"), cell(f"{length}, anywhere")]
    yield ["A sentence at a time", cell("the corpus's own sentences"), ""]


def _pipelines() -> Rows:
    strategies = "first", "simple", "average", "max"
    yield ["Tagger and text", "Entities", "Here: argmax", "Viterbi", *(f'`"{own}"`' for own in strategies)]
    for name, row in _stored("pipelines").items():
        scores = (_points([row["f1"][way]], ".1f") for way in ("argmax", "viterbi", *strategies))
        yield [name, str(row["num_gold"]), *scores]


def _xpiece() -> Rows:
    stored, divergences = _stored("xpiece_divergence"), ("joint", "entity", "conditional")
    yield [
        "Target",
        "Segmentation",
        "Changed",
        *(f"{labels}: {' / '.join(divergences)}" for labels in ("Distant", "Gold")),
    ]
    for target in ("twitter", "webpage"):
        for title, objective, kind in (
            ("default", "conditional", "default"),
            ("X-Piece", "conditional", "xpiece"),
            ("X-Piece, joint", "joint", "xpiece"),
            ("random", "conditional", "random"),
            ("softmax", "softmax", "xpiece"),
        ):
            row = stored[f"{target}, {objective}"]
            kls = [" / ".join(f"{row['kl'][by][kind][name]:.3f}" for name in divergences) for by in ("distant", "gold")]
            yield [target, title, "0", *kls] if kind == "default" else ["", title, f"{row['changed']:.1%}", *kls]


def _tokenizers() -> Rows:
    yield ["Tokenizer", "Mean", "conll2003", "wnut17 (tweets)", "Seconds to import"]
    for name, row in _stored("tokenization").items():
        yield [name, *(f"{row[key]:.3f}" for key in ("mean", "conll2003", "wnut17")), f"{row['import_seconds']:.1f}"]


TABLES = {
    "false_alarms": _false_alarms,
    "power": _power,
    "paper_setting": _paper_setting,
    "adapt_gains": _adapt_gains,
    "adapt_curve": _adapt_curve,
    "adapt_choice": _adapt_choice,
    "adapt_parts": _adapt_parts,
    "estimates": _estimates,
    "estimate_errors": _estimate_errors,
    "audits": _audits,
    "rank": _rank,
    "monitor": _monitor,
    "taggers": _taggers,
    "encoders": _encoders,
    "pipelines": _pipelines,
    "windows": _windows,
    "xpiece": _xpiece,
    "tokenizers": _tokenizers,
}


def updated(page: str) -> str:
    """Returns the page with each table between its two markers written anew."""

    def replace(match: re.Match[str]) -> str:
        headings, *rows = TABLES[match[1]]()
        lines = [f"| {' | '.join(row)} |" for row in (headings, *rows)]
        lines.insert(1, "|---" * len(headings) + "|")
        return "\n".join([f"<!-- table: {match[1]} -->", *lines, "<!-- end -->"])

    return _TABLE.sub(replace, page)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
