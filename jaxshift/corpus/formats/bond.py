"""The JSON files of BOND (Liang et al., 2020): one array, with tags as ids into the tag_to_id.json beside it.

[{"str_words": ["Mara", "left"], "tags": [3, 0]}]
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence, shared_word
from jaxshift.corpus.tags import are_bare, spans_from_tags
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import quote

TAG_FILE = "tag_to_id.json"
_OPENING = re.compile(r'\s*\[\s*\{[^{}]*"str_words"\s*:')


def matches(file: TextFile) -> bool:
    return bool(_OPENING.match("".join(line[:100_000] for line in file.head)))


def _parsed(file: TextFile) -> Any:
    try:
        return json.loads("\n".join(file.lines()))
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON ({error.msg} at column {error.colno}). Copy or download it again."
        raise file.error(cause, error.lineno) from None
    except RecursionError:
        raise file.error("is nested too deeply to be a corpus. Check that it is the right file.") from None


def _tag_names(file: TextFile, options: ReadOptions) -> dict[int, str]:
    if options.tag_names:
        return dict(enumerate(options.tag_names))
    if not (path := file.path.parent / TAG_FILE).exists():
        raise file.error(f"has tags as ids, and no {TAG_FILE} beside it. List them in order: --tag_names=O,B-PER,...")
    ids = _parsed(table := TextFile(path))
    if not isinstance(ids, dict) or len({n for n in ids.values() if type(n) is int}) != len(ids):
        raise table.error('does not give each tag an id of its own. Write it like {"O": 0, "B-PER": 1}.')
    return {number: name for name, number in ids.items()}


def _words(row: Any, file: TextFile, number: int) -> tuple[str, ...]:
    words = row.get("str_words") if isinstance(row, dict) else None
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise file.error(f'sentence {number} has no list of strings under "str_words". Give it its words.')
    try:
        "".join(words).encode()
    except UnicodeEncodeError:
        raise file.error(f"sentence {number} holds half of a surrogate pair, such as a cut emoji. Remove it.") from None
    return tuple(map(shared_word, words))


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. The files' other keys are ids in their authors' vocabularies, and are not read."""
    if not isinstance(rows := _parsed(file), list):
        raise file.error('is not a JSON array. Write it like [{"str_words": ["Mara"], "tags": [1]}].')
    has_tags = any(isinstance(row, dict) and row.get("tags") for row in rows)
    names = _tag_names(file, options) if has_tags else {}
    bare = bool(are_bare(names.values()))
    for number, row in enumerate(rows, 1):
        if not (words := _words(row, file, number)):
            file.note("Skipped sentences without words.")
        elif (ids := row.get("tags")) is None:
            yield Sentence(words)
        elif not isinstance(ids, list) or len(ids) != len(words):
            raise file.error(f'sentence {number} has {len(words)} words, and not as many "tags". Give one a word.')
        elif unknown := [tag for tag in ids if type(tag) is not int or tag not in names]:
            raise file.error(f"sentence {number} has the tag {quote(unknown[0])}, which has no name. Pass --tag_names.")
        else:
            yield Sentence(words, spans_from_tags([names[tag] for tag in ids], bare=bare))
