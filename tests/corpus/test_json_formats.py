import json
import unicodedata

import pytest

import jaxshift
from jaxshift import InputError
from tests.corpus.samples import (
    EXPECTED,
    IDS,
    INPUTS,
    NAMES,
    OFFSETS,
    PAIRS,
    TAGS,
    TEXTS,
    TOKENS,
    UNLABELLED,
    content,
    entities,
    json_lines,
    keyed,
    table,
)

CASES = json.loads((INPUTS / "expected.json").read_text())


@pytest.mark.parametrize("name", CASES)
def test_each_sample_file_has_its_listed_result(name, read_text):
    case = CASES[name]
    if "error_mentions" in case:
        with pytest.raises(InputError) as error:
            jaxshift.read(INPUTS / name)
        assert all(part in str(error.value) for part in case["error_mentions"])
        return
    corpus = jaxshift.read(INPUTS / name)
    found = [list(entity) for entity in entities(corpus)] if corpus.labelled else None
    assert (len(corpus), found) == (case["num_sentences"], case["entities"])
    if (INPUTS / name).is_file():
        assert read_text((INPUTS / name).read_bytes(), "no_extension") == corpus


def results(char_spans, **more):
    return [
        {"type": "labels", "value": {"start": a, "end": b, "labels": [label]}, **more} for a, b, label in char_spans
    ]


def studio(*annotations, **more):
    return {"data": {"text": TEXTS[0]}, "annotations": list(annotations), **more}


DOCUMENT_OFFSETS = [[[0, 1, "PER"], [4, 4, "LOC"]], [[8, 8, "ORG"]]]
ROWS = {
    "hf": table(tokens=TOKENS, pos_tags=IDS, chunk_tags=IDS, ner_tags=TAGS),
    "hf, WikiANN's": table(tokens=TOKENS, ner_tags=TAGS, spans=[["PER: Zoë Quill"], ["ORG: NA"]]),
    "hf, other names": table(Words=TOKENS, gold=TAGS),
    "hf, in strings": table(text=[*map(" ".join, TOKENS)], labels=[*map(" ".join, TAGS)]),
    "hf, beside a text": table(text=[*map(" ".join, TOKENS)], labels=TAGS),
    "hf, lower case": table(tokens=TOKENS, tags=[[tag.lower() for tag in tags] for tags in TAGS]),
    "doccano": table(text=TEXTS, label=OFFSETS),
    "doccano, older": table(data=TEXTS, labels=OFFSETS),
    "doccano, with relations": table(
        text=TEXTS, entities=keyed("start_offset", "end_offset", "label"), relations=[[], []]
    ),
    "doccano, a pipeline's": table(Text=TEXTS, found=keyed("start", "end", "entity_group")),
    "prodigy": table(text=TEXTS, spans=keyed("start", "end", "label"), answer=["accept"] * 2),
    "spacy": table(text=TEXTS, ents=keyed("start", "end", "label")),
    "spacy, a span group": table(
        text=TEXTS, spans=[{"sc": char_spans} for char_spans in keyed("start", "end", "label")]
    ),
    "spacy, pairs": [[text, {"entities": char_spans}] for text, char_spans in zip(TEXTS, OFFSETS, strict=True)],
    "label_studio": table(
        data=table(body=TEXTS), annotations=[[{"result": results(char_spans)}] for char_spans in OFFSETS]
    ),
    "label_studio, minimal": table(
        text=TEXTS,
        annotation_id=[1, 2],
        label=[[result["value"] for result in results(char_spans)] for char_spans in OFFSETS],
    ),
    "dygie": [{"doc_key": "d", "sentences": TOKENS, "ner": DOCUMENT_OFFSETS}],
}
LAYOUTS = [
    json_lines,
    json.dumps,
    lambda rows: json.dumps(rows, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-16"),
    lambda rows: json.dumps({"version": "1.0", "data": rows}, indent=1),
    lambda rows: json.dumps({"classes": ["PER"], "annotations": rows}),
    lambda rows: "\ufeff\n" + json_lines(rows).replace("\n", " \n\n"),
]


@pytest.mark.parametrize("name", ROWS)
def test_each_format_reads_alike_however_its_json_is_laid_out(read_text, name):
    for layout in LAYOUTS:
        corpus = read_text(layout(ROWS[name]))
        assert (corpus.format, content(corpus)) == (name.partition(",")[0], EXPECTED)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (TEXTS, UNLABELLED),
        (TOKENS, UNLABELLED),
        (PAIRS, EXPECTED),
        ({"tokens": TOKENS, "ner_tags": TAGS}, EXPECTED),
        ({"text": dict(enumerate(TEXTS)), "label": dict(enumerate(OFFSETS))}, EXPECTED),
        ({"columns": ["id", "text"], "data": [*enumerate(TEXTS)]}, UNLABELLED),
        ({"rows": table(row_idx=[0, 1], row=ROWS["hf"])}, EXPECTED),
        (table(text=TEXTS, label=["good", "bad"]), UNLABELLED),
        (table(text=TEXTS, label=[["good"], []]), UNLABELLED),
        (table(data=table(text=TEXTS)), UNLABELLED),
        ({"text": " ".join(TEXTS)}, UNLABELLED),
    ],
)
def test_other_shapes_of_json(read_text, value, expected):
    assert content(read_text(json.dumps(value))) == expected


def test_ids_get_names_from_the_flag_or_a_file_beside_them(read_text, tmp_path):
    text = json_lines(table(tokens=TOKENS, ner_tags=IDS))
    assert content(read_text(text, tag_names=NAMES)) == EXPECTED
    with pytest.raises(InputError, match=r":2: the tag 4 .*--tag_names"):
        read_text(text, tag_names=NAMES[:4])
    features = {"ner_tags": {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "Sequence"}}
    (tmp_path / "dataset_info.json").write_text(json.dumps({"features": features}))
    assert content(jaxshift.read(tmp_path)) == EXPECTED


@pytest.mark.parametrize(
    ("rows", "message", "flags"),
    [
        (table(tokens=TOKENS, coarse=TAGS, fine=TAGS), "--tag_column", {"tag_column": "fine"}),
        (table(tokens=TOKENS, layer=IDS), "--tag_column", {"tag_column": 2, "tag_names": NAMES}),
        (table(text=TEXTS, mine=OFFSETS, yours=OFFSETS), "--tag_column", {"tag_column": "mine"}),
        (table(left=TEXTS, right=TEXTS[::-1], label=OFFSETS), "--text_column", {"text_column": "left"}),
        (
            table(text=TEXTS, label=[[[0, 9, 0], [18, 22, 1]], [[8, 10, 2]]]),
            "--tag_names",
            {"tag_names": ["PER", "LOC", "ORG"]},
        ),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(read_text, rows, message, flags):
    with pytest.raises(InputError, match=message):
        read_text(json_lines(rows))
    assert content(read_text(json_lines(rows), **flags)) == EXPECTED


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"text": "Mara left", "entities": [{"first": 0, "kind": "PER"}]}], "not read"),
        ([{"text": "Nothing here at all"}] * 1001 + ROWS["doccano"], ":1002: has entities"),
        ([{"text": "Nothing here at all"}] * 1001 + [{"text": "a", "ner_tags": ["O"]}], ":1002: has entities"),
        ([{"tokens": ["a"]}] * 1001 + ROWS["hf"], ":1002: has labels"),
        ([{"tokens": ["Mara"], "entities": [{"start": 0, "end": 1}]}], "not read"),
        (
            table(text=TEXTS, label=[[[a + 1, b, label] for a, b, label in char_spans] for char_spans in OFFSETS]),
            "inside a word",
        ),
        ([{"text": "Mara left", "label": [{"start": 0, "end": 4, "label": "X", "text": "Zoë"}]}], "is given as 'Zoë'"),
        ([{"text": "Mara left", "label": [[4, 0, "PER"]]}], "does not lie within"),
        ([{"sentences": TOKENS, "ner": [[], [[2, 2, "ORG"]]]}], "does not lie within its sentence"),
        ([*ROWS["doccano"], {"body": TEXTS[0], "label": []}], "--text_column|has no text under"),
        ([{"text": "Mara left", "label": {"PER": {"Mara": [[0]]}}}], "not read"),
        (PAIRS[0], "a word and its tag"),
    ],
)
def test_labels_are_never_dropped_or_misplaced_silently(read_text, rows, message):
    with pytest.raises(InputError, match=message):
        read_text(json_lines(rows))


def test_repairs_are_counted(read_text):
    text = "The Oslo United team met at Yahoo! Japan in Oslo-based  halls."
    char_spans = [[4, 15, "ORG"], [4, 15, "ORG"], [4, 8, "LOC"], [27, 41, "ORG"], [44, 48, "LOC"], [54, 56, "X"]]
    corpus = read_text(json_lines([{"text": text, "label": char_spans}, {"text": " ", "label": []}]))
    assert entities(corpus) == [("Oslo", "LOC"), ("Oslo United", "ORG"), ("Yahoo ! Japan", "ORG"), ("Oslo", "LOC")]
    for note in (
        "around 1 entity",
        "1 entity covering no",
        "Split 1 word",
        "1 entity with the same",
        "Kept 1",
        "1 row",
    ):
        assert sum(note in line for line in corpus.notes) == 1


def test_a_sentence_does_not_end_inside_an_entity(read_text):
    corpus = read_text(json_lines([{"text": "We read Stop. Go. It was good. Yes.", "label": [[8, 17, "BOOK"]]}]))
    assert (len(corpus), entities(corpus), corpus.num_documents) == (3, [("Stop . Go .", "BOOK")], 1)
    assert "at 1 place inside an entity" in corpus.notes[0]


def test_offsets_in_other_units(read_text):
    emoji = read_text(json_lines([{"text": "🎉🎉 Oslo won", "label": [[5, 9, "LOC"]]}]))
    assert (entities(emoji), "UTF-16" in emoji.notes[0]) == ([("Oslo", "LOC")], True)
    decomposed = read_text(
        json_lines([{"text": unicodedata.normalize("NFD", "Zoë in Oslo"), "label": [[0, 3, "PER"], [7, 11, "LOC"]]}])
    )
    assert entities(decomposed) == [("Zoe\u0308", "PER"), ("Oslo", "LOC")]


def test_label_studio_takes_the_right_annotation(read_text):
    right, wrong = ({"result": results(char_spans)} for char_spans in (OFFSETS[0], [[10, 14, "X"]]))
    tasks = [
        studio(wrong, right),
        studio(right | {"ground_truth": True}, wrong),
        studio(right, wrong | {"was_cancelled": True}, predictions=[wrong]),
        studio(wrong | {"was_cancelled": True}),
        studio(predictions=[wrong]),
        studio({"result": [{"type": "choices", "value": {"choices": ["good"]}}]}, predictions=[7]),
    ]
    corpus = read_text(json.dumps(tasks))
    assert [None if sentence.spans is None else len(sentence.spans) for sentence in corpus] == [2, 2, 2, None, 0]
    assert all(any(part in note for note in corpus.notes) for part in ("of 2 tasks", "1 task that", "Left 1 task"))


def test_prodigy_keeps_its_own_words_and_a_task_without_spans_has_no_entities(read_text):
    tokens = [
        {"text": word, "start": start, "end": start + len(word)} for word, start in [("a", 0), ("-", 1), ("b", 2)]
    ]
    rows = [*ROWS["prodigy"], {"text": "a-b", "tokens": tokens, "answer": "accept"}, {"text": "x", "answer": "ignore"}]
    corpus = read_text(json_lines(rows))
    assert (corpus[-1].tokens, corpus[-1].spans) == (("a", "-", "b"), ())
    assert corpus.notes == ("Left out 1 row that the annotator ignored.",)


def test_spacy_keeps_its_own_words_and_sentences(read_text):
    words = [{"id": 0, "start": start, "end": end} for start, end in [(0, 1), (1, 2), (2, 3), (4, 5), (5, 9)]]
    doc = {"text": "a-b  Oslo", "ents": [{"start": 5, "end": 9, "label": "LOC"}], "tokens": words}
    corpus = read_text(json.dumps(doc | {"sents": [{"start": 0, "end": 5}, {"start": 5, "end": 9}]}, indent=1))
    assert content(corpus) == ([["a", "-", "b"], ["Oslo"]], [("Oslo", "LOC")])


def test_an_error_in_an_array_gives_the_line_or_the_row(read_text):
    rows = [*ROWS["hf"], {"tokens": ["a"], "ner_tags": ["O", "O"]}]
    with pytest.raises(InputError, match=r"data.txt:4: has 1 token but 2 tags"):
        read_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]")
    with pytest.raises(InputError, match=r"data.txt:1: row 3: has 1 token"):
        read_text(json.dumps(rows))
