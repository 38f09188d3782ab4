"""A refusal that advises a flag is only of use if that flag then helps."""

import json
import re

import pytest

import jaxshift
from jaxshift import InputError
from tests.corpus.samples import INPUTS, json_lines

PROSE, OTHER = "Mara Quill left for Oslo today.", "The parcel has not come yet."
ROWS = "Mara\tB-PER\tB-ORG\nleft\tO\tO\n\nOslo\tB-LOC\tB-PER\nwaits\tO\tO\n"
REFUSED = {
    "two texts.csv": f"subject,story\n{PROSE},{OTHER}\n{OTHER},{PROSE}\n",
    "numbers.csv": "a,b\n1,2\n3,4\n",
    "numbers.jsonl": json_lines([{"a": 1, "b": 2}] * 3),
    "codes.jsonl": json_lines([{"a": "x1", "b": "y2"}] * 3),
    "two layers.conll": ROWS,
    "parts of speech.txt": "Fans NNS\ncheered VBD\n. .\n\nIt PRP\nrained VBD\n",
    "parts of speech.conll": "Fans\tNNS\ncheered\tVBD\n\nIt\tPRP\n",
    "parts of speech.csv": "word,tag\n"
    + "".join(f"w{n},{tag}\n" for n, tag in enumerate(["NN", "VB", "DT", "JJ"] * 9)),
    "ids.conll": "Mara 1\nleft 0\n\nOslo 2\nwaits 0\n",
    "ids.jsonl": json_lines([{"tokens": ["Mara", "left"], "ner_tags": [1, 0]}]),
    "unbroken.conll": "Mara B-PER\nleft O\n" * 200,
    "unbroken.csv": "word,tag\n" + "Mara,B-PER\nleft,O\n" * 200,
    "commas.conll": "Mara,B-PER\nleft,O\n\nOslo,B-LOC\nwaits,O\n",
    "spaced commas.conll": "Mara, B-PER\nleft, O\n\nOslo, B-LOC\nwaits, O\n",
    "markup.txt": "Fans cheered in <ENAMEX TYPE=LOC>Oslo</ENAMEX> today\n",
    "page.html": f"<!doctype html>\n<p>{PROSE}</p>\n",
    "source.py": "TRAIN = [\n('Mara left', {'entities': []})]\n",
    "webanno.tsv": "#FORMAT=WebAnno TSV 3.3\n\n1-1\t0-4\tMara\tPER\n",
    "entity a row.csv": f"text,start,end,label\n{PROSE},0,10,PER\n{PROSE},20,24,LOC\n",
    "two layers.jsonl": json_lines([{"text": PROSE, "gold": [[0, 10, "PER"]], "silver": [[20, 24, "LOC"]]}] * 2),
    "unreadable.jsonl": json_lines([{"text": PROSE, "entities": [{"first": 0, "kind": "PER"}]}]),
    "unreadable tokens.jsonl": json_lines([{"tokens": ["Mara"], "entities": [{"start": 0, "end": 1}]}]),
    "late.jsonl": json_lines([{"text": OTHER}] * 1001 + [{"text": PROSE, "label": [[0, 10, "PER"]]}]),
    "inside words.jsonl": json_lines([{"text": PROSE, "label": [[1, 8, "PER"], [21, 23, "LOC"]]}] * 3),
    "wrong offsets.jsonl": json_lines(
        [{"text": PROSE, "label": [{"start": 3, "end": 9, "label": "LOC", "text": "Oslo"}]}]
    ),
}
REFUSED |= {
    name: (INPUTS / name).read_bytes()
    for name, case in json.loads((INPUTS / "expected.json").read_text()).items()
    if "error_mentions" in case
}
TRIED = {"tag_names": [["O", *(f"B-T{n}" for n in range(12))]]}


def refusal(path, **flags):
    try:
        jaxshift.read(path, **flags)
    except InputError as error:
        return str(error)
    return None


@pytest.mark.parametrize("name", REFUSED)
def test_each_flag_that_a_refusal_advises_helps(name, tmp_path):
    content, path = REFUSED[name], tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    message = refusal(path)
    assert message
    columns = [*range(1, 12), *re.findall(r"'([\w.]+)'", message)]
    for flag, value in re.findall(r"--(\w+)(?:=([a-z_]+\b))?", message):
        values = [value] if value else TRIED.get(flag, columns)
        assert any(refusal(path, **{flag: own}) is None for own in values), f"--{flag} does not help: {message}"
