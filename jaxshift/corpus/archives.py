"""Reads a zip archive, such as doccano's export, like a folder and without unpacking it."""

import contextlib
import itertools
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from jaxshift.corpus import limits, locations
from jaxshift.corpus.containers import json_values, roles
from jaxshift.corpus.containers.rows import Row, listed
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.text_file import TextFile

# Workbooks and other office documents are zip archives too.
_DOCUMENT_PARTS = ("[Content_Types].xml", "mimetype", "xl/")
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeDecodeError)
# Where doccano up to 1.6 puts the texts that nobody has labelled.
_UNLABELLED = "unknown.jsonl"


@contextlib.contextmanager
def _opened(file: TextFile) -> Iterator[zipfile.ZipFile]:
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            yield archive
    except _DAMAGE as error:
        raise file.error(
            f"is a damaged workbook or zip archive ({type(error).__name__}). Download it again."
        ) from error


class Member(TextFile):
    """A file in an archive, whose path goes on from the archive's."""

    def __init__(self, archive: TextFile, names: frozenset[str], name: str) -> None:
        super().__init__(archive.path / name.lstrip("/"), archive.encoding)
        self._archive, self._names, self._name = archive, names, name

    def beside(self, name: str) -> "Member | None":
        name = self._name.removesuffix(self.path.name) + name
        return Member(self._archive, self._names, name) if name in self._names else None

    @contextlib.contextmanager
    def _open_raw(self) -> Iterator[IO[bytes]]:  # type: ignore[override]
        with _opened(self._archive) as archive:
            try:
                stream = archive.open(self._name)
            except RuntimeError:
                raise self.error("has a password, or an unusual compression. Unpack the archive first.") from None
            with stream:
                yield stream


def matches(file: TextFile) -> bool:
    if not file.magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return False
    with _opened(file) as archive:
        return not any(name.startswith(_DOCUMENT_PARTS) for name in archive.namelist())


def members(file: TextFile, origin: Origin) -> list[TextFile]:
    """Returns the files to read, in natural order, and notes the others."""
    if isinstance(file, Member):
        raise file.error("is an archive within an archive. Unpack the outer one.")
    with _opened(file) as archive:
        entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
    if limits.expands_too_far(sum(entry.compress_size for entry in entries), sum(entry.file_size for entry in entries)):
        raise file.error(limits.TOO_COMPRESSED)
    names = frozenset(entry.filename for entry in entries)
    kept = sorted((name for name in names if all(map(locations.is_data, name.split("/")))), key=locations.natural_order)
    if skipped := sorted(names - set(kept)):
        origin.note(locations.skipped_note(skipped))
    if len(kept) > 1 and all(name.endswith(".jsonl") and "/" not in name for name in kept):
        kept = _one_annotator(file, names, kept, origin)
    return [Member(file, names, name) for name in kept]


def _has_entities(row: Row) -> bool:
    return any(row[key] for key in roles.among(row, roles.SPANS))


def _one_annotator(file: TextFile, names: frozenset[str], kept: list[str], origin: Origin) -> list[str]:
    """doccano gives each member of a project a file, with every text in it, whether they labelled it or not."""
    texts, labelled = {}, []
    for name in kept:
        rows = json_values.rows(Member(file, names, name))
        texts[name] = {str((row["id"], row.get("text", row.get("data")))) for row in rows.head if "id" in row}
        labelled += [name] if any(map(_has_entities, rows)) else []
    pairs = itertools.combinations(texts.values(), 2)
    are_alike = any(2 * len(first & second) > min(len(first), len(second)) > 0 for first, second in pairs)
    if are_alike and len(labelled) > 1:
        raise file.error(
            f"has the same texts labelled by several annotators: {listed(labelled)}. Unpack it, and give one's file."
        )
    chosen = (labelled or kept[:1]) if are_alike else [name for name in kept if name != _UNLABELLED or name in labelled]
    if others := [name for name in kept if name not in chosen]:
        origin.note(f"Skipped {listed(others)}, in which nothing is labelled.")
    return chosen
