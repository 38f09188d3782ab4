"""Tells the user what a format could not hold."""

from collections.abc import Collection

from jaxshift.corpus.corpus import Corpus

_FIELDS = {
    "spans": "entities",
    "document": "document marks",
    "offsets": "character offsets",
    "subwords": "subwords",
    "meta": "metadata",
}


def note_lost_fields(corpus: Corpus, notes: list[str], *, kept: Collection[str]) -> None:
    """Appends a note naming whatever the corpus has beyond its tokens and the `kept` fields."""
    lost = [
        name
        for field, name in _FIELDS.items()
        if field not in kept and any(getattr(sentence, field) for sentence in corpus)
    ]
    if any(span.score is not None for sentence in corpus for span in sentence.spans or ()):
        lost.append("scores")
    if lost:
        notes.append(f"Left out {', '.join(lost)}, which this format cannot hold; JSON lines keeps all.")
