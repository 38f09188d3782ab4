"""Keeps out of an audit the sentences of earlier rounds, and those that a tagger was trained on."""

import dataclasses
import logging
from collections.abc import Collection, Iterable, Mapping

from jaxshift.advice.audit_plan import Plan
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.digests import digest
from jaxshift.corpus.sampling import Part, Sample
from jaxshift.errors import InputError, plural
from jaxshift.models.predictor import Predictor

_FEWEST_LEFT = 2
_ASKED = "--exclude has"
_logger = logging.getLogger(__name__)


def exclusions(earlier: Iterable[Plan | Corpus], predictors: Iterable[Predictor]) -> dict[str, Collection[bytes]]:
    """Returns the digests of the sentences to leave out, under what completes "sentences that ..."."""
    rows = (row for own in earlier for row in (own.items if isinstance(own, Plan) else own))
    found: dict[str, Collection[bytes]] = {_ASKED: {digest(row.tokens) for row in rows}}
    return found | {f"{own.name} was trained on": own.training.sentences for own in predictors if own.training}


def without(sample: Sample, excluded: Mapping[str, Collection[bytes]]) -> Sample:
    """Returns the rest of a sample, which then stands for the rest of the target."""
    [(group, part)] = sample.parts.items()
    digests = [digest(sentence.tokens) for sentence in part.corpus]
    kept, causes = list(range(len(digests))), []
    for reason, others in excluded.items():
        before, kept = len(kept), [index for index in kept if digests[index] not in others]
        causes += [f"{plural(before - len(kept), 'sentence')} that {reason}"] * (len(kept) < before)
    if not causes:
        return sample
    if len(kept) < _FEWEST_LEFT:
        fix = "Give new text" if len(digests) == part.population else "Give new text, or raise --max_sentences"
        finding = f"{sample.name or 'The target'}: is used up by {', and '.join(causes)}."
        if excluded.get(_ASKED):
            raise InputError(f"{finding} {fix}.")
        _logger.warning("%s They stay in, so the scores will be too high. %s.", finding, fix)
        return sample
    rest = Part(part.corpus.select(kept), round(part.population * len(kept) / len(digests)))
    note = f"Left out {', and '.join(causes)}. The scores will be for the rest of the target."
    return dataclasses.replace(sample, parts={group: rest}, notes=(*sample.notes, note))
