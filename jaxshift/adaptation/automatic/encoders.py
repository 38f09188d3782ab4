"""Chooses the encoder that `adapt` trains beside the starting tagger's, by the language of the text."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from jaxshift.corpus.corpus import Corpus
from jaxshift.errors import ModelUnavailableError
from jaxshift.files import PathLike
from jaxshift.models.pretrained import Pretrained
from jaxshift.shift.language import foreign_language, has_english_vocabulary
from jaxshift.training.run import open_start

ENGLISH, MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
_BASE_SIZE = 12 * 768**2
_NUM_SENTENCES = 500


class Choice(NamedTuple):
    """The new encoder, unless the start's own is to be used, and whether the start can read the target's language."""

    encoder: Pretrained | None
    start_knows_language: bool


def relative_cost(model: Pretrained, other: Pretrained) -> tuple[float, float]:
    """Returns a model's weights, and its arithmetic for a subword, as multiples of another's."""
    sizes, work = [], []
    for config in (model.config, other.config):
        work.append(config.num_layers * config.hidden_size**2)
        sizes.append(12 * work[-1] + config.vocab_size * config.hidden_size)
    return sizes[0] / sizes[1], work[0] / work[1]


def _language(corpus: Corpus | None) -> str | None:
    sample: Iterable = corpus.sample(_NUM_SENTENCES) if corpus else ()
    return foreign_language([" ".join(sentence.tokens) for sentence in sample])


def default_encoder(source: Corpus | None, target: Corpus) -> str:
    return MULTILINGUAL if _language(target) or _language(source) else ENGLISH


def _knows_only_english(model: Pretrained) -> bool:
    backend = model.tokenizer.backend
    return has_english_vocabulary(lambda text: len(backend.encode(text, add_special_tokens=False)))


def _is_robust(model: Pretrained) -> bool:
    """A RoBERTa of at least base size has nothing to gain from ours."""
    config = model.config
    return "roberta" in config.architecture and config.num_layers * config.hidden_size**2 >= _BASE_SIZE


def choose_encoder(
    start: Pretrained | None,
    wanted: PathLike | None,
    source: Corpus | None,
    target: Corpus,
    *,
    began_without: bool,
    warn: Callable[[str], None],
) -> Choice:
    """Opens the `wanted` encoder, or by default the better one for the languages, if it can be had.

    Args:
        start: The starting tagger.
        wanted: The user's choice.
        source: Its language counts too.
        target: The text to adapt to.
        began_without: Whether a run is being resumed that had no new encoder, and so must not get one now.
        warn: Tells the user.
    """
    language = _language(target)
    knows_language = not (start and language and _knows_only_english(start))
    if start and not knows_language:
        warn(f"The target's language is {language}, but {start.name} knows only English. Expect little of its encoder.")
    if start and wanted is None and knows_language and _is_robust(start):
        return Choice(None, knows_language)
    name = wanted or default_encoder(source, target)
    if start and began_without:
        warn(f"This run began without {name}, and goes on with {start.name}'s encoder. A new --workdir would try it.")
        return Choice(None, knows_language)
    try:
        encoder = open_start(name, None)
    except ModelUnavailableError as error:
        if start is None:
            raise
        warn(f"{error} Going on with {start.name}'s own encoder, which gains less.")
        return Choice(None, knows_language)
    if language and _knows_only_english(encoder):
        warn(f"The target's language is {language}, but {encoder.name} knows only English. Try {MULTILINGUAL}.")
    return Choice(encoder, knows_language)
