"""Lists, data frames and Hugging Face datasets. None of those libraries is imported: each is known by its methods."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jaxshift.corpus.containers.arrow import class_names
from jaxshift.corpus.containers.cells import is_blank, plain
from jaxshift.corpus.containers.rows import Rows, listed
from jaxshift.corpus.origin import Origin
from jaxshift.errors import InputError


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


def _values(data: Any, origin: Origin) -> Iterator[tuple[None, Any]]:
    for number, item in enumerate(_items(data), 1):
        is_path = isinstance(item, str) and number == 1 and ("." in item or "/" in item) and os.path.isfile(item)
        if is_path or isinstance(item, os.PathLike):
            raise origin.error("holds paths, where texts are expected. Give the files' folder, or a glob.")
        try:
            value = plain(item.to_json() if hasattr(item, "ents") else item)  # spaCy's Doc
        except InputError as error:
            raise origin.error(f"row {number}: {error}") from None
        yield None, {} if isinstance(value, dict) and all(map(is_blank, value.values())) else value


def rows(data: Any, origin: Origin) -> Rows:
    features = getattr(data, "features", None) if not hasattr(data, "itertuples") else None
    tag_names = class_names(features.to_dict()) if features is not None and hasattr(features, "to_dict") else {}
    return Rows(origin, _values(data, origin), tag_names=tag_names)
