"""What a run is made of, so that only the same run resumes in its workdir."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jaxshift.corpus.corpus import Corpus

VERSION = 1


def short_name(name: str) -> str:
    """Returns a path's last part: a model's card gets published, and the folders above are nobody's business."""
    is_hub_name = re.fullmatch(r"\w[\w.\-]*/[\w.\-]+", name) and not os.path.exists(name)
    return name if is_hub_name or name.startswith("corpus:") else os.path.basename(name.rstrip("/"))


def without_folders(message: str, paths: Iterable[str]) -> str:
    for path in sorted(filter(None, paths), key=len, reverse=True):
        message = message.replace(path, short_name(path))
    return message


def describe(corpus: Corpus) -> dict[str, Any]:
    """Returns a corpus's name and size, and a digest of what training reads of it, whatever its file or format."""
    digest = hashlib.sha256()
    for sentence in corpus:
        spans = (
            None if sentence.spans is None else [(span.start, span.end, span.label) for span in sorted(sentence.spans)]
        )
        digest.update(json.dumps([sentence.tokens, spans, sentence.subwords], default=int).encode())
    sizes = {"num_sentences": len(corpus), "num_tokens": corpus.num_tokens}
    return {"name": short_name(corpus.name), **sizes, "sha256": digest.hexdigest()}


def _flag(name: str) -> str:
    return name if "." in name else f"--{name}"


def _shown(data: Mapping[str, Any] | None) -> str:
    if data is None:
        return "not given"
    size = f"{data['num_sentences']:,} sentences, " if "num_sentences" in data else ""
    return f"{data['name']} ({size}SHA-256 {data['sha256'][:8]})".lstrip()


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any], defaults: Mapping[str, Any]) -> Iterator[str]:
    """Yields a phrase for each difference. A setting that an older release lacked counts as having its default."""
    for role in stored["inputs"] | wanted["inputs"]:
        old, new = stored["inputs"].get(role), wanted["inputs"].get(role)
        if (old and old["sha256"]) != (new and new["sha256"]):
            yield f"{_flag(role)} was {_shown(old)} and is now {_shown(new)}"
    for name in stored["settings"] | wanted["settings"]:
        if "." in name and not (name in stored["settings"] and name in wanted["settings"]):
            continue  # A method's option; if the methods differ, `adapt` says so.
        old, new = (side["settings"].get(name, defaults.get(name)) for side in (stored, wanted))
        if old != new:
            old, new = ("not given" if value in (None, {}, []) else json.dumps(value) for value in (old, new))
            yield f"{_flag(name)} was {old} and is now {new}"
