"""Turns any model argument into a predictor: our own taggers, and those that another library runs."""

import logging
import os
from typing import Any

from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.models.external import spacy_pipeline
from jaxshift.models.external.text import TextPredictor
from jaxshift.models.options import RunOptions
from jaxshift.models.predictor import Predictor
from jaxshift.models.tagger import Tagger
from jaxshift.models.training_record import TrainingRecord

_logger = logging.getLogger(__name__)


def names_spacy(model: object) -> bool:
    return isinstance(model, str) and model.startswith(spacy_pipeline.PREFIX)


def is_prefixed(model: object) -> bool:
    """Returns whether a name asks for another library, as `spacy:NAME` and `pipeline:MODEL` do."""
    return isinstance(model, str) and model.startswith((spacy_pipeline.PREFIX, "pipeline:"))


def load_tagger(model: PathLike, options: RunOptions) -> Tagger:
    """Returns a token classifier, run in JAX if an encoder family implements it, and else in PyTorch."""
    if is_prefixed(model):
        raise InputError(f"{model}: is a pipeline, which has no tags to load. Pass this name as a `model`.")
    from jaxshift.models import pretrained
    from jaxshift.models.families import UnsupportedModelError

    try:
        return pretrained.load_tagger(model, **vars(options))
    except UnsupportedModelError as error:
        from jaxshift.models.external import pytorch

        return pytorch.load_tagger(model, options, refusal=error)


def is_trainable(model: Any) -> bool:
    """Returns whether one of our encoder families holds the model, rather than another library."""
    from jaxshift.models.families import UnsupportedModelError, read_config
    from jaxshift.models.hub import model_files
    from jaxshift.models.transformer_tagger import TransformerTagger

    if isinstance(model, Predictor) or callable(model) or is_prefixed(model):
        return isinstance(model, TransformerTagger)
    try:
        read_config(model_files(model))
    except UnsupportedModelError:
        return False
    return True


def _is_a(value: object, package: str, name: str) -> bool:
    """Does what `isinstance` would, without importing the package."""
    return any((own.__module__.partition(".")[0], own.__name__) == (package, name) for own in type(value).__mro__)


def load_predictor(
    model: Any, options: RunOptions, *, cache: bool = True, cache_dir: PathLike | None = None
) -> Predictor:
    """Takes any name, a folder, a `Predictor`, a function, or spaCy's or transformers' pipeline."""
    if isinstance(model, Predictor):
        if options != RunOptions():
            raise InputError(
                "max_length, dtype and decoding are fixed when a tagger is loaded. Pass them to load_tagger."
            )
        return model
    if not callable(model) and not is_prefixed(model):
        return load_tagger(model, options)
    if options != RunOptions():
        _logger.warning("--max_length, --dtype and --decoding have no effect on a pipeline or a function.")
    if names_spacy(model):
        name = os.fspath(model).removeprefix(spacy_pipeline.PREFIX)
        return spacy_pipeline.predictor(spacy_pipeline.load(name), name, cache=cache, cache_dir=cache_dir)
    if _is_a(model, "spacy", "Language"):
        return spacy_pipeline.predictor(model, None, cache=cache, cache_dir=cache_dir)
    if is_prefixed(model) or _is_a(model, "transformers", "Pipeline"):
        from jaxshift.models.external import pytorch
        from jaxshift.models.hub import model_files

        if is_prefixed(model):
            loaded = pytorch.load_pipeline(model.removeprefix(pytorch.PREFIX))
            predictor = pytorch.pipeline_predictor(loaded, cache=cache, cache_dir=cache_dir)
            predictor.name, predictor.training = model, TrainingRecord.read(model_files(loaded.model.name_or_path))
            return predictor
        return pytorch.pipeline_predictor(model, cache=cache, cache_dir=cache_dir)
    return TextPredictor(model, cache=cache, cache_dir=cache_dir)
