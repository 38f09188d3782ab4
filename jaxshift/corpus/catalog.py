"""The public corpora that go by name, and the bundled demo corpora."""

import importlib.resources
import os
from collections.abc import Sequence

import platformdirs
from etils import epath

from jaxshift.corpus.publishers import PUBLISHERS
from jaxshift.errors import CorpusUnavailableError, InputError, suggest
from jaxshift.files import PathLike, to_path

_SPLITS = ("train", "dev", "test")
_GENRES = ("interview", "news", "voyage", "whow")
_ONTONOTES_GENRES = ("bc", "bn", "mz", "nw", "tc", "wb")
_ONTONOTES_SPLITS = {"train": "train", "dev": "development", "test": "test"}
_DOMAINS = ("ai", "literature", "science")

# Each corpus's parts, as paths within its folder. The bare name pools them.
_PARTS: dict[str, dict[str, str]] = {
    "anem": {"train": "AnEM.train", "test": "AnEM.test"},
    "btc": {section: f"{section}.conll" for section in "abefgh"},
    "cerec": {"train": "train", "test": "test"},
    "conll2003": {split: f"{split}.txt" for split in _SPLITS},
    "crossner": {f"{domain}/{split}": f"{domain}/{split}.txt" for domain in _DOMAINS for split in _SPLITS},
    "gum": {"train": "gum-train.conll", "test": "gum-test.conll"},
    "i2b2": {
        "train": "deid_surrogate_train_all_version2.xml",
        "test": "deid_surrogate_test_all_groundtruth_version2.xml",
    },
    "ontonotes": {"all": ""},
    "re3d": {"train": "re3d-train.conll", "test": "re3d-test.conll"},
    "scierc": {split: f"{split}.json" for split in _SPLITS},
    "sec": {"train": "FIN5.txt", "test": "FIN3.txt"},
    "twitter": {split: f"{split}.json" for split in _SPLITS},
    "webpage": {split: f"{split}.json" for split in _SPLITS},
    "wikigold": {"all": "wikigold.conll.txt"},
    "wnut17": {"train": "wnut17train.conll", "dev": "emerging.dev.conll", "test": "emerging.test.annotated"},
}
# Other ways to cut the same sentences, which pooling must not count twice.
_VIEWS: dict[str, dict[str, list[str]]] = {
    "gum": {genre: [f"data-by-corpustype/{genre}"] for genre in _GENRES} | {"genres": ["data-by-corpustype"]},
    "crossner": {domain: [f"{domain}/{split}.txt" for split in _SPLITS] for domain in _DOMAINS},
    # The release's folders vary above the splits, so `chosen_files` picks these out.
    "ontonotes": {part: [""] for part in (*_ONTONOTES_GENRES, *_ONTONOTES_SPLITS)}
    | {f"{genre}/{split}": [""] for genre in _ONTONOTES_GENRES for split in _ONTONOTES_SPLITS},
}


def data_folder(data_dir: PathLike | None) -> epath.Path:
    return to_path(data_dir or os.environ.get("JAXSHIFT_DATA") or platformdirs.user_data_dir("jaxshift"))


def how_to_get(corpus: str, root: epath.Path) -> str:
    """Returns what to do about a corpus that is not in the data folder."""
    if (steps := PUBLISHERS[corpus].steps) is None:
        return f"Run `jaxshift fetch --corpora={corpus}`."
    return steps.format(folder=root / corpus)


def catalog_paths(name: str, data_dir: PathLike | None) -> list[epath.Path]:
    """Returns the files and folders of `NAME` or `NAME/PART`."""
    corpus, _, part = name.partition("/")
    if corpus not in _PARTS:
        raise InputError(f"corpus:{name} is not in the catalog. {suggest(corpus, _PARTS)}")
    parts = {key: [path] for key, path in _PARTS[corpus].items()} | _VIEWS.get(corpus, {})
    if part and part not in parts:
        raise InputError(f"corpus:{corpus} has no part {part!r}. {suggest(part, parts)}")
    root = data_folder(data_dir)
    paths = [root / corpus / path for path in (parts[part] if part else _PARTS[corpus].values())]
    for path in paths:
        if not path.exists():
            raise CorpusUnavailableError(
                f"{path}: not found, and corpus:{name} needs it. {how_to_get(corpus, root)} "
                "If it is elsewhere, pass --data_dir or set JAXSHIFT_DATA."
            )
    return paths


def has_part(name: str) -> bool:
    corpus, _, part = name.partition("/")
    return part in _PARTS.get(corpus, {}) | _VIEWS.get(corpus, {})


def chosen_files(name: str, files: Sequence[epath.Path]) -> list[epath.Path]:
    """Returns those of the files below `catalog_paths` that belong to `NAME/PART`."""
    corpus, *wanted = name.split("/")
    if corpus != "ontonotes":
        return list(files)
    genres = [part for part in wanted if part in _ONTONOTES_GENRES] or _ONTONOTES_GENRES
    splits = [_ONTONOTES_SPLITS[part] for part in wanted if part in _ONTONOTES_SPLITS] or _ONTONOTES_SPLITS.values()
    folders = [f"/{split}/data/english/annotations/{genre}/" for split in splits for genre in genres]
    found = [file for file in files if file.name.endswith("gold_conll") and any(f in file.as_posix() for f in folders)]
    # The shared task's release has some documents in two versions, of which the later comes last.
    return list({file.as_posix().rpartition("/annotations/")[2].rpartition(".")[0]: file for file in found}.values())


def has_distant_labels(name: str) -> bool:
    return name.removesuffix("/train") in ("twitter", "webpage")


def demo_path(name: str) -> epath.Path:
    """Returns the file of a bundled corpus."""
    folder = epath.Path(str(importlib.resources.files("jaxshift.corpus") / "demo"))
    paths = {path.stem: path for path in sorted(folder.glob("*.conll"))}
    if name not in paths:
        raise InputError(f"demo:{name} is not a demo corpus. {suggest(name, paths)}")
    return paths[name]
