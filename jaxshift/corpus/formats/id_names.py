"""Finds the names of tag ids where tools store them. Their order is never guessed."""

from typing import Any

from jaxshift.corpus.containers import json_values
from jaxshift.corpus.containers.arrow import class_names
from jaxshift.corpus.containers.rows import Rows
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.text_file import TextFile

# BOND's and T-NER's, each like {"O": 0, "B-PER": 1}.
TAG_FILES = ("tag_to_id.json", "label.json")
INFO_FILE = "dataset_info.json"


def _from_table(file: TextFile, ids: Any) -> dict[int, str]:
    if not isinstance(ids, dict) or len({n for n in ids.values() if type(n) is int}) != len(ids):
        raise file.error('does not give each tag an id of its own. Write it like {"O": 0, "B-PER": 1}.')
    return {number: name for name, number in ids.items()}


def find(rows: Rows, column: str | None, options: ReadOptions) -> dict[int, str] | None:
    """Returns the names that the container stores, or a file beside it; --tag_names overrules both."""
    stored = rows.tag_names.get(column or "")
    if options.tag_names:
        if stored and list(stored) != list(options.tag_names):
            rows.origin.note("Named the tags by --tag_names, though the data holds other names for them.")
        return None
    if stored:
        return dict(enumerate(stored))
    if not isinstance(rows.origin, TextFile):
        return None
    for name in (*TAG_FILES, INFO_FILE):
        if (path := rows.origin.path.parent / name).exists():
            value = json_values.whole(file := TextFile(path))
            if name in TAG_FILES:
                return _from_table(file, value)
            if stored := class_names(value.get("features") if isinstance(value, dict) else None).get(column or ""):
                return dict(enumerate(stored))
    return None
