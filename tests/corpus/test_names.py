import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxshift import InputError
from jaxshift.corpus.names import Name, find_names, locate
from jaxshift.errors import redacting

TEXT = "Ilka Brandvold sailed to Port Avern, and Oru met Ilka there."
NAMES = [("Ilka", "PER"), ("Ilka Brandvold", "PER"), ("Port Avern", "LOC"), ("Tessel Guild", "ORG")]
SPANS = [(0, 14, "PER"), (25, 35, "LOC"), (49, 53, "PER")]
BY_TYPE = {"PER": ["Ilka", "Ilka Brandvold"], "LOC": ["Port Avern"], "ORG": ["Tessel Guild"], "MISC": []}


def objects(*keys):
    return [dict(zip(keys, name, strict=True)) for name in NAMES]


SHAPES = {
    "objects": objects("text", "type"),
    "objects, other keys": objects("Entity Name", "entityType"),
    "objects, entity is the name": objects("entity", "label"),
    "objects, entity is the type": objects("word", "entity"),
    "objects, wrapped": {"reasoning": "Two people.", "entities": objects("name", "category")},
    "by type": BY_TYPE,
    "by type, wrapped twice": {"output": {"entities": BY_TYPE}},
    "by type, with a lone name and a null": BY_TYPE | {"LOC": "Port Avern", "MISC": None},
    "by type, of objects": {label: [{"name": name} for name in names] for label, names in BY_TYPE.items()},
    "groups": [{"type": label, "names": names} for label, names in BY_TYPE.items()],
    "pairs": NAMES,
    "pairs, type first": [name[::-1] for name in NAMES],
    "types by name": dict(NAMES),
    "an object for each": [{name: label} for name, label in NAMES],
}
WRITTEN = [
    lambda answer: answer,
    json.dumps,
    repr,
    lambda answer: f"```json\n{json.dumps(answer, indent=2)}\n```",
    lambda answer: f"Sure [as asked], here they are:\n```\n{json.dumps(answer)}\n```\nAsk for more [1].",
    lambda answer: f'<think>Perhaps ["Oru"]?</think> The entities: {json.dumps(answer)}. That is all.',
]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_answer_gives_the_same_spans(shape):
    for write in WRITTEN:
        found = locate(write(SHAPES[shape]), TEXT)
        assert ([span[:3] for span in found.spans], found.missing) == (SPANS, [Name("Tessel Guild", "ORG")])


@pytest.mark.parametrize("answer", [[], {}, "[]", "```json\n{}\n```", {"entities": []}, {"PER": [], "LOC": None}])
def test_an_answer_without_entities(answer):
    assert locate(answer, TEXT) == ([], [], [])


def test_an_object_a_line_with_scores():
    answer = '{"text": "Oru", "type": "PER", "confidence": 0.5}\n{"text": "Port Avern", "type": "LOC"}'
    assert [(span.quoted, span.score) for span in locate(answer, TEXT).spans] == [("Port Avern", None), ("Oru", 0.5)]


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("Ann", "Anna and Ann, McAnn and Ann's", ["Ann", "Ann"]),
        ("Ann", "Anna", []),
        ("Oslo", "an Oslo-based firm", ["Oslo"]),
        ("Bill", "Bill paid the bill", ["Bill"]),
        ("Oslo", "İn oslo", ["oslo"]),
        ("Port Avern", "Port\n  Avern, not PortAvern", ["Port\n  Avern"]),
        ("O'Neil's", "at O’Neil 's", ["O’Neil 's"]),
        ("C++ (UK)", "C++ (UK) Ltd", ["C++ (UK)"]),
        ("Zoë", unicodedata.normalize("NFD", "Zoë left"), ["Zoe\u0308"]),
        ("Zoe", unicodedata.normalize("NFD", "Zoë left"), []),
        ("岚港", "林舟去了岚港。", ["岚港"]),
        ("솔항", "솔항에 갔다.", ["솔항"]),
    ],
)
def test_names_are_found_as_whole_words(name, text, found):
    assert [text[span.start : span.end] for span in locate({"X": [name]}, text).spans] == found


def test_a_name_with_two_types_gives_them_in_order_and_what_gets_no_place_is_reported():
    names = [Name("Avern", "PER"), Name("Avern", "LOC"), Name("Avern", "ORG"), Name("Port", "LOC")]
    found = find_names([*names, Name("Port Oru", "LOC")], "Avern left Avern for Port Oru.")
    assert [span.label for span in found.spans] == ["PER", "LOC", "LOC"]
    assert (found.missing, found.overlapped) == ([], names[2:])


WORDS = st.lists(st.sampled_from(["a", "b", "ab", "ba"]), min_size=1, max_size=3)


@given(st.lists(WORDS, max_size=6), st.lists(WORDS, max_size=4, unique_by=tuple))
def test_the_search_agrees_with_one_over_lists_of_words(parts, names):
    words, expected, used = [word for part in parts for word in part], set(), set()
    for name in sorted(names, key=lambda name: -len(" ".join(name))):
        for at in range(len(words)):
            if words[at : at + len(name)] == name and used.isdisjoint(range(at, at + len(name))):
                used.update(range(at, at + len(name)))
                expected.add((sum(len(word) + 1 for word in words[:at]), " ".join(name)))
    found = find_names([Name(" ".join(name), "X") for name in names], " ".join(words))
    assert {(span.start, span.quoted) for span in found.spans} == expected


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("", "is empty"),
        (None, "in place of entities"),
        ("Ilka is a person.", "holds no JSON"),
        ('[{"text": "Ilka", "type": "PER"}, {"text": "Il', "cut short"),
        ('```json\n{"PER": ["Ilka"', "cut short"),
        ('[{"text": "Ilka" "type": "PER"}]', "not valid JSON"),
        (["Ilka", "Oru", "Port Avern"], "without a type"),
        ([{"text": "Ilka"}], "lacks its name or its type"),
        ([{"type": "PER", "text": None}], "lacks its name or its type"),
        ({"PER": [["Ilka"]]}, "where a name belongs"),
        ({"error": "Ilka is over the limit"}, "is an error"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_malformed_answer_gets_its_cause_and_is_not_quoted_under_redact(answer, cause):
    token = redacting.set(True)
    try:
        with pytest.raises(InputError, match=f"^the answer.*{cause}") as error:
            locate(answer, TEXT)
    finally:
        redacting.reset(token)
    assert "Il" not in str(error.value)
