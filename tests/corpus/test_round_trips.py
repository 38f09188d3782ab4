import dataclasses
import json
import pathlib
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxshift
from jaxshift import Corpus, InputError, Sentence, Span
from tests.corpus import test_annotated_files, test_json_formats, test_tables

FIXTURES = pathlib.Path(__file__).parents[1] / "fixtures"
STORED = FIXTURES / "stored" / "corpus-v1.jsonl"
NUM_MANGLINGS = 60
ANY_TEXT = st.text(st.characters(codec="utf-8"), max_size=6)
TRICKY = st.sampled_from(
    ["#", "# x", "#a=", "O", "B-PER", "1", "2", "Tag", "{", '{"a', '"', "a b", "", "-", ",", "[", "<a>"]
)


@st.composite
def sentences(draw, tokens, labelled):
    words = tuple(draw(st.lists(tokens, min_size=1, max_size=5)))
    if not labelled:
        return Sentence(words)
    boundaries = sorted(draw(st.sets(st.integers(0, len(words)))))
    labels = st.sampled_from(["PER", "geo-loc", "Work of art", "NP"])
    return Sentence(
        words,
        tuple(Span(start, end, draw(labels)) for start, end in zip(boundaries[::2], boundaries[1::2], strict=False)),
    )


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@given(st.lists(sentences(ANY_TEXT, True) | sentences(ANY_TEXT, False), min_size=1, max_size=4), st.booleans())
def test_json_lines_lose_nothing(scratch, rows, compressed):
    path = scratch / ("out.jsonl.gz" if compressed else "out.jsonl")
    jaxshift.convert(Corpus(rows), path, overwrite=True)
    assert jaxshift.read(path) == Corpus(rows)


@given(st.booleans().flatmap(lambda labelled: st.lists(sentences(TRICKY | ANY_TEXT, labelled), min_size=1, max_size=4)))
@settings(max_examples=400)
def test_columns_read_back_the_same_or_are_refused(scratch, rows):
    path = scratch / "out.conll"
    try:
        jaxshift.convert(Corpus(rows), path, overwrite=True)
    except InputError as error:
        refusal = str(error)
    else:
        refusal = None
        assert jaxshift.read(path, format="conll") == Corpus(rows)
    assert refusal is None or "Write .jsonl" in refusal


@pytest.mark.parametrize("to", ["hf", "doccano", "label_studio"])
@given(
    st.lists(
        st.builds(
            dataclasses.replace,
            sentences(TRICKY | ANY_TEXT, True) | sentences(TRICKY, False),
            document=st.sampled_from([None, "d1", "7"]),
            meta=st.sampled_from([None, {"text": "x", "id": [1]}]),
        ),
        min_size=1,
        max_size=4,
    )
)
@settings(max_examples=60)
def test_other_tools_formats_read_back_the_same(scratch, to, rows):
    notes = jaxshift.convert(Corpus(rows), scratch / "out.json", to=to, overwrite=True).notes
    found = jaxshift.read(scratch / "out.json")
    assert ([dataclasses.replace(sentence, text=None, offsets=None) for sentence in found], notes) == (rows, ())


@given(st.data(), st.text(st.sampled_from("ab .!\n-'é🎉猫Z"), min_size=1, max_size=30).filter(str.strip))
def test_any_offsets_give_entities_with_just_those_characters(data, text):
    ends = st.integers(0, len(text))
    char_spans = [
        [*sorted(pair), f"T{n}"] for n, pair in enumerate(data.draw(st.lists(st.tuples(ends, ends), max_size=4)))
    ]
    spans = [{"start": start, "end": end, "label": label, "text": text[start:end]} for start, end, label in char_spans]
    corpus = jaxshift.read([{"text": text, "entities": spans}])
    found = {span.label: "".join(sentence.name(span).split()) for sentence in corpus for span in sentence.spans}
    assert found == {label: name for start, end, label in char_spans if (name := "".join(text[start:end].split()))}
    assert "".join(token for sentence in corpus for token in sentence.tokens) == "".join(text.split())


@pytest.mark.parametrize("name", ["news", "posts", "tickets"])
@pytest.mark.parametrize("extension", ["conll", "jsonl"])
def test_real_text_survives_with_its_documents(tmp_path, name, extension):
    assert jaxshift.convert(f"demo:{name}", tmp_path / f"out.{extension}").notes == ("Invented text, model-labelled.",)
    assert jaxshift.read(tmp_path / f"out.{extension}") == jaxshift.read(f"demo:{name}")


def test_version_1_opens_whole():
    first, second, third = jaxshift.read(STORED)
    assert first == Sentence(
        ("Mara", "Quill", "left", "Oslo", "."),
        (Span(0, 2, "PER"), Span(3, 4, "LOC")),
        "d1",
        "Mara Quill left Oslo.",
        ((0, 4), (5, 10), (11, 15), (16, 20), (20, 21)),
        (("Mara",), ("Qui", "##ll"), ("left",), ("Oslo",), (".",)),
        {"channel": "mail"},
    )
    assert [span.score for span in first.spans] == [0.75, None]
    assert (second.spans, third) == ((), Sentence(("Zoë", "🎉")))


def test_version_1_is_written_as_it_was(tmp_path):
    jaxshift.convert(STORED, tmp_path / "out.jsonl")
    # A scored span has since gained its characters, which a reader of version 1 passes over.
    added = b', "text": "Mara Quill", "char_start": 0, "char_end": 10'
    assert (tmp_path / "out.jsonl").read_bytes().replace(added, b"") == STORED.read_bytes().replace(
        b'"version": 1, ', b""
    )


def test_what_a_format_cannot_hold_is_named(tmp_path):
    corpus = jaxshift.read(STORED)[:2]
    assert "character offsets, subwords, metadata, scores" in jaxshift.convert(corpus, tmp_path / "a.conll").notes[-1]
    assert "entities, document ids" in jaxshift.convert(corpus, tmp_path / "a.txt").notes[-1]
    nested = Corpus([Sentence(("Oslo", "United"), (Span(0, 1, "LOC"), Span(0, 2, "ORG")))])
    assert "Left out 1 entity" in jaxshift.convert(nested, tmp_path / "b.conll").notes[-1]


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    (path := tmp_path / "out.conll").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        jaxshift.convert("demo:news", path)
    with pytest.raises(InputError, match=r"Sentence 3 .* is unlabelled"):
        jaxshift.convert(STORED, path, overwrite=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.conll", "mine")]


@pytest.mark.parametrize("first_line", ["```jsonl", "// exported", "Sentences"])
def test_a_stray_first_line_does_not_turn_json_lines_into_prose(read_text, first_line):
    with pytest.raises(InputError, match=r"data\.txt:1: is not valid JSON"):
        read_text(f'{first_line}\n{{"tokens": ["a"]}}\n')


def test_a_file_named_jsonl_is_never_read_as_prose(read_text):
    with pytest.raises(InputError, match="not valid JSON"):
        read_text("Hello Bob.\n", "data.jsonl")


def test_whole_floats_are_indices(read_text):
    [sentence] = read_text('{"tokens": ["a"], "spans": [{"start": 0.0, "end": 1.0, "label": "X"}]}')
    assert sentence.name(sentence.spans[0]) == "a"


def test_unknown_keys_travel_in_meta(read_text):
    assert read_text('{"tokens": ["a"], "id": 7}')[0].meta == {"id": 7}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"tokens": ["a"', "not valid JSON"),
        ("[1]", "Give a text"),
        ('{"tokens": []}', "no list of strings"),
        ('{"tokens": ["a", 1]}', "no list of strings"),
        ('{"tokens": ["a"], "version": 2}', "Upgrade jaxshift"),
        ('{"tokens": ["a"], "spans": null, "entities": [[0, 1]]}', "entities"),
        ('{"tokens": ["a"], "spans": [{"start": 0, "end": 2, "label": "X"}]}', "does not lie within"),
        ('{"tokens": ["a"], "spans": [{"start": 0, "end": 0, "label": "X"}]}', "does not lie within"),
        ('{"tokens": ["a"], "spans": [{"start": 0, "end": 1}]}', "lacks a label"),
        ('{"tokens": ["a"], "spans": [{"start": 0, "end": 1, "label": "X", "score": NaN}]}', "score"),
        ('{"tokens": ["a"], "text": "a", "offsets": [[0, 2]]}', "offsets"),
        ('{"tokens": ["a"], "subwords": []}', "subwords"),
        ('{"tokens": ["a"], "document": []}', "document"),
        ('{"tokens": ["\\ud83c"]}', "surrogate"),
        pytest.param('{"tokens": ' + "[" * 100_000, "nested", id="deep"),
    ],
)
def test_a_bad_row_gets_its_line_and_cause(read_text, row, message):
    with pytest.raises(InputError, match=f"data.txt:3: .*{message}"):
        read_text('{"tokens": ["fine"]}\n\n' + row)


SAMPLES = {path.name: path.read_bytes() for path in (STORED, *sorted((FIXTURES / "inputs").rglob("*.*")))} | {
    "i2b2": test_annotated_files.I2B2.encode(),
    "ontonotes": test_annotated_files.ontonotes().encode(),
    "workbook": test_tables.workbook(data=test_tables.TABLES["words"][0]),
}


def gives_a_corpus_or_a_message(read_text, content):
    try:
        return all(sentence.tokens for sentence in read_text(content))
    except InputError as error:
        return "data.txt" in str(error) and "\n" not in str(error)


@pytest.mark.parametrize("name", SAMPLES)
def test_no_mangled_file_gives_anything_but_a_corpus_or_a_message(read_text, name):
    rng = random.Random(0)
    for _ in range(NUM_MANGLINGS):
        content = bytearray(SAMPLES[name])
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(content) + 1)
            content[start : start + rng.choice([0, 1, 9, 999])] = rng.choice(
                [b"", b"\t", b"\n", b" ", b'"', b"#", b",", b"7", rng.randbytes(2)]
            )
        assert gives_a_corpus_or_a_message(read_text, bytes(content)), bytes(content)


def with_one_value_changed(value, rng):
    if not isinstance(value, list | dict) or not value or rng.random() < 0.2:
        return rng.choice([None, "", "x y z", "B-X", -1, 3, 2.5, True, [], {}, [[]], [{}], [None], ["a"], {"a": 1}])
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy = value.copy()
    copy[key] = with_one_value_changed(value[key], rng)
    return copy


@pytest.mark.parametrize("name", test_json_formats.ROWS)
def test_no_value_of_the_wrong_kind_gives_a_traceback(read_text, name):
    rng = random.Random(0)
    for _ in range(NUM_MANGLINGS):
        rows = test_json_formats.ROWS[name]
        for _ in range(rng.randint(1, 3)):
            rows = with_one_value_changed(rows, rng)
        assert gives_a_corpus_or_a_message(read_text, json.dumps(rows)), rows
