"""Why an estimate may be worse than its interval says."""

import re
from collections.abc import Iterator, Sequence

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import plural
from jaxshift.models.training_record import TrainingRecord
from jaxshift.shift.language import foreign_language
from jaxshift.training import manifest

_TOO_GOOD = 0.98
_FEW_SOURCE_ENTITIES, _FEW_SOURCE_ERRORS, FEW_TARGET_ENTITIES = 100, 10, 50
_FEW_SCORES = 10
_TRAINING_NAME = re.compile(r"(?<![a-z])train(ing)?(?![a-z])", re.IGNORECASE)


def training_data(source: Corpus, source_f1: float, record: TrainingRecord | None) -> str | None:
    """Returns a warning if the source seems to be what the tagger learnt from."""
    trained_on, given = record.data.get("source", {}) if record else {}, manifest.describe(source)
    if given["sha256"] == trained_on.get("sha256"):
        sign = "is the tagger's training data"
    elif source_f1 >= _TOO_GOOD:
        sign = f"looks like the tagger's training data, with an F1 of {source_f1:.3f}"
    elif _TRAINING_NAME.search(given["name"]):
        sign = "looks like the tagger's training data, by its name"
    else:
        return None
    return f"The source {sign}. The estimate is then too high: give --source labelled text that it has not seen."


def thin_evidence(num_source_entities: int, source_f1: float, num_scores: int, num_predicted: int) -> Iterator[str]:
    if num_source_entities < _FEW_SOURCE_ENTITIES or (1 - source_f1) * num_source_entities < _FEW_SOURCE_ERRORS:
        yield (
            f"The evidence is thin: the source has {plural(num_source_entities, 'entity')}, with too few errors among "
            "them to place the threshold well. Give more labelled text."
        )
    elif num_scores < _FEW_SCORES:
        yield f"The evidence is thin: the confidences take only {plural(num_scores, 'value')}, and say little."
    if num_predicted < FEW_TARGET_ENTITIES:
        yield f"The evidence is thin: the tagger finds only {plural(num_predicted, 'entity')} in the target's sample."


def other_language(sentences: Sequence[Sentence]) -> Iterator[str]:
    if language := foreign_language([" ".join(sentence.tokens) for sentence in sentences]):
        yield f"The target is not English (probably {language!r}), and the interval has been checked only on English."
