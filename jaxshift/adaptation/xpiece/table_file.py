"""Stores a solved table as JSON; docs/adaptation.md defines the format."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from jaxshift.adaptation.xpiece.table import Row, Table
from jaxshift.adaptation.xpiece.word_pieces import WordPieces
from jaxshift.corpus.type_names import onto_types
from jaxshift.errors import InputError
from jaxshift.files import PathLike, to_path, write_whole

_FORMAT, _VERSION = "jaxshift-xpiece-table", 1


def save_table(table: Table, path: PathLike, *, overwrite: bool) -> None:
    """Writes the rows that have a choice; any other unit keeps its default anyway."""
    rows = [
        {
            "unit": row.unit,
            "type": table.types[row.type_number - 1],
            "cuts": row.cuts,
            "probabilities": row.probabilities,
        }
        for row in table.rows
        if row.has_choice
    ]
    header = {"format": _FORMAT, "version": _VERSION, "types": table.types, "vocabulary": table.vocabulary}
    text = json.dumps(header | {"solver": table.solver, "rows": rows}, ensure_ascii=False, allow_nan=False)
    write_whole(path, [text.encode(), b"\n"], overwrite=overwrite)


def _row(raw: Mapping[str, Any], number: int, pieces: WordPieces) -> Row:
    cuts, chances = [tuple(cut) for cut in raw["cuts"]], [float(chance) for chance in raw["probabilities"]]
    if len(cuts) != len(chances) or not abs(sum(chances) - 1) < 1e-3 or min(chances) < 0 or len(set(cuts)) < len(cuts):
        raise ValueError("a row lacks one probability for each cut")
    if not all(cut and pieces.ids.keys() >= set(cut) for cut in cuts):
        raise ValueError("a cut is not made of subwords")
    return Row(raw["unit"], number, pieces.default(raw["unit"]), cuts, chances)


def load_table(path: PathLike, pieces: WordPieces, types: Sequence[str], label_map: Mapping[str, str] | None) -> Table:
    """Returns a stored table under the given types. Its `solver` gains the file's `sha256`."""
    try:
        stored = json.loads(content := to_path(path).read_bytes())
        if stored["format"] == _FORMAT and stored["version"] != _VERSION:
            raise InputError(f"{path}: has format version {stored['version']}; this release reads 1. Upgrade jaxshift.")
        if stored["vocabulary"] != pieces.sha256:
            raise InputError(f"{path}: was solved for another vocabulary. Give the --model that it was made with.")
        names = onto_types(stored["types"], types, label_map) | {
            name: name for name in stored["types"] if name in types
        }
        if not any(names.values()):
            raise InputError(f"{path}: has none of the types {', '.join(types)}. Solve a table for this source.")
        rows = [_row(raw, types.index(name) + 1, pieces) for raw in stored["rows"] if (name := names[raw["type"]])]
        table = Table(tuple(types), rows, pieces.sha256, {"converged": True, "threshold": 0} | stored["solver"])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}). Check the path.") from error
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{path}: is damaged, or is no X-Piece table. Write one with `jaxshift retokenize`."
        ) from error
    return dataclasses.replace(table, solver=table.solver | {"sha256": hashlib.sha256(content).hexdigest()})
