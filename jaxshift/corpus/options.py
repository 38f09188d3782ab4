"""What a user can say about how files are to be read."""

import dataclasses
from collections.abc import Sequence

from jaxshift.errors import InputError
from jaxshift.files import PathLike


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The reading flags; `jaxshift.read` describes them."""

    format: str | None = None
    language: str = "en"
    encoding: str | None = None
    token_column: int | None = None
    tag_column: int | None = None
    tag_names: Sequence[str] | None = None
    data_dir: PathLike | None = None

    def __post_init__(self) -> None:
        if isinstance(self.tag_names, str):
            raise InputError('tag_names must be a list in the order of the ids, such as ["O", "B-PER", "I-PER"].')
