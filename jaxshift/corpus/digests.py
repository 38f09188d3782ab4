"""Sets of sentences that hold no text: a tagger's record of what it was trained on, and an audit's exclusions."""

import hashlib
import unicodedata
from collections.abc import Iterable

_SIZE = 8


def digest(tokens: Iterable[str]) -> bytes:
    """Identifies a sentence, however it is cut into words."""
    text = unicodedata.normalize("NFD", "".join("".join(tokens).split()))
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=_SIZE).digest()


def to_bytes(digests: Iterable[bytes]) -> bytes:
    return b"".join(sorted(digests))


def from_bytes(data: bytes) -> frozenset[bytes]:
    return frozenset(data[start : start + _SIZE] for start in range(0, len(data), _SIZE))
