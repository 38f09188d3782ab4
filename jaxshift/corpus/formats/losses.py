"""Tells the user what a format could not hold."""

from collections.abc import Collection, Iterable, Iterator

from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import plural

_FIELDS = {
    "spans": "entities",
    "document": "document marks",
    "offsets": "character offsets",
    "subwords": "subwords",
    "meta": "metadata",
}


def noting_lost_fields(sentences: Iterable[Sentence], notes: list[str], *, kept: Collection[str]) -> Iterator[Sentence]:
    """Yields the sentences, then appends a note naming whatever they had beyond tokens and the `kept` fields."""
    found, has_scores = set(), False
    watched = [field for field in _FIELDS if field not in kept]
    for sentence in sentences:
        found.update([field for field in watched if getattr(sentence, field)])
        has_scores = has_scores or any(span.score is not None for span in sentence.spans or ())
        yield sentence
    if lost := [_FIELDS[field] for field in watched if field in found] + ["scores"] * (
        has_scores and "scores" not in kept
    ):
        notes.append(f"Left out {', '.join(lost)}, which this format cannot hold; JSON lines keeps all.")


def overlap_note(num_left_out: int) -> list[str]:
    """Returns the note of a format with one tag a token, if it needs one."""
    note = f"Left out {plural(num_left_out, 'entity')} overlapping a longer one; JSON lines keeps all."
    return [note] if num_left_out else []
