"""Reads lists of names: a folder with a list or subfolder for each type, or a table of names and types."""

import csv
import os
import re
from collections.abc import Iterator

from etils import epath

from jaxshift.corpus.locations import find_files
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, quote
from jaxshift.files import PathLike, to_path

# GATE's lists follow a name with `:feature=value`.
_FEATURES = re.compile(r":\w+=.*")
_TYPE_TITLES = frozenset({"type", "label", "tag", "class", "category", "entity_type", "entity type", "ner"})
_NAME_TITLES = frozenset({"name", "text", "term", "entity", "phrase", "word", "pattern", "mention"})


def _from_folder(folder: epath.Path, notes: list[str]) -> Iterator[tuple[str, str]]:
    for path in find_files(os.fspath(folder), None, [])[0]:
        top = path.relative_to(folder).parts[0]
        label = top if path.parent != folder else top.removesuffix(".gz").rpartition(".")[0] or top
        file = TextFile(path)
        for line in file.lines():
            if (name := _FEATURES.sub("", line).strip()) and not name.startswith("# "):
                yield name, label
        notes.extend(f"{path}: {note}" for note in file.notes)


def _rows(file: TextFile) -> Iterator[tuple[int, list[str]]]:
    head = [line for line in file.head if line.strip()]
    # A name may hold commas, so of signs that are on as many lines, the rarer in text wins.
    delimiter = max("\t;|,", key=lambda sign: sum(sign in line for line in head))
    for number, line in enumerate(file.lines(), 1):
        try:
            [cells] = csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True, strict=True)
        except csv.Error:
            cells = line.split(delimiter)  # The quotes are the name's own.
        if cells := [text for cell in cells if (text := _FEATURES.sub("", cell).strip())]:
            yield number, cells


def _from_table(file: TextFile, notes: list[str]) -> Iterator[tuple[str, str]]:
    rows = [(number, cells) for number, cells in _rows(file) if not cells[0].startswith("# ")]
    if titles := next((index for index, (_, cells) in enumerate(rows[:4]) if len(cells) > 1), 0):
        notes.append(f"{file.path}: skipped what stands above line {rows[titles][0]} as a title.")
    for number, cells in (rows := rows[titles:]):
        if len(cells) != 2:
            raise file.error(
                f"expected a name and its type, but found {quote(cells)}. Part the two with a tab, or quote a name "
                "that holds commas; for plain lists, give a folder with a file for each type.",
                number,
            )
    header = [cell.lower() for cell in rows[0][1]] if rows else []
    if set(header) & _TYPE_TITLES and set(header) & _NAME_TITLES:
        rows, is_type_first = rows[1:], header[0] in _TYPE_TITLES
    else:
        firsts, seconds = ({cells[column] for _, cells in rows} for column in range(2))
        is_type_first = (len(firsts), all(map(str.isupper, seconds))) < (len(seconds), all(map(str.isupper, firsts)))
    yield from ((cells[is_type_first], cells[not is_type_first]) for _, cells in rows)
    notes.extend(f"{file.path}: {note}" for note in file.notes)


def read_entries(path: PathLike, notes: list[str]) -> list[tuple[str, str]]:
    """Returns each name with its type."""
    if not os.fspath(path) or not (place := to_path(path)).exists():
        raise InputError(f"{path}: no such lexicon. Give a folder of lists by type, or a table of names and types.")
    return list(_from_folder(place, notes) if place.is_dir() else _from_table(TextFile(place), notes))
