"""The robust tagger that `estimate` compares another with: training one, and telling if the two are related."""

import logging

from jaxshift.adaptation.automatic.data import Given, distinct, hold_out
from jaxshift.adaptation.automatic.encoders import default_encoder
from jaxshift.adaptation.automatic.run import AdaptRun
from jaxshift.adaptation.distillation import predictor_digest
from jaxshift.adaptation.options import SearchOptions
from jaxshift.corpus.corpus import Corpus
from jaxshift.errors import InputError, ModelUnavailableError, plural
from jaxshift.files import PathLike, private_cache
from jaxshift.models.predictor import Predictor
from jaxshift.models.tagger import Tagger
from jaxshift.models.transformer_tagger import TransformerTagger
from jaxshift.training.run import open_start
from jaxshift.training.stage import digest
from jaxshift.training.workdir import Workdir
from jaxshift.version import __version__

_FEWEST_ENTITIES = 200
_logger = logging.getLogger(__name__)


def train_reference(
    source: Corpus, target: Corpus, *, seed: int, cache: bool, cache_dir: PathLike | None
) -> tuple[Tagger, set[tuple[str, ...]]]:
    """Returns what `adapt` builds from the source, and the sentences that it learnt from.

    The target only chooses the encoder's language, so that one cached reference serves every target.
    """
    labelled = distinct(source.select(index for index, own in enumerate(source) if own.spans is not None))
    num_entities = sum((labelled.entities or {}).values())
    if num_entities < _FEWEST_ENTITIES:
        raise InputError(
            f"{source.name or 'The source'}: has {plural(num_entities, 'entity')}, and training a reference takes "
            f"at least {_FEWEST_ENTITIES}. Give more labelled text, or a tagger as --reference."
        )
    trained, held = hold_out(labelled, labelled.num_tokens, seed)
    encoder = default_encoder(labelled, target)
    options, folder = SearchOptions(new_encoder=encoder, seed=seed), None
    try:
        if cache:
            folder = private_cache(cache_dir, "references") / digest(labelled, encoder, seed, __version__)[:32]
    except OSError as error:
        raise InputError(f"The cache cannot be used ({error}). Pass another --cache_dir, or --nocache.") from error
    if not (folder and (folder / "model").exists()):
        _logger.warning("Training a reference tagger from %s, which takes minutes; --reference can give one.", encoder)
    given = Given(target=labelled, source=trained, source_dev=held)
    try:
        result = AdaptRun(None, given, options, Workdir(folder) if folder else None, overwrite=False).complete()
    except ModelUnavailableError as error:
        raise ModelUnavailableError(f"{error} Or give a tagger as --reference.") from error
    result.tagger.name = f"{encoder}, trained on the source"
    return result.tagger, {sentence.tokens for sentence in trained}


def _lineage(predictor: Predictor) -> set[str]:
    """Returns names and digests for a predictor, and for the models that it records having learnt from."""
    found = {predictor_digest(predictor)}
    found |= {predictor.name} if "/" in predictor.name else set()
    record = predictor.training
    if record is None:
        return found
    if isinstance(predictor, TransformerTagger):
        found.add(open_start(predictor, None).sha256)
    # A new encoder that had a source to learn from owes the start nothing but the types which that lacks.
    is_new = record.adaptation.get("adapt", {}).get("has_new_encoder") and "source" in record.data
    roles = ("teacher", "new_encoder") if is_new else ("teacher", "new_encoder", "model")
    inputs = [own for role, own in record.data.items() if role.endswith(roles)]
    # A folder's name is stored without its path, and says too little.
    return found | {own["sha256"] for own in inputs} | {own["name"] for own in inputs if "/" in own["name"]}


def are_related(first: Predictor, second: Predictor) -> bool:
    """Returns whether one has learnt from the other, or both from one model. They then agree even where both err."""
    return first is second or bool(_lineage(first) & _lineage(second))
