"""What a user can say about how files are to be read."""

import dataclasses

from jaxshift.files import PathLike


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The reading flags; `jaxshift.read` describes them."""

    format: str | None = None
    language: str = "en"
    encoding: str | None = None
    token_column: int | None = None
    tag_column: int | None = None
    data_dir: PathLike | None = None
