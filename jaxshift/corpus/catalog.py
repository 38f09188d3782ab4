"""The public corpora that go by name, and the bundled demo corpora."""

import importlib.resources
import os

from etils import epath

from jaxshift.errors import InputError, suggest
from jaxshift.files import PathLike, to_path

_SPLITS = ("train", "dev", "test")
_GENRES = ("interview", "news", "voyage", "whow")
_DOMAINS = ("ai", "literature", "science")

# Each corpus's parts, as paths within its folder. The bare name pools them.
_PARTS: dict[str, dict[str, str]] = {
    "anem": {"train": "AnEM.train", "test": "AnEM.test"},
    "btc": {section: f"{section}.conll" for section in "abefgh"},
    "cerec": {"train": "train", "test": "test"},
    "conll2003": {split: f"{split}.txt" for split in _SPLITS},
    "crossner": {f"{domain}/{split}": f"{domain}/{split}.txt" for domain in _DOMAINS for split in _SPLITS},
    "gum": {"train": "gum-train.conll", "test": "gum-test.conll"},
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
}


def catalog_paths(name: str, data_dir: PathLike | None) -> list[epath.Path]:
    """Returns the files and folders of `NAME` or `NAME/PART`."""
    corpus, _, part = name.partition("/")
    if corpus not in _PARTS:
        raise InputError(f"corpus:{name} is not in the catalog. {suggest(corpus, _PARTS)}")
    parts = {key: [path] for key, path in _PARTS[corpus].items()} | _VIEWS.get(corpus, {})
    if part and part not in parts:
        raise InputError(f"corpus:{corpus} has no part {part!r}. {suggest(part, parts)}")
    root = data_dir or os.environ.get("JAXSHIFT_DATA")
    if not root:
        raise InputError(f"corpus:{name} needs the folder that holds {corpus}/. Pass --data_dir or set JAXSHIFT_DATA.")
    paths = [to_path(root) / corpus / path for path in (parts[part] if part else _PARTS[corpus].values())]
    for path in paths:
        if not path.exists():
            raise InputError(
                f"{path}: not found, and corpus:{name} needs it. Put the publisher's file there "
                "(docs/corpora.md lists the sources), or point --data_dir elsewhere."
            )
    return paths


def has_distant_labels(name: str) -> bool:
    return name.removesuffix("/train") in ("twitter", "webpage")


def demo_path(name: str) -> epath.Path:
    """Returns the file of a bundled corpus."""
    folder = epath.Path(str(importlib.resources.files("jaxshift.corpus") / "demo"))
    paths = {path.stem: path for path in sorted(folder.glob("*.conll"))}
    if name not in paths:
        raise InputError(f"demo:{name} is not a demo corpus. {suggest(name, paths)}")
    return paths[name]
