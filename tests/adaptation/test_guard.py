"""The guard and the choice of `adapt`, on made-up predictions."""

import pytest

from jaxshift import Corpus, Sentence, Span
from jaxshift.adaptation.automatic.guard import Found, Guard, Labels, by_agreement, by_labels
from jaxshift.training.mixture import Dataset

TYPES = {"PER", "LOC", "ORG"}
SIZE = 4000
# ORG is so rare that losing it costs under half a point of F1.
GOLD = [(Span(0, 1, "ORG" if n % 200 == 199 else ("PER", "LOC")[n % 2]),) for n in range(SIZE)]
LABELS = Labels(GOLD, [TYPES] * SIZE)


def wrong(first, last, gold=GOLD):
    """The gold entities, with those of some sentences in the wrong place. F1 is the share of the others."""
    return [(Span(1, 2, own[0].label),) if first <= n < last else own for n, own in enumerate(gold)]


def without(label):
    return [tuple(span for span in own if span.label != label) for own in GOLD]


def found(source=GOLD, target=GOLD, labelled=GOLD):
    return Found(source, target, labelled)


@pytest.mark.parametrize(
    ("candidate", "settings", "objection"),
    [
        (found(), {}, None),
        (found(source=wrong(0, 36)), {}, None),
        (found(source=wrong(0, 80)), {}, "loses 2.0 points of F1 on the source"),
        (found(source=wrong(0, 80)), {"allowance": 0.015}, None),
        (found(source=without("ORG")), {}, "loses ORG on the source: 0 right, against 20"),
        (found(target=without("ORG")), {}, "loses ORG on the target: 0 found, against 20"),
        (found(target=GOLD[:1000] + [()] * 3000), {}, "finds only 25% as many entities in the target"),
        (found(target=[()] * SIZE), {"trusts_counts": False}, None),
        (found(target=wrong(0, SIZE)), {}, None),
        (found(labelled=without("LOC")), {"labelled": LABELS}, "loses LOC on the target: 0 right, against 1980"),
        # The start may find far too many, and labels know better than its counts.
        (found(target=[()] * SIZE), {"labelled": LABELS}, None),
        (
            found(target=GOLD[:1000] + [()] * 3000),
            {"labelled": Labels(GOLD, [{"PER"}] * SIZE)},
            "finds only 25% as many LOC, ORG entities in the target",
        ),
    ],
)
def test_a_candidate_that_does_harm_is_out(candidate, settings, objection):
    guard = Guard(**{"start": found(), "scored": TYPES, "source": LABELS, "labelled": None} | settings)
    assert guard.objection(candidate) == objection


@pytest.mark.parametrize(("num_wrong", "is_out"), [(13, False), (17, True)])
def test_on_a_small_source_a_loss_may_be_chance_but_not_a_large_one(num_wrong, is_out):
    gold = GOLD[:100]
    labels, start = Labels(gold, [TYPES] * 100), found(source=wrong(0, 10, gold))
    guard = Guard(start=start, scored=TYPES, source=labels, labelled=None)
    assert bool(guard.objection(found(source=wrong(50, 50 + num_wrong, gold)))) == is_out


def test_a_type_that_the_labels_do_not_cover_is_not_scored():
    corpus = Corpus([Sentence(["a", "b"], [Span(0, 1, "PER")])])
    predicted = [[Span(0, 1, "PER"), Span(1, 2, "LOC")]]
    assert Labels.of([Dataset(corpus, types=("PER",))], TYPES).f1(predicted) == 1
    assert Labels.of([Dataset(corpus)], TYPES).f1(predicted) == pytest.approx(2 / 3)


@pytest.mark.parametrize(("errors", "chosen"), [([400, 380], 0), ([400, 300, 350], 1), ([400, 900], 0)])
def test_without_labels_the_start_stays_unless_another_clearly_agrees_more(errors, chosen):
    assert by_agreement([found(target=wrong(0, count)) for count in errors], LABELS) == chosen


@pytest.mark.parametrize(
    ("errors", "chosen"),
    [
        ([(0, 400), (400, 800), (0, 900)], 0),
        ([(0, 400), (0, 100), (0, 300)], 1),
        ([(0, 400), (0, 100), (100, 205)], 2),
        ([(0, 400), (400, 795), (800, 1201)], 1),
    ],
)
def test_with_labels_the_latest_of_the_best_is_chosen_if_it_beats_the_start(errors, chosen):
    assert by_labels([found(labelled=wrong(*own)) for own in errors], LABELS) == chosen


@pytest.mark.parametrize("size", [20, 200, SIZE])
@pytest.mark.parametrize(
    ("errors", "chosen"),
    [([3, 3, 3, 3], 3), ([3, 4, 4, 4], 3), ([5, 3, 4, 15], 2), ([3, 3, 6, 6], 0), ([9, 3, 6, 6], 1), ([9, 9, 9, 1], 3)],
)
def test_an_entity_or_two_do_not_overrule_the_choice_without_labels_but_more_do(size, errors, chosen):
    labels = Labels(GOLD[:size], [TYPES] * size)
    assert by_labels([found(labelled=wrong(0, own, GOLD[:size])) for own in errors], labels, agreed=2) == chosen


def test_labels_with_no_entity_leave_the_choice_to_agreement():
    labels = Labels([()] * 20, [TYPES] * 20)
    assert by_labels([found(labelled=labels.spans)] * 2, labels, agreed=1) == 1
