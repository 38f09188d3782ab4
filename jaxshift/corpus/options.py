"""What a user can say about how files are to be read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jaxshift import option
from jaxshift.errors import InputError
from jaxshift.files import PathLike

# A column's name, or its number counting from 1.
Column = int | str
COLUMN_OPTIONS = ("token_column", "tag_column", "text_column", "id_column", "sentence_column")


class ReadOptions(option.Options):
    """How corpora are read.

    Attributes:
        format: Its flag is declared in `api/arguments.py`, since the help lists the readers, which import this module.
        wants: Is asked, with a row's other columns, before each row or passage of raw text is cut into words.
        keeps_blank: Whether a row without text gives a sentence without words.
    """

    format: str | None = None
    language: str = option.per_corpus("The language code for splitting text into sentences and words.", default="en")
    encoding: str | None = option.per_corpus("For files that are not Unicode or Windows-1252, such as `cp1251`.")
    token_column: Column | None = option.per_corpus("The column of tokens, by name or number from 1; else it is found.")
    tag_column: Column | None = option.per_corpus("The column of tags, or of the entities' offsets, likewise.")
    text_column: Column | None = option.per_corpus("The column of a table's texts, likewise.")
    id_column: Column | None = option.per_corpus("The column that names each row's document, likewise.")
    sentence_column: Column | None = option.per_corpus("The column that names each word's sentence, likewise.")
    tag_names: Sequence[str] | None = option.per_corpus("For tags that are ids, their names in order: `O,B-PER,I-PER`.")
    sheet: str | None = option.per_corpus("The sheet of a workbook, if several could be meant.")
    data_dir: PathLike | None = option.text(None, "The folder of the `corpus:NAME` files; by default `JAXSHIFT_DATA`.")
    wants: Callable[[Mapping[str, Any] | None], bool] = lambda meta: True
    keeps_blank: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.tag_names, str) or not all(isinstance(name, str) for name in self.tag_names or ()):
            raise InputError('tag_names must be a list in the order of the ids, such as ["O", "B-PER", "I-PER"].')
        for name in COLUMN_OPTIONS:
            if not isinstance(getattr(self, name), Column | None):
                raise InputError(f"{name} must be one column's name, or its number counting from 1.")
