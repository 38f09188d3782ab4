"""Label Studio's tasks, and the flat rows of its JSON-MIN and CSV exports.

{"data": {"text": "Mara left."}, "annotations": [{"result": [{"value": {"start": 0, "end": 4, "labels": ["PER"]}}]}]}
{"text": "Mara left.", "label": [{"start": 0, "end": 4, "labels": ["PER"]}], "annotation_id": 1}
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from jaxshift.corpus.containers.rows import Row, Rows, as_json, is_blank, listed
from jaxshift.corpus.formats import layers, span_rows, text_rows
from jaxshift.corpus.formats.entities import EntityReader, sample_of
from jaxshift.corpus.formats.span_rows import ONLY_PREDICTIONS
from jaxshift.corpus.offsets import CharSpan
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Output
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError, quote

CONTEXT, COLUMNS = "in_context", "other_columns"
_RESULT_KEYS = ("annotations", "completions", "predictions", "drafts")
_LINK = re.compile(r"(/data/(upload|local-files)/|(https?|s3|gs|azure-blob)://)\S+")


def _are_tasks(rows: Rows) -> bool:
    if "text" in rows.columns or not any(isinstance(data, dict) for data in rows.values("data")):
        return False
    # Other tools have a key "data" too, and keep their entities otherwise.
    others = (layer.column for layer in layers.find(rows) if layer.kind != "empty")
    has_results = any(
        "result" in one
        for key in _RESULT_KEYS
        for ones in rows.values(key)
        if layers.holds_objects(ones)
        for one in ones[:1]
    )
    return has_results or not any(others)


def matches(rows: Rows, options: ReadOptions) -> bool:
    is_flat = "annotation_id" in rows.columns
    has_html = is_flat and any(_is_html(items) for row in rows.head for items in row.values())
    return _are_tasks(rows) or has_html or (is_flat and span_rows.is_doccano(rows, options))


def _is_html(values: Any) -> bool:
    return layers.holds_objects(values) and any(str(one.get("start"))[:1] == "/" for one in values if type(one) is dict)


def _entities(values: Any, text: Any, reader: EntityReader) -> list[CharSpan] | None:
    """Returns a task's entities, unless it holds something other than the text that their offsets count."""
    if _is_html(values):
        raise InputError(
            "has labels on HTML, whose offsets are XPaths into the page. Label plain text, with <Text> in place of "
            "<HyperText>."
        )
    link = _LINK.fullmatch(text.strip()) if isinstance(text, str) else None
    if link and (link[2] or any(one.name is None or one.name not in text for one in sample_of([values]))):
        raise InputError(
            f"has the link {quote(text)} in place of its text. Put each file's content there, or import the texts "
            'themselves, with valueType="text".'
        )
    return None if values is None else reader.read(values, text)


def _objects(holder: Row, *keys: str) -> list[Row]:
    items: Any = next((holder[key] for key in keys if holder.get(key)), [])
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(f'has {quote(items)} under "{keys[0]}". Export the project as JSON again.')
    return items


def _annotations(task: Row) -> list[Row]:
    return _objects(task, "annotations", "completions")


def _is_entity(result: Row) -> bool:
    value = result.get("value")
    return result.get("type") != "textarea" and isinstance(value, dict) and ("start" in value or "labels" in value)


def _chosen(task: Row, rows: Rows, has_annotations: bool) -> Row | None:
    """Returns the annotation to read. Predictions count only in a file that has nothing else."""
    if done := [annotation for annotation in _annotations(task) if not annotation.get("was_cancelled")]:
        rows.origin.count("Read only the ground truth, or else the latest annotation, of {}.", "task", len(done) > 1)
        return max(reversed(done), key=lambda one: (bool(one.get("ground_truth")), str(one.get("updated_at") or "")))
    # An export lists only the ids of predictions.
    given = task.get("predictions")
    predictions = [item for item in given if isinstance(item, dict)] if isinstance(given, list) else []
    if predictions and has_annotations:
        rows.origin.count("Left {} unlabelled, with only a model's predictions.", "task")
    elif predictions:
        rows.origin.count(ONLY_PREDICTIONS, "task")
        return predictions[-1]
    return None


def _read_tasks(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    sample = [data for data in rows.values("data") if isinstance(data, dict)]
    results = [result for task in rows.head for one in _annotations(task) for result in _objects(one, "result")]
    reader = EntityReader(sample_of([one["value"]] for one in results if _is_entity(one)), rows.origin, options)
    targets = list(dict.fromkeys(str(result.get("to_name")) for result in results if _is_entity(result)))
    if len(targets) > 1 and options.text_column not in targets:
        raise InputError(f"has entities in the texts {listed(targets)}. Name one with --text_column.")
    is_named = options.text_column is None and len(targets) == 1 and targets[0] in sample[0]
    column = targets[0] if is_named else text_rows.text_column(sample, rows.origin, options)
    rows.columns = list(dict.fromkeys([*(key for data in sample for key in data), "id"]))
    texts = text_rows.TextRows(rows, options, "label_studio", column)
    has_annotations = any(map(_annotations, rows.head))
    # A project that only classifies its texts says nothing about their entities.
    is_ner = bool(targets) or not results
    for task in rows:
        if not isinstance(task.get("data"), dict):
            raise InputError('has no object under "data", as the other tasks do. Export the project as JSON again.')
        chosen, values = _chosen(task, rows, has_annotations), None
        if chosen is None and _annotations(task):
            rows.origin.count("Left out {} that the annotator skipped.", "task")
            continue
        if chosen is not None:
            found = _objects(chosen, "result")
            own = [one for one in found if _is_entity(one) and (len(targets) < 2 or one.get("to_name") == column)]
            rows.origin.count("Left out {} other than entities in the text.", "result", len(found) - len(own))
            values = [{"score": one.get("score"), **one["value"]} for one in own] if own or is_ner else None
        row = {key: task[key] for key in ("id", "meta") if task.get(key) not in (None, {})} | task["data"]
        yield from texts.sentences(row, _entities(values, row.get(texts.column), reader))
    texts.check()


def _read_flat(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """These exports have a row for each annotation, and no key at all where it marks nothing."""
    layer = span_rows.chosen_layer(rows, options)
    texts, column = text_rows.TextRows(rows, options, "label_studio"), layer.column if layer else "label"
    reader, last_id = EntityReader(sample_of(rows.values(column)), rows.origin, options), None
    for row in rows:
        if not is_blank(row.get("id")) and row["id"] == last_id:
            rows.origin.count("Left out {} of a task that already had one.", "further annotation")
            continue
        last_id, items = row.get("id"), row.get(column)
        items = (None if is_blank(row.get("annotation_id")) else []) if is_blank(items) else items
        yield from texts.sentences(row, _entities(items, row.get(texts.column), reader), used=[column])
    texts.check()


def read(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    return _read_tasks(rows, options) if _are_tasks(rows) else _read_flat(rows, options)


def _task(sentence: Sentence, output: Output) -> dict[str, Any]:
    text, words, entities = text_rows.in_characters(sentence)
    task: dict[str, Any] = {"data": {"text": text, "document": sentence.document, layers.TOKEN_OFFSETS: words}}
    if output.in_context:
        columns = " · ".join(f"{key}: {value}" for key, value in (sentence.meta or {}).items())
        task["data"] |= {CONTEXT: text_rows.context_of(sentence), COLUMNS: columns}
    if sentence.meta:
        task["meta"] = sentence.meta
    if sentence.spans is not None:
        results = [
            {"from_name": "label", "to_name": "text", "type": "labels"}
            | {"value": {"start": entity.start, "end": entity.end, "text": entity.quoted, "labels": [entity.label]}}
            | ({} if entity.score is None else {"score": entity.score})
            for entity in entities
        ]
        task["predictions" if output.predicted else "annotations"] = [{"result": results}]
    return task


def write(sentences: Iterable[Sentence], output: Output) -> Iterator[str]:
    """Yields an array of tasks for the stock NER template. A tagger's output goes in as predictions, to be checked."""
    opening = "[\n"
    for sentence in output.keeping(sentences, "spans", "document", "offsets", "meta", "scores"):
        yield opening + as_json(_task(sentence, output))
        opening = ",\n"
    yield "[]\n" if opening == "[\n" else "\n]\n"
