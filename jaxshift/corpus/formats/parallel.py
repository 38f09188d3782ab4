"""Words in one file and their tags in another, line for line: a sentence a line, or a token a line.

sentences.txt    Mara Quill left
tags.txt         B-PER I-PER O
"""

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence

from jaxshift.corpus.containers import roles
from jaxshift.corpus.formats.conll_layout import DOCUMENT_MARKER
from jaxshift.corpus.formats.token_rows import names_beside
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import locating_errors
from jaxshift.corpus.sentence import Sentence, shared_word
from jaxshift.corpus.tags import OUTSIDE, TagReader, are_ids, is_tag
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, plural

_TAGS_NAME = re.compile(r"tag|label|slot|t(ar)?ge?t|(\b|_)(ner|bio|iob2?|out|y)(\b|_)", re.IGNORECASE)
# Among many files, only those whose name hints at tags are opened twice. Any other is refused when its turn comes.
_FEW_FILES = 20
_MAX_LINES, _MIN_TAGS = 200, 4


def holds_tags(lines: Sequence[str]) -> bool:
    """Returns whether the first lines have nothing but tags."""
    items = [item for line in lines[:_MAX_LINES] for item in line[:2000].split()]
    if len(items) < _MIN_TAGS or OUTSIDE.isdisjoint(items):
        return len(items) >= _MIN_TAGS and all(map(is_tag, items))
    # In columns of words and tags, at most every second item is O.
    is_mostly_outside = sum(item in OUTSIDE for item in items) > 0.55 * len(items)
    is_bare = is_mostly_outside and any(line.startswith("O ") or line == "O" for line in lines[:_MAX_LINES])
    return sum(map(is_tag, items)) >= 0.9 * len(items) or (is_bare and bool(roles.tag_columns([(), items])))


def _first_lines(file: TextFile) -> list[str]:
    try:
        return file.start.splitlines()[:_MAX_LINES]
    except InputError:  # It may be a workbook, and if not, gets its message in its turn.
        return []


def _words_for(tags: TextFile, files: Sequence[TextFile]) -> TextFile | None:
    """Returns the file whose lines are as long as those of the tags, trying the most alike in name first."""
    lengths = [len(line.split()) for line in _first_lines(tags)]
    near = [file for file in files if file.path.name == tags.path.name or file.path.stem == tags.path.stem]
    place = files.index(tags)
    near += files[max(place - _FEW_FILES, 0) : place + _FEW_FILES]
    for file in sorted(near, key=lambda file: -difflib.SequenceMatcher(None, file.name, tags.name).ratio()):
        if file is not tags and file.tags is None and not holds_tags(lines := _first_lines(file)):
            same = [len(line.split()) == length for line, length in zip(lines, lengths, strict=False) if length]
            if 2 * sum(same) > len(same) and not are_ids(" ".join(lines).split()):
                return file
    return None


def paired(files: list[TextFile], options: ReadOptions) -> list[TextFile]:
    """Returns the files without those of tags, each of which goes to the file of its words."""
    if len(files) < 2 or options.format not in (None, "parallel"):
        return files
    taken = set()
    for file in files:
        is_named = bool(_TAGS_NAME.search("/".join(file.path.parts[-2:])))
        lines = _first_lines(file) if is_named or len(files) <= _FEW_FILES else []
        is_tags = holds_tags(lines) or (is_named and are_ids(" ".join(lines[:5]).split()) and " " in "".join(lines))
        if is_tags and (words := _words_for(file, files)):
            words.tags = file
            taken.add(file)
    return [file for file in files if file not in taken]


def matches(file: TextFile, options: ReadOptions) -> bool:
    return file.tags is not None


def _lines(words: TextFile, tags: TextFile) -> Iterator[tuple[int, list[str], list[str]]]:
    for number, lines in enumerate(itertools.zip_longest(words.lines(), tags.lines(), fillvalue=""), 1):
        tokens, values = (line.split() for line in lines)
        if len(tokens) != len(values):
            cause = f"has {plural(len(values), 'tag')} for the {plural(len(tokens), 'word')} on that line"
            raise tags.error(f"{cause} of {words.path.name}. Give one tag a word.", number)
        yield number, tokens, values


def _gathered(lines: Iterator[tuple[int, list[str], list[str]]]) -> Iterator[tuple[int, list[str], list[str]]]:
    """Joins the lines of each sentence, where each holds one token."""
    for _, run in itertools.groupby(lines, lambda line: bool(line[1])):
        numbers, tokens, values = zip(*run, strict=True)
        yield numbers[0], list(itertools.chain(*tokens)), list(itertools.chain(*values))


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    if (tags := file.tags) is None:
        raise file.error("has no file of tags beside it. Give a folder or a glob that has both.")
    file.note("Took the words and their tags from parallel files.")
    sample = [value for line in tags.head for value in line.split()]
    reader = TagReader(sample, file, options, names_beside(tags, None) if are_ids(sample) else None)
    is_by_token = all(len(line.split()) < 2 for line in tags.head)
    number = num_documents = 0
    with locating_errors(lambda message: tags.error(message, number)):
        for number, tokens, values in _gathered(_lines(file, tags)) if is_by_token else _lines(file, tags):
            if len(tokens) == 1 and DOCUMENT_MARKER.match(tokens[0]):
                num_documents += 1
            elif tokens:
                words, document = tuple(map(shared_word, tokens)), str(num_documents) if num_documents else None
                yield Sentence(words, reader.spans(values), document, file=file.name, line=number)
