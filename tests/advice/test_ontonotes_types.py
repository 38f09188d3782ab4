"""OntoNotes' types meet CoNLL's with no map from the user."""

import pytest

import jaxshift
from jaxshift import Corpus, Sentence, Span

WORDS = "Mara Oslo Alps Norwegian Monday Acme".split()


def labelled(*types):
    return Corpus([Sentence(WORDS, [Span(i, i + 1, name) for i, name in enumerate(types) if name])] * 3)


FINE = labelled("PERSON", "GPE", "LOC", "NORP", "DATE", "ORG")


@pytest.mark.parametrize(
    "coarse",
    [
        labelled("PER", "LOC", "LOC", "MISC", None, "ORG"),
        labelled("person", "location", "location", None, None, "corporation"),
        labelled("PER", "LOC", "LOC", "MISC", "DATE", "ORG"),
    ],
    ids=["CoNLL", "no MISC", "with dates"],
)
def test_they_match_in_either_direction(coarse):
    for gold, predicted in ((FINE, coarse), (coarse, FINE)):
        result = jaxshift.evaluate(target=gold, predictions=predicted)
        assert (result.f1, result.label_map["GPE"]) == (1, "LOC")


def test_two_sides_of_ontonotes_keep_their_types_apart():
    result = jaxshift.evaluate(target=FINE, predictions=labelled("PERSON", "LOC", "GPE", "NORP", "DATE", "ORG"))
    assert (result.f1, len(result.by_type)) == (pytest.approx(4 / 6), 6)


@pytest.mark.parametrize("given", [{"label_map": {"GPE": "GPE"}}, {"types": ["GPE", "LOC"]}])
def test_a_type_that_the_user_names_stays(given):
    result = jaxshift.evaluate(target=FINE, predictions=labelled("PER", "LOC", "LOC"), **given)
    assert result.by_type["GPE"].recall == 0


def test_the_users_map_of_places_holds_for_cities_too():
    coarse = labelled("PER", "LOC", "LOC", None, None, "ORG")
    result = jaxshift.evaluate(target=FINE, predictions=coarse, label_map={"LOC": "O"})
    assert (result.f1, set(result.by_type)) == (1, {"PER", "ORG"})


def test_an_audit_compares_the_two_kinds_on_conlls_types(tmp_path):
    coarse = labelled("PER", "LOC", "LOC", "MISC", None, "ORG")
    plan = jaxshift.audit(predictions=[FINE, coarse], output=tmp_path)
    assert (set(plan.types), plan.num_disputed, plan.label_map["GPE"]) == ({"PER", "LOC", "MISC", "ORG"}, 0, "LOC")
