"""CoNLL-U and CoNLL-U Plus, with entity tags in MISC or in a column of their own.

# newdoc
1	Mara	_	PROPN	_	_	2	nsubj	_	NER=B-PER
2	left	_	VERB	_	_	0	root	_	SpaceAfter=No
"""

import collections
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from jaxshift.corpus.containers import roles
from jaxshift.corpus.containers.rows import find_column, listed
from jaxshift.corpus.offsets import distinct_spans
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import locating_errors
from jaxshift.corpus.sentence import Sentence, Span, shared_word
from jaxshift.corpus.tags import BLANKS, TagReader, is_tag
from jaxshift.corpus.text_file import TextFile, once_per_file
from jaxshift.errors import InputError, plural, quote

_STANDARD = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.+)")
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\b")
_ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")
_MAX_WORDS_A_TOKEN = 100
_USUAL_KEYS = ("ner", "ne", "name", "ner_tag", "named_entity")
# PARSEME's way, which RONEC uses for entities: 1:PER on the first word, then 1.
_NUMBERED = re.compile(r"[0-9]+(:[^;]+)?(;[0-9]+(:[^;]+)?)*")


def _cells(line: str, width: int) -> list[str]:
    cells = [cell.strip(" ") for cell in line.rstrip().split("\t")]
    return loose if len(cells) != width and len(loose := line.split()) == width else cells


def _has_head(cells: list[str]) -> bool:
    return cells[6].isdecimal() and (cells[8] == "_" or ":" in cells[8])


@once_per_file
def _column_names(file: TextFile) -> list[str] | None:
    if declared := next(filter(None, map(_DECLARATION.match, file.head[:10])), None):
        names = [name.upper() if name.upper() in _STANDARD else name for name in declared[1].split()]
        words = [] if "FORM" in names else roles.among(names, (*roles.WORD, "text"))[:1]
        return ["FORM" if name in words else name for name in names]
    rows = [_cells(line, len(_STANDARD)) for line in file.head[:200] if line.strip() and not line.startswith("#")]
    wide = [cells for cells in rows if len(cells) >= len(_STANDARD) and _ID.fullmatch(cells[0])]
    widths = collections.Counter(len(cells) for cells in wide if cells[6] == cells[8] == "_" or _has_head(cells))
    if 2 * widths.total() <= len(rows):
        return None
    return [*_STANDARD, *map(str, range(11, widths.most_common(1)[0][0] + 1))]


def matches(file: TextFile, options: ReadOptions) -> bool:
    return _column_names(file) is not None


def _attributes(misc: str) -> dict[str, str]:
    """Returns MISC's values by their keys. A tag without a key gets the key MISC."""
    parts = (part.partition("=") for part in misc.split("|"))
    return {
        (key if separator else "MISC"): (value if separator else key)
        for key, separator, value in parts
        if separator or is_tag(key)
    }


def _layers(file: TextFile, columns: list[str]) -> dict[str, list[str]]:
    """Returns a sample of each column and each key of MISC. A key may first occur far down, so all lines are seen."""
    layers: dict[str, list[str]] = {name: [] for name in columns if name not in ("ID", "FORM", "LEMMA", "MISC")}
    seen: set[str] = set()
    for number, line in enumerate(file.lines()):
        if line[:1] == "#" or (number >= len(file.head) and columns[-1] == "MISC" and line[line.rfind("\t") :] in seen):
            continue
        if len(seen) < len(file.head):
            seen.add(line[line.rfind("\t") :])
        if len(cells := _cells(line, len(columns))) == len(columns):
            row = dict(zip(columns, cells, strict=True))
            found = _attributes(row.pop("MISC", ""))
            for name, value in (found | {name: row[name] for name in row if name in layers}).items():
                if value not in BLANKS and len(values := layers.setdefault(name, [])) < len(file.head):
                    values.append(value)
    return layers


def _is_numbered(values: Sequence[str]) -> bool:
    return all(map(_NUMBERED.fullmatch, values)) and any(":" in value for value in values)


def _holds_entities(name: str, values: Sequence[str], is_column: bool) -> bool:
    if _is_numbered(values):
        return is_column and name not in _STANDARD and "MWE" not in name
    is_named = name.lower().rpartition(":")[2] in _USUAL_KEYS and all(value[:1].isalpha() for value in values)
    is_bare = name not in _STANDARD and is_column
    return is_named or (bool(roles.tag_columns([(), values, ()])) and (is_bare or roles.mostly_tags(values)))


def _tag_layer(file: TextFile, options: ReadOptions, columns: list[str], layers: dict[str, list[str]]) -> str | None:
    if options.tag_column is not None:
        file.used.add("tag_column")
        name = find_column(options.tag_column, list(dict.fromkeys([*columns, *layers])), "tag_column")
        if name != "MISC" or name in layers:
            return name
    found = [name for name, values in layers.items() if values and _holds_entities(name, values, name in columns)]
    if len(found) > 1:
        raise InputError(f"{listed(found)} all look like entity tags. Name the right one with --tag_column.")
    if not found and (others := [name for name in layers if name not in _STANDARD and name != "SpaceAfter"]):
        file.note(f"Found no entity tags in {listed(others)}; --tag_column names a column or a key of MISC.")
    return found[0] if found else None


def _numbered_spans(values: Sequence[str], file: TextFile) -> tuple[Span, ...]:
    spans: dict[str, Span] = {}
    for index, value in enumerate(values):
        for number, _, label in (part.partition(":") for part in value.split(";") if part not in BLANKS):
            if not label and number not in spans:
                raise InputError(f"{quote(value)} goes on with an entity that has not begun. Write 1:TYPE, then 1.")
            first = spans.setdefault(number, Span(index, index, label))
            file.count("Took the words in {} within an entity as part of it.", "gap", first.end < index)
            spans[number] = Span(first.start, index + 1, first.label)
    return distinct_spans(spans.values(), file)


def _blocks(file: TextFile, width: int) -> Iterator[tuple[list[list[str]], int, bool]]:
    """Yields each sentence's rows, its first line, and whether it starts a document."""
    starts_document = False
    for is_filled, group in itertools.groupby(enumerate(file.lines(), 1), lambda item: bool(item[1].strip())):
        rows, first = [], 0
        for number, line in group if is_filled else ():
            if line.lstrip().startswith("#"):
                starts_document |= bool(_NEW_DOCUMENT.match(line))
            elif len(cells := _cells(line, width)) == width:
                rows.append(cells)
                first = first or number
            else:
                expected = f"expected {plural(width, 'column')} but found {len(cells)} in {quote(line)}"
                raise file.error(f"{expected}. Separate them with tabs, and write _ for an empty one.", number)
        if rows:
            yield rows, first, starts_document
            starts_document = False


def _spread(tag: str, num_words: int) -> list[str]:
    """Returns the tags of a token's words, given the token's."""
    if tag[1:2] != "-" or not 2 <= num_words <= _MAX_WORDS_A_TOKEN:
        return []
    first, last = "B" if tag[0] in "BSU" else "I", "E" if tag[0] in "ELSU" else "I"
    return [prefix + tag[1:] for prefix in (first, *"I" * (num_words - 2), last)]


def _words(
    rows: list[list[str]], columns: list[str], tag_of: Callable[[list[str]], str], file: TextFile
) -> Iterator[tuple[str, str]]:
    """Yields each word and its tag. A token such as `du` is replaced by its words, which inherit its tag."""
    form, at = columns.index("FORM"), columns.index("ID") if "ID" in columns else None
    inherited: list[str] = []
    for cells in rows:
        number, tag = "1" if at is None else cells[at], tag_of(cells)
        if not _ID.fullmatch(number):
            raise InputError(f"{quote(number)} is not a word's number. Write 1, or 1-2 for a token of several words.")
        if "." in number:
            file.count("Left out {}, which the text does not have.", "empty node")
        elif "-" in number:
            file.count("Read {} as the words that the file gives.", "multiword token")
            first, last = map(int, number.split("-"))
            inherited = _spread(tag, last - first + 1)
        else:
            fallback = inherited.pop(0) if inherited else tag
            yield shared_word(cells[form]), fallback if tag in BLANKS else tag


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences, as their syntactic words. A word without a tag is outside every entity."""
    columns = _column_names(file) or list(_STANDARD)
    line = None
    with locating_errors(lambda message: file.error(message, line)):
        if "FORM" not in columns:
            raise InputError("its global.columns line lacks FORM. Name the column of words so.")
        layers = _layers(file, columns)
        layer = _tag_layer(file, options, columns, layers)
        is_column = layer in columns and layer != "MISC"
        at = columns.index(layer or "" if is_column else "MISC") if layer else 0

        def tag_of(cells: list[str]) -> str:
            return "_" if layer is None else cells[at] if is_column else _attributes(cells[at]).get(layer, "_")

        sample = layers.get(layer or "", [])
        is_numbered, tags, num_documents = _is_numbered(sample), TagReader(sample, file, options), 0
        for rows, line, starts_document in _blocks(file, len(columns)):
            num_documents += starts_document
            if not (pairs := list(_words(rows, columns, tag_of, file))):
                continue
            words, values = zip(*pairs, strict=True)
            spans = None
            if layer and is_numbered:
                spans = _numbered_spans(values, file)
            elif layer:
                spans = tags.spans("O" if value in BLANKS else value for value in values)
            yield Sentence(words, spans, str(num_documents) if num_documents else None, file=file.name, line=line)
