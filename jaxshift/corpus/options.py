"""What a user can say about how files are to be read."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jaxshift.errors import InputError
from jaxshift.files import PathLike

# A column's name, or its number counting from 1.
Column = int | str
COLUMN_OPTIONS = ("token_column", "tag_column", "text_column", "id_column", "sentence_column")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The reading flags; `jaxshift.read` describes them.

    Attributes:
        wants: Is asked, with a row's other columns, before each row or passage of raw text is cut into words.
    """

    format: str | None = None
    language: str = "en"
    encoding: str | None = None
    token_column: Column | None = None
    tag_column: Column | None = None
    text_column: Column | None = None
    id_column: Column | None = None
    sentence_column: Column | None = None
    tag_names: Sequence[str] | None = None
    sheet: str | None = None
    data_dir: PathLike | None = None
    wants: Callable[[Mapping[str, Any] | None], bool] = lambda meta: True

    def __post_init__(self) -> None:
        if isinstance(self.tag_names, str) or not all(isinstance(name, str) for name in self.tag_names or ()):
            raise InputError('tag_names must be a list in the order of the ids, such as ["O", "B-PER", "I-PER"].')
        for name in COLUMN_OPTIONS:
            if not isinstance(getattr(self, name), Column | None):
                raise InputError(f"{name} must be one column's name, or its number counting from 1.")
