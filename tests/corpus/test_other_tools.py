"""Exports of annotation tools, in the layouts that their own sources write."""

import io
import json
import zipfile

import pytest

import jaxshift
from jaxshift import InputError
from tests.corpus.samples import INPUTS, json_lines

TEXT = "Mara Quill left Oslo."
TRUE, PROPOSED = [{"label": "PER", "start": 0, "end": 10}], [{"label": "ORG", "start": 16, "end": 20}]
FOUND = [("Mara Quill", "PER")]
ARGILLA = {
    "nested": {
        "id": "a",
        "fields": {"text": TEXT},
        "metadata": {},
        "suggestions": {"ner": {"value": PROPOSED, "score": None, "agent": "model"}},
        "responses": {"ner": [{"value": TRUE, "user_id": "u1"}]},
        "vectors": {},
        "status": "completed",
    },
    "flat, with a draft": {
        "id": "a",
        "text": TEXT,
        "ner.responses": [TRUE, PROPOSED],
        "ner.responses.users": ["u1", "u2"],
        "ner.responses.status": ["submitted", "draft"],
        "ner.suggestion": PROPOSED,
        "ner.suggestion.score": None,
        "ner.suggestion.agent": None,
    },
    "version 1, as tuples": {
        "text": TEXT,
        "tokens": ["Mara", "Quill", "left", "Oslo", "."],
        "prediction": [["ORG", 16, 20, 0.5]],
        "annotation": [["PER", 0, 10]],
        "status": "Validated",
    },
}


def named(corpus):
    return [(span.text, span.label) for sentence in corpus for span in sentence.entities]


@pytest.mark.parametrize("layout", ARGILLA)
def test_argillas_responses_are_the_labels_and_its_suggestions_are_not(layout, read_text):
    assert named(read_text(json.dumps([ARGILLA[layout]] * 2))) == FOUND * 2


def zipped(**files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, labels in files.items():
            archive.writestr(f"{name}.jsonl", json_lines([{"id": 1, "text": TEXT, "label": labels, "Comments": []}]))
    return content.getvalue()


def test_doccanos_zip_gives_the_one_annotator_who_labelled(read_text):
    assert named(read_text(zipped(all=[[0, 10, "PER"]]), "export.zip")) == FOUND
    corpus = read_text(zipped(admin=[], first=[[0, 10, "PER"]]), "export.zip")
    assert (named(corpus), any("admin.jsonl" in note for note in corpus.notes)) == (FOUND, True)
    with pytest.raises(InputError, match="several annotators"):
        read_text(zipped(first=[[0, 10, "PER"]], second=[[16, 20, "LOC"]]), "export.zip")
    with pytest.raises(InputError, match="damaged"):
        read_text(zipped(all=[])[:-30], "export.zip")


def test_a_formula_with_an_empty_result_is_an_empty_cell():
    corpus = jaxshift.read(INPUTS / "filled_down.xlsx")
    assert (corpus.num_documents, any("=" in sentence.text for sentence in corpus)) == (2, False)


def test_names_without_offsets_are_scored_and_an_absent_one_is_reported(cli):
    files = f"--target={INPUTS / 'names_gold.jsonl'}", f"--predictions={INPUTS / 'names_predicted.jsonl'}"
    status, out, err = cli("evaluate", *files, "--json")
    result = json.loads(out)
    assert (status, result["num_correct"], result["num_gold"]) == (0, 3, 4)
    assert ("1 name not found" in " ".join(result["notes"]), "not found in the text" in err) == (True, True)


@pytest.mark.parametrize("flag", ["--by=channel", "--text_column=body", "--id_column=key"])
def test_redact_keeps_the_cells_of_a_table_without_a_header_out_of_messages(flag, cli):
    path = INPUTS / "no_header.csv"
    status, out, err = cli("compare", "--source=demo:news", f"--target={path}", "--tests=words", "--redact", flag)
    cells = {cell.strip('"') for line in path.read_text().splitlines() for cell in line.split(",") if len(cell) > 4}
    assert (status, [cell for cell in cells if cell in out + err]) == (1, [])
