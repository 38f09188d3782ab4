"""Embeds sentences through the optional sentence-transformers package, for models that our BERT cannot run."""

import importlib.util
import os
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float

from jaxshift.errors import InputError
from jaxshift.models.config import UnsupportedModelError
from jaxshift.models.hub import ModelFiles

_TEXTS_PER_CALL = 256


class TorchBackend:
    """A model loaded by sentence-transformers, which is never allowed to run a repository's own code."""

    def __init__(self, files: ModelFiles, reason: UnsupportedModelError) -> None:
        if importlib.util.find_spec("sentence_transformers") is None:
            raise UnsupportedModelError(
                f"{reason} To run it through PyTorch, install the sentence-transformers extra: "
                "pip install '.[sentence-transformers]' in jaxshift's folder, or pip install sentence-transformers."
            )
        import sentence_transformers
        import transformers

        bars_were_on = transformers.logging.is_progress_bar_enabled()
        transformers.logging.disable_progress_bar()
        try:
            self._model = sentence_transformers.SentenceTransformer(
                os.path.expanduser(files.name),
                revision=None if files.is_folder else files.revision,
                local_files_only=files.is_folder or not files.hub_is_reachable,
                trust_remote_code=False,
            )
        except Exception as error:  # It passes on whatever any of its loaders raises.
            files.raise_if_unreachable()
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{files.name}: sentence-transformers cannot load it ({cause}). Choose another --encoder."
            ) from error
        finally:
            if bars_were_on:
                transformers.logging.enable_progress_bar()

    def embed(self, texts: Sequence[str], advance: Callable[[int], None]) -> Float[np.ndarray, "sentences features"]:
        """Returns the texts' vectors, and calls `advance` with the characters done after each batch."""
        vectors = []
        for start in range(0, len(texts), _TEXTS_PER_CALL):
            chunk = list(texts[start : start + _TEXTS_PER_CALL])
            vectors.append(self._model.encode(chunk, show_progress_bar=False))
            advance(sum(map(len, chunk)))
        return np.concatenate(vectors).astype(np.float32)
