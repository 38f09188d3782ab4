"""The base classes of what the top-level functions return: frozen dataclasses that convert to JSON and to HTML."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from jaxshift.errors import import_optional

if TYPE_CHECKING:
    import pandas


def json_fields(instance: Any) -> dict[str, Any]:
    """Returns a dataclass's fields, converted recursively to the types that JSON has."""
    return {field.name: json_value(getattr(instance, field.name)) for field in dataclasses.fields(instance)}


def json_value(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return json_fields(value)
    if isinstance(value, Mapping):
        return {key: json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    return value


def with_total(result: Any, row_type: type) -> dict[str, Any]:
    """Returns a result's scores `by_type`, and then its own as "all"."""
    return {**result.by_type, "all": {own.name: getattr(result, own.name) for own in dataclasses.fields(row_type)}}


class Result:
    """A command's result. In a notebook it displays as its HTML report."""

    # Rendering belongs to a higher layer, so `jaxshift.api`, which every result comes from, supplies it.
    _notebook_renderer: ClassVar[Callable[[Any], str] | None] = None

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints, without `schema_version`."""
        return json_fields(self)

    def _table(self) -> Mapping[Any, Any] | None:
        """Returns the rows of its main table, by their labels."""
        return None

    def to_pandas(self) -> "pandas.DataFrame":
        """Returns its main table: the scores by type, or the tests, sources, candidates or batches."""
        library = import_optional("pandas", "to_pandas", "it")
        rows = self._table() or {0: self}
        frame = library.json_normalize([json_value(row) for row in rows.values()])
        return frame.set_axis(library.Index(list(rows)))

    def _repr_html_(self) -> str | None:
        render = Result._notebook_renderer
        return render(self) if render else None


class RedactableResult(Result):
    """A result that keeps all the words and sentences that it cites in one field, `quotes`."""

    def redacted(self) -> Self:
        """Returns the result without any word or sentence of the corpora."""
        return dataclasses.replace(self, quotes=None)  # type: ignore[type-var]
