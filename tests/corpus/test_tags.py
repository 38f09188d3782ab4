import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxshift import Span
from jaxshift.corpus.tags import spans_from_tags, tags_from_spans
from jaxshift.corpus.type_names import unify_type_names, unused_keys

# A sentence as runs: each an entity of some type and length, or plain words.
RUNS = st.lists(st.tuples(st.sampled_from([None, "PER", "creative-work"]), st.integers(1, 4)), min_size=1, max_size=8)


def written(runs, scheme):
    tags, spans, before = [], [], None
    for label, length in runs:
        first, last, only = {
            "iob2": "BIB",
            "bioes": "BES",
            "bilou": "BLU",
            "iob1": "BIB" if label == before else "III",
        }[scheme]
        prefixes = only if length == 1 else first + "I" * (length - 2) + last
        if label:
            spans.append(Span(len(tags), len(tags) + length, label))
        tags += [f"{prefix}-{label}" if label else "O" for prefix in prefixes]
        before = label
    return tags, tuple(spans)


@given(RUNS, st.sampled_from(["iob1", "iob2", "bioes", "bilou"]))
def test_every_scheme_gives_the_spans_that_it_was_written_from(runs, scheme):
    tags, spans = written(runs, scheme)
    assert spans_from_tags(tags) == spans
    assert tags_from_spans(spans, len(tags)) == (written(runs, "iob2")[0], 0)


def test_bare_types_keep_a_hyphen_that_looks_like_a_prefix():
    assert spans_from_tags(["e-mail", "e-mail", "O", "place"], bare=True) == (Span(0, 2, "e-mail"), Span(3, 4, "place"))


def test_the_longest_of_overlapping_spans_is_tagged_and_the_rest_counted():
    assert tags_from_spans([Span(0, 1, "LOC"), Span(0, 3, "ORG")], 3) == (["B-ORG", "I-ORG", "I-ORG"], 1)


@pytest.mark.parametrize(
    ("names", "label_map", "expected"),
    [
        (["person", "P", "Per"], None, ["PER"] * 3),
        (["geo-loc", "place", "Location", "L"], None, ["LOC"] * 4),
        (["Organisation", "corporation", "O", "misc"], None, ["ORG", "ORG", "ORG", "MISC"]),
        (["Product", "PRODUCT"], None, ["Product", "Product"]),
        (["facility", "movie"], {"Facility": "organization", "movie": "O"}, ["ORG", None]),
        (["person", "corporation"], {"PER": "O", "corporation": "firm"}, [None, "firm"]),
    ],
)
def test_type_names_are_unified(names, label_map, expected):
    assert list(unify_type_names(names, label_map).values()) == expected


def test_a_label_map_key_that_matches_nothing_is_found():
    assert unused_keys(["person", "movie"], {"PER": "O", "Movie": "O", "moive": "O"}) == ["moive"]
