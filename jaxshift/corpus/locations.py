"""Resolves a corpus argument (a path, a glob, demo:NAME or corpus:NAME, or a list of those) to its files."""

import collections
import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from etils import epath

from jaxshift import option
from jaxshift.corpus import catalog
from jaxshift.errors import InputError, plural
from jaxshift.files import PathLike, to_path
from jaxshift.files.outputs import without_outputs

_NOT_DATA = re.compile(
    r"(readme|licen[cs]es?|copying|notice|citation|attribution|references)(\.(md|txt|rst|cff))?"
    r"|(tag_to_id|label|dataset_infos?|dataset_dict|state)\.json|(annotation|visual|tools|kb_shortcuts)\.conf"
    r"|cache-[0-9a-f]{16}.*\.arrow|thumbs\.db|desktop\.ini|__macosx",
    re.IGNORECASE,
)


class Several(str):
    """A corpus argument made of others, which may have commas of their own. It reads as they would be typed."""

    parts: tuple[str, ...]

    @classmethod
    def of(cls, arguments: Iterable[PathLike]) -> Self:
        parts = tuple(part for argument in arguments for part in split_argument(os.fspath(argument)))
        several = cls(",".join(parts))
        several.parts = parts
        return several


def split_argument(argument: str) -> Sequence[str]:
    """Returns the corpora that an argument lists. A comma that is part of a file's name separates nothing."""
    return argument.parts if isinstance(argument, Several) else option.split_names(argument)


def natural_order(path: epath.Path | str) -> list[str | int]:
    """Puts doc2 before doc10, since neighbours matter to the tests."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"([0-9]+)", str(path)))]


def is_data(name: str) -> bool:
    return not (name.startswith((".", "~$")) or _NOT_DATA.fullmatch(name))


def skipped_note(skipped: Sequence[str]) -> str:
    names = ", ".join(skipped[:3]) + (", …" if len(skipped) > 3 else "")
    return f"Skipped {plural(len(skipped), 'file')} as hidden or not data: {names}."


def _walk(path: epath.Path, skipped: list[str], above: frozenset[str] = frozenset()) -> Iterator[epath.Path]:
    if not path.is_dir():
        yield path
        return
    if (real := os.path.realpath(path)) in above:
        return  # A link back to a folder that is being read.
    for child in sorted(path.iterdir(), key=natural_order):
        if not is_data(child.name):
            skipped.append(child.name)
        else:
            yield from _walk(child, skipped, above | {real})


def _matches(argument: str) -> list[epath.Path]:
    path = to_path(argument)
    if path.exists():
        return [path]
    if not re.search(r"[*?\[]", argument):
        raise InputError(f"{argument}: no such file or folder. Give a path, a quoted glob, demo:NAME or corpus:NAME.")
    if "://" in argument:
        found = list(path.parent.glob(path.name))
    else:
        found = [epath.Path(match) for match in glob.glob(os.fspath(path), recursive=True)]
    if not found:
        raise InputError(f"{argument}: matches no file. Check the pattern, and the folder that it starts from.")
    return sorted(found, key=natural_order)


def find_files(argument: str, data_dir: PathLike | None, notes: list[str]) -> tuple[list[epath.Path], bool]:
    """Returns the files in reading order, and whether each one is a document rather than a split."""
    parts = split_argument(argument)
    if len(parts) == 1:
        return _files_of(parts[0], data_dir, notes)
    found = [_files_of(part, data_dir, notes) for part in parts]
    files = [file for own, _ in found for file in own]
    twice = [file for file, count in collections.Counter(map(os.path.realpath, files)).items() if count > 1]
    if twice:
        raise InputError(f"{argument}: names {os.path.basename(twice[0])} more than once. List each corpus once.")
    return files, all(are_documents for _, are_documents in found)


def _files_of(argument: str, data_dir: PathLike | None, notes: list[str]) -> tuple[list[epath.Path], bool]:
    if not argument:
        raise InputError("A corpus argument is empty. Give a path, a quoted glob, demo:NAME or corpus:NAME.")
    if argument.startswith("demo:"):
        notes.append("Invented text, model-labelled.")
        return [catalog.demo_path(argument.removeprefix("demo:"))], False
    in_catalog = argument.startswith("corpus:")
    skipped: list[str] = []
    try:
        roots = catalog.catalog_paths(argument.removeprefix("corpus:"), data_dir) if in_catalog else _matches(argument)
        files = list(dict.fromkeys(file for root in roots for file in _walk(root, skipped)))
    except (OSError, ImportError) as error:
        raise InputError(f"{argument}: cannot be listed ({error}). Check its rights; buckets need gcsfs.") from error
    if in_catalog:
        files = catalog.chosen_files(argument.removeprefix("corpus:"), files)
    else:
        files = without_outputs(argument, files, notes)
    if not in_catalog and any(file.name.endswith("gold_conll") for file in files):
        # OntoNotes has each document again without its words, and again with a parser's labels.
        twins = {file for file in files if file.name.endswith(("_skel", "auto_conll"))}
        skipped += sorted(file.name for file in twins)
        files = [file for file in files if file not in twins]
    if not files:
        raise InputError(f"{argument}: the folder holds no corpus files. Give a folder with text or column files.")
    if in_catalog and catalog.has_distant_labels(argument.removeprefix("corpus:")):
        notes.append("The train split's labels are distant (machine-made); score only against dev and test.")
    if skipped and not in_catalog:
        notes.append(skipped_note(skipped))
    return files, files != roots if in_catalog else len(files) > 1
