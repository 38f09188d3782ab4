"""Puts the catalog's openly licensed corpora into the data folder, from pinned commits."""

import csv
import dataclasses
import hashlib
import importlib.resources
import urllib.parse
from collections.abc import Sequence
from typing import Any

from etils import epath

from jaxshift.corpus import catalog
from jaxshift.corpus.locations import find_files
from jaxshift.corpus.publishers import PUBLISHERS
from jaxshift.errors import InputError, plural, suggest
from jaxshift.files import write_whole
from jaxshift.progress import progress_bar

GITHUB = "https://raw.githubusercontent.com"


@dataclasses.dataclass(frozen=True)
class FetchedCorpus:
    """A corpus of the catalog; `status` says in words whether it is here, or how to get it."""

    name: str
    folder: str
    licence: str
    credit: str
    present: bool
    num_downloaded: int
    status: str


@dataclasses.dataclass(frozen=True)
class FetchedModel:
    name: str
    folder: str
    revision: str
    licence: str


@dataclasses.dataclass(frozen=True)
class Fetched:
    """What `fetch` did."""

    corpora: tuple[FetchedCorpus, ...]
    models: tuple[FetchedModel, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"corpora": [*map(vars, self.corpora)], "models": [*map(vars, self.models)]}


def pinned_files(name: str) -> list[dict[str, str]]:
    """Returns the rows of downloads.tsv for one corpus."""
    lines = (importlib.resources.files("jaxshift.corpus") / "downloads.tsv").read_text("utf-8").splitlines()
    return [row for row in csv.DictReader(lines, delimiter="\t") if row["path"].startswith(f"{name}/")]


def _is_present(name: str, root: epath.Path) -> bool:
    if files := pinned_files(name):
        return all((root / file["path"]).exists() for file in files)
    try:
        return bool(find_files(f"corpus:{name}", root, []))
    except InputError:
        return False


def described(name: str, root: epath.Path, num_downloaded: int = 0) -> FetchedCorpus:
    present, publisher = _is_present(name, root), PUBLISHERS[name]
    done = f"downloaded, {plural(num_downloaded, 'file')}" if num_downloaded else "already here"
    status = done if present else f"not here. {catalog.how_to_get(name, root)}"
    return FetchedCorpus(name, str(root / name), publisher.licence, publisher.credit, present, num_downloaded, status)


def checked_names(names: Sequence[str], root: epath.Path) -> list[str]:
    """Returns the corpora meant, or raises, before anything is downloaded, about one that cannot be."""
    found = []
    for name in (name.removeprefix("corpus:").partition("/")[0] for name in names):
        if name == "all":
            found += [name for name, publisher in PUBLISHERS.items() if publisher.steps is None]
        elif name not in PUBLISHERS:
            raise InputError(f"--corpora names {name}, which is not in the catalog. {suggest(name, PUBLISHERS)}")
        elif PUBLISHERS[name].steps is not None and not _is_present(name, root):
            licence = f"{name} is not downloaded, because of its licence ({PUBLISHERS[name].licence})"
            raise InputError(f"{licence}. {catalog.how_to_get(name, root)}")
        else:
            found.append(name)
    return list(dict.fromkeys(found))


def _is_wanted(path: epath.Path, sha256: str, overwrite: bool) -> bool:
    try:
        if not path.exists():
            return True
        differs = hashlib.sha256(path.read_bytes()).hexdigest() != sha256
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror or error}). Move it away, or check its rights."
        ) from error
    if differs and not overwrite:
        raise InputError(f"{path}: differs from the publisher's file. Move it away, or pass --overwrite to replace it.")
    return differs


def fetch_corpus(name: str, root: epath.Path, *, mirror: str | None, overwrite: bool) -> FetchedCorpus:
    """Downloads the files that are missing. None is written until all have arrived, so no corpus is left in part."""
    from jaxshift.corpus.downloading import download

    if mirror is not None and not mirror.startswith(("http://", "https://")):
        raise InputError(f"--mirror={mirror} is not a web address. Give one that starts with https://.")
    wanted = [file for file in pinned_files(name) if _is_wanted(root / file["path"], file["sha256"], overwrite)]
    contents = {}
    with progress_bar(f"Downloading {name}", sum(int(file["bytes"]) for file in wanted)) as advance:
        for file in wanted:
            place = urllib.parse.quote(f"{file['repository']}/{file['commit']}/{file['upstream_path']}")
            url = f"{(mirror or GITHUB).rstrip('/')}/{place}"
            contents[file["path"]] = download(url, int(file["bytes"]), file["sha256"])
            advance(int(file["bytes"]))
    for path, content in contents.items():
        write_whole(root / path, [content], overwrite=True)
    return described(name, root, len(contents))
