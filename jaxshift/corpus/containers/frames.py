"""Rows from Parquet and Arrow files, and from lists, data frames and Hugging Face datasets in memory."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jaxshift.corpus import limits
from jaxshift.corpus.containers.rows import Rows, is_blank, listed, to_json_value
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError

_PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
_BATCH_ROWS = 1000


def is_arrow(file: TextFile) -> bool:
    # In Parquet, a page's header follows the four letters, which text could start with too.
    return file.magic.startswith((_PARQUET + b"\x15", _ARROW_FILE + b"\0", _ARROW_STREAM))


def class_names(features: Any) -> dict[str, list[str]]:
    """Returns the names of each column's ids, from the JSON form of a Hugging Face dataset's features."""
    found = {}
    for column, feature in features.items() if isinstance(features, dict) else ():
        feature = feature[0] if isinstance(feature, list) and feature else feature
        feature = feature.get("feature", feature) if isinstance(feature, dict) else None
        if isinstance(feature, dict) and isinstance(feature.get("names"), list):
            found[column] = list(map(str, feature["names"]))
    return found


def _batches(file: TextFile, stream: Any) -> tuple[Any, Iterator[Any]]:
    try:
        from pyarrow import ipc, parquet
    except ImportError:
        raise file.error("is Parquet or Arrow, which needs pyarrow. Install jaxshift's extra `parquet`.") from None
    if file.magic.startswith(_ARROW_STREAM):
        return (reader := ipc.open_stream(stream)).schema, iter(reader)
    if file.magic.startswith(_ARROW_FILE):
        return (reader := ipc.open_file(stream)).schema, map(reader.get_batch, range(reader.num_record_batches))
    table = parquet.ParquetFile(stream)
    groups = map(table.metadata.row_group, range(table.num_row_groups))
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    compressed = sum(chunk.total_compressed_size for chunk in chunks)
    if limits.expands_too_far(compressed, sum(chunk.total_uncompressed_size for chunk in chunks)):
        raise file.error(limits.TOO_COMPRESSED)
    return table.schema_arrow, table.iter_batches(_BATCH_ROWS, use_threads=False)


def _arrow_values(file: TextFile, tag_names: dict[str, list[str]]) -> Iterator[tuple[None, Any]]:
    with file.open() as stream:
        try:
            schema, batches = _batches(file, stream)
            described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
            tag_names |= class_names(described.get("info", {}).get("features"))
            for batch in batches:
                batch.validate(full=True)
                yield from ((None, to_json_value(row)) for row in batch.to_pylist())
        except (InputError, MemoryError):
            raise
        except Exception as error:  # pyarrow's errors derive from several of Python's own.
            cause = f"is a damaged Parquet or Arrow file ({type(error).__name__}). Copy or download it again."
            raise file.error(cause) from error


def from_arrow(file: TextFile) -> Rows:
    tag_names: dict[str, list[str]] = {}  # Filled as the first rows are read.
    found = Rows(file, _arrow_values(file, tag_names))
    found.tag_names = tag_names
    return found


def _items(data: Any) -> Iterable[Any]:
    if hasattr(data, "itertuples"):  # pandas
        # An index that has a name was made from a column, such as the ids.
        if any(name is not None and name not in data.columns for name in data.index.names):
            data = data.reset_index()
        columns = [str(column + 1 if isinstance(column, int) else column) for column in data.columns]
        if len(set(columns)) < len(columns):
            raise InputError("The frame has two columns of one name. Rename or drop one.")
        return (dict(zip(columns, cells, strict=True)) for cells in data.itertuples(index=False, name=None))
    if hasattr(data, "iter_rows"):  # Polars
        return data.iter_rows(named=True)
    if hasattr(data, "to_pylist"):  # Arrow
        return data.to_pylist()
    if isinstance(data, Mapping):
        if any(hasattr(part, "features") for part in data.values()):
            raise InputError(f"The dataset has the splits {listed(list(map(str, data)))}. Give one: dataset[NAME].")
        sizes = {-1 if isinstance(part, str) or not hasattr(part, "__len__") else len(part) for part in data.values()}
        if len(sizes) != 1 or -1 in sizes:
            raise InputError("A dict must hold columns of one length. Put a single row in a list.")
        return (dict(zip(data, cells, strict=True)) for cells in zip(*data.values(), strict=True))
    if not isinstance(data, Iterable) or isinstance(data, bytes | set) or hasattr(data, "read"):
        raise InputError(f"A {type(data).__name__} is not a corpus. Give a path, a list, a data frame or a dataset.")
    return data


def _memory_values(data: Any, origin: Origin, filled: list[int]) -> Iterator[tuple[None, Any]]:
    for number, item in enumerate(_items(data), 1):
        is_path = isinstance(item, str) and number == 1 and ("." in item or "/" in item) and os.path.isfile(item)
        if is_path or isinstance(item, os.PathLike):
            raise origin.error("holds paths among other things. Give only paths that exist, or only texts.")
        if isinstance(item, Corpus | Sentence):
            raise origin.error(f"row {number} is a {type(item).__name__}. Give a list of nothing else, or of rows.")
        try:
            value = to_json_value(item.to_json() if hasattr(item, "ents") else item)  # spaCy's Doc
        except InputError as error:
            raise origin.error(f"row {number}: {error}") from None
        is_empty = isinstance(value, dict) and all(map(is_blank, value.values()))
        filled += [] if is_empty else [number - 1]
        yield None, {} if is_empty else value


def from_memory(data: Any, origin: Origin, filled: list[int]) -> Rows:
    """Returns the rows of a list, frame or dataset. Each is recognized by its methods, to avoid imports.

    `filled` gets the position of each row that is not empty, as it is read.
    """
    features = getattr(data, "features", None) if not hasattr(data, "itertuples") else None
    tag_names = class_names(features.to_dict()) if features is not None and hasattr(features, "to_dict") else {}
    return Rows(origin, _memory_values(data, origin, filled), tag_names=tag_names)
