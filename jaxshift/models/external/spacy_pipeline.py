"""A spaCy pipeline as a predictor."""

import hashlib
import importlib
from collections.abc import Iterator
from typing import Any

from jaxshift.errors import InputError, ModelUnavailableError
from jaxshift.files import PathLike
from jaxshift.models.external.text import TextPredictor

PREFIX = "spacy:"
_BATCH_SIZE = 256


def load(name: str) -> Any:
    """Returns the pipeline of an installed package or a folder."""
    try:
        spacy = importlib.import_module("spacy")
    except ImportError as error:
        raise InputError(f'{PREFIX}{name}: needs spaCy. Install it with `pip install ".[spacy]"`.') from error
    try:
        return spacy.load(name)
    except OSError as error:
        raise ModelUnavailableError(
            f"{PREFIX}{name}: is neither an installed spaCy pipeline nor the folder of one. Check the name, or install "
            "it with `python -m spacy download`."
        ) from error
    except (ValueError, ImportError) as error:
        raise InputError(f"{PREFIX}{name}: cannot be loaded by spaCy {spacy.__version__}. {error}") from error


def predictor(nlp: Any, name: str | None, *, cache: bool, cache_dir: PathLike | None) -> TextPredictor:
    """Returns the pipeline's `doc.ents`, which have no scores."""
    name = f"{PREFIX}{name or '_'.join([nlp.meta['lang'], nlp.meta['name']])}"
    finders = [pipe for pipe in nlp.pipe_names if "doc.ents" in nlp.get_pipe_meta(pipe).assigns]
    # A component of the user's own need not declare what it assigns, and its code is not part of the pipeline's bytes.
    is_standard = all(type(component).__module__.startswith("spacy.") for _, component in nlp.pipeline)
    if is_standard and not finders and not nlp.has_pipe("span_ruler"):
        raise InputError(f"{name}: finds no entities, as it has no `ner` or `entity_ruler`. Give a pipeline that has.")

    def entities(texts: list[str]) -> Iterator[list[tuple[int, int, str]]]:
        for doc in nlp.pipe(texts):
            yield [(span.start_char, span.end_char, span.label_) for span in doc.ents if span.text.strip()]

    is_declared = is_standard and not nlp.has_pipe("span_ruler")
    types = [label for pipe in finders for label in nlp.get_pipe(pipe).labels] if is_declared else []
    # The vocabulary grows with every text, but its vectors matter.
    state = [nlp.to_bytes(exclude=["vocab"]), repr((nlp.pipe_names, nlp.vocab.vectors.shape)).encode()]
    return TextPredictor(
        entities,
        name=name,
        types=list(dict.fromkeys(types)),
        version=hashlib.sha256(b"".join(state)).hexdigest(),
        batch_size=_BATCH_SIZE,
        cache=cache and is_standard,
        cache_dir=cache_dir,
    )
