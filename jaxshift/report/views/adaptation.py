"""The view of `adapt`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.errors import percent, plural
from jaxshift.report import wording
from jaxshift.report.highlighting import Highlighted
from jaxshift.report.layout import Cell, Headline, Styled, Table, View
from jaxshift.scoring.examples import Excerpt

if TYPE_CHECKING:
    from jaxshift.adaptation.automatic.result import Adaptation, CandidateScores, Change

_NUM_ON_TERMINAL = 3
_NOTABLE_ON_SOURCE = 0.02
_CHOSEN_BY = {
    "agreement": "Chosen by agreement with the best teacher on held-out target text, which is no measure of accuracy.",
    "dev": "Chosen on --dev, so the gain there is a little optimistic.",
    "labelled": "Chosen on a held-out fifth of --labelled, so the gain there is a little optimistic.",
    "cross-validation": "Chosen by cross-validation on --labelled, so the gain there is a little optimistic. Each "
    "sentence is scored by a tagger that was trained like the candidate, but without it.",
}


def _f1(score: float | None) -> str:
    return "" if score is None else f"{score:.3f}"


def _falls(side: str, change: "Change", least: float) -> str:
    fallen = {name: own for name, own in change.by_type.items() if own.after < (own.before or 0) - least}
    falls = ", ".join(f"{name} from {own.before:.2f} to {own.after:.2f}" for name, own in fallen.items())
    return f" On the {side}, it fell for {falls}." if falls else ""


def _headline(result: "Adaptation") -> Headline:
    target = result.target
    if result.chosen == "start":
        return Headline("Nothing was better.", "The starting tagger is kept as it is.", "unsure")
    if target.after is None:
        answer = "Adapted." if result.model else "Trained."
        falls = _falls("source", result.source, _NOTABLE_ON_SOURCE)
        return Headline(answer, f"Without labels, its F1 on the target is not measured.{falls}", "unsure")
    if target.before is None or target.interval is None:
        return Headline("Trained.", f"F1 on the target is {target.after:.3f}.", "good")
    low, high = target.interval
    rest = (
        f"F1 on the target went from {target.before:.3f} to {target.after:.3f} (a gain of {low:+.3f} to {high:+.3f})."
    )
    rest += _falls("target", target, 0) + _falls("source", result.source, _NOTABLE_ON_SOURCE)
    if target.after <= target.before:
        why = "The labels differ on too few entities to overrule the choice without them."
        return Headline("Adapted.", f"{rest} {why}", "unsure")
    return Headline("Better.", rest, "good") if low > 0 else Headline("Perhaps better.", rest, "unsure")


def _facts(result: "Adaptation") -> Iterator[tuple[str, str]]:
    if result.model_dir:
        yield "tagger", result.model_dir
    yield "chosen", next(f"{own.name}: {own.description}" for own in result.candidates if own.name == result.chosen)
    if result.cost:
        costs = f"{result.cost.size:.1f} × the start's size, and about {result.cost.time:.1f} × its time to tag"
        yield "cost", f"{costs}; --keep_encoder gives a drop-in replacement"
    if result.changed:
        yield "changed", f"the entities of {percent(result.changed)} of the target's sentences"


def _candidates(result: "Adaptation") -> Table:
    def outcome(own: "CandidateScores") -> Cell:
        return Styled("chosen", "good") if own.name == result.chosen else Styled(own.rejected or "", "muted")

    columns: dict[str, list[Cell]] = {
        "candidate": [Styled(own.name, details=[own.description]) for own in result.candidates],
        "source F1": [_f1(own.source_f1) for own in result.candidates],
        "target F1": [_f1(own.target_f1) for own in result.candidates],
        "agreement": [_f1(own.agreement) for own in result.candidates],
        "entities": [f"{own.num_entities:,}" for own in result.candidates],
        "": list(map(outcome, result.candidates)),
    }
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    return Table("What was tried", list(filled), list(zip(*filled.values(), strict=True)))


def _by_type(side: str, change: "Change") -> Table:
    scores = [(name, own.before, own.after, own.num_gold) for name, own in change.by_type.items()]
    if change.after is not None:
        scores.append(("all", change.before, change.after, sum(own.num_gold for own in change.by_type.values())))
    rows = [(name, _f1(before), _f1(after), f"{size:,}") for name, before, after, size in scores]
    remark = f"On {plural(change.num_sentences, 'held-out sentence')}."
    return Table(f"F1 on the {side}", (f"{side} F1", "before", "after", "gold"), rows, remark)


def _highlighted(tokens: tuple[str, ...], spans: Sequence[Span]) -> Highlighted:
    excerpt = Excerpt.of(Sentence(tokens), {"": spans}, ())
    return Highlighted.of(excerpt.text, excerpt.entities[""])


def adaptation(result: "Adaptation") -> View:
    changed = [[_highlighted(own.tokens, side) for side in (own.before, own.after)] for own in result.quotes or ()]
    purpose = "To measure it on sentences that had no say in the choice, label about 100"
    return View(
        title=result.model_dir or "adapt",
        headline=_headline(result),
        facts=list(_facts(result)),
        warnings=result.warnings,
        sections=[
            _candidates(result),
            [_by_type("source", result.source), _by_type("target", result.target)],
            Table("Sentences whose entities changed", ("before", "after"), changed, terminal_rows=_NUM_ON_TERMINAL),
        ],
        next_step=(purpose, result.next_command) if result.next_command else None,
        footnotes=[
            _CHOSEN_BY[result.chosen_by],
            *[f"Types: {wording.renamings(result.label_map)}."] * bool(result.label_map),
            *result.notes,
        ],
    )
