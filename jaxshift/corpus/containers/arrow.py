"""Parquet, and the Arrow files of a saved Hugging Face dataset."""

import json
from collections.abc import Iterator
from typing import Any

from jaxshift.corpus import limits
from jaxshift.corpus.containers.cells import plain
from jaxshift.corpus.containers.rows import Rows
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError

_PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
_BATCH_ROWS = 1000


def matches(file: TextFile) -> bool:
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
    packed = sum(chunk.total_compressed_size for chunk in chunks)
    if limits.unpacks_too_far(packed, sum(chunk.total_uncompressed_size for chunk in chunks)):
        raise file.error(limits.TOO_PACKED)
    return table.schema_arrow, table.iter_batches(_BATCH_ROWS, use_threads=False)


def _values(file: TextFile, tag_names: dict[str, list[str]]) -> Iterator[tuple[None, Any]]:
    with file.open() as stream:
        try:
            schema, batches = _batches(file, stream)
            described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
            tag_names |= class_names(described.get("info", {}).get("features"))
            for batch in batches:
                batch.validate(full=True)
                yield from ((None, plain(row)) for row in batch.to_pylist())
        except (InputError, MemoryError):
            raise
        except Exception as error:  # pyarrow's errors derive from several of Python's own.
            cause = f"is a damaged Parquet or Arrow file ({type(error).__name__}). Copy or download it again."
            raise file.error(cause) from error


def rows(file: TextFile) -> Rows:
    tag_names: dict[str, list[str]] = {}  # Filled as the first rows are read.
    found = Rows(file, _values(file, tag_names))
    found.tag_names = tag_names
    return found
