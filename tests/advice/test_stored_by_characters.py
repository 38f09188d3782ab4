"""Stored predictions keep their very characters: one that ends inside a word is not widened into a right one."""

import json

import jaxshift


def stored(*ends, size=60):
    """In each row a tool finds a person from the first letter to `end`, taking the `ends` in turn."""
    rows = [
        {
            "text": f"Ilka Brandvold sailed to Avern-based yard {number}.",
            "entities": [{"entity_group": "PER", "start": 0, "end": ends[number % len(ends)], "score": 0.9}],
        }
        for number in range(size)
    ]
    return jaxshift.read(rows, format="doccano")


def test_estimate_counts_a_name_that_ends_inside_a_word_as_wrong():
    result = jaxshift.estimate(source=stored(14), source_predictions=stored(14, 10), predictions=stored(14, 10))
    assert result.source_f1 == 0.5


def test_audit_tells_apart_tools_that_differ_inside_a_word(tmp_path):
    jaxshift.audit(predictions=[stored(14), stored(10)], budget=60, output=tmp_path)
    rows = [json.loads(line) | {"label": [[0, 14, "PER"]]} for line in (tmp_path / "doccano.jsonl").open()]
    result = jaxshift.audit(plan=tmp_path, labelled=jaxshift.read(rows))
    assert [model.f1 for model in result.models] == [1, 0]
