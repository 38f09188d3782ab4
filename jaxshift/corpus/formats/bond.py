"""The JSON files of BOND (Liang et al., 2020): one array, with tags as ids into the tag_to_id.json beside it.

[{"str_words": ["Mara", "left"], "tags": [3, 0]}]
"""

import dataclasses
from collections.abc import Iterator

from jaxshift.corpus.containers.rows import Rows
from jaxshift.corpus.formats import token_rows
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence


def matches(rows: Rows, options: ReadOptions) -> bool:
    return "str_words" in rows.columns


def read(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. The files' other keys are ids in their authors' vocabularies, and are not read."""
    named = dataclasses.replace(
        options, token_column="str_words", tag_column="tags" if "tags" in rows.columns else None
    )
    return token_rows.read(rows, named, ignored=("words", "chars", "defs"))
