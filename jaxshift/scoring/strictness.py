"""Strict scoring, in which only a well-formed run of tags is an entity."""

import dataclasses
from collections.abc import Sequence

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.tags import parse_tag
from jaxshift.errors import plural

_CLOSERS = "ELSU"


def well_formed(predictions: Corpus, tags: Sequence[str] | None) -> tuple[Corpus, list[str], list[str]]:
    """Returns the predictions without their ill-formed entities, then warnings, then notes.

    An entity must open with B-, and in a scheme that marks ends (BIOES, BILOU), close too. The scheme is that of the
    tagger's `tags`, or else the one that the predictions show.
    """
    found = [span.prefixes for sentence in predictions for span in sentence.spans or () if span.prefixes]
    if not found:
        return (
            predictions,
            ["--strict has no effect, since the predictions are spans and not tags."] * any(predictions.entities or ()),
            [],
        )
    in_use = "".join(set(found) if tags is None else (parse_tag(tag, False)[0] for tag in tags))
    marks_ends = bool(set(in_use) & set(_CLOSERS))

    def is_whole(prefixes: str | None) -> bool:
        return prefixes is None or (prefixes[0] in "BSU" and (prefixes[1] in _CLOSERS or not marks_ends))

    kept = [
        dataclasses.replace(sentence, spans=tuple(span for span in sentence.spans or () if is_whole(span.prefixes)))
        for sentence in predictions
    ]
    num_dropped = sum(not is_whole(prefixes) for prefixes in found)
    remark = f"--strict left out {num_dropped:,} of {plural(len(found), 'predicted entity')} as ill-formed."
    strict = dataclasses.replace(predictions, sentences=kept)
    if 2 * num_dropped > len(found):
        return strict, [f"{remark} If the tags are IO or IOB1, score them without it."], []
    return strict, [], [remark]
