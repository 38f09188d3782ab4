"""Embeds sentences with a sentence-transformers model, computing each vector once."""

import contextlib
import functools
import importlib.util
import os
from collections.abc import Callable, Generator, Iterable, Sequence

import numpy as np
import tokenizers
from jaxtyping import Float

from jaxshift.errors import InputError, plural, quote
from jaxshift.files import PathLike
from jaxshift.models import DEFAULT_ENCODER, devices
from jaxshift.models.families import FAMILIES, UnsupportedModelError
from jaxshift.models.hub import ModelFiles
from jaxshift.models.pooling import EncoderSettings, read_settings
from jaxshift.models.text_cache import TextCache
from jaxshift.models.tokenizer import TextTokenizer, load_tokenizer
from jaxshift.models.workers import Workers
from jaxshift.progress import progress_bar

# Vectors are stored a chunk at a time, so that an interrupted run keeps most of its work.
_TEXTS_PER_CHUNK = 2048
_TEXTS_PER_GROUP = 8192
# The fingerprint of a model that PyTorch runs quotes its refusal, and must not change when a family is added.
_FAMILIES_IN_FINGERPRINT = "bert, distilbert, roberta, xlm-roberta"
_Vectors = Generator[Float[np.ndarray, "sentences features"], None, None]


class _FlaxEncoder:
    """A model of one of our encoder families."""

    def __init__(self, files: ModelFiles, settings: EncoderSettings, dtype: str) -> None:
        from jaxshift.models.encoder import build_encoder, read_checkpoint
        from jaxshift.models.running import Runner

        config, tensors = read_checkpoint(files)
        self._runner = Runner(build_encoder(config, tensors, dtype=dtype, model=files.name), settings, per="sequence")
        self._tokenizer = TextTokenizer(
            files,
            vocab_size=config.vocab_size,
            max_length=settings.max_length,
            prompt=settings.prompt,
            lowercase=settings.lowercase,
        )

    def embed(self, chunks: Iterable[Sequence[str]], advance: Callable[[int], None]) -> _Vectors:
        """Yields the vectors of each chunk of texts, and tells `advance` of the texts that are done."""
        with Workers(self._tokenizer) as workers:
            for [vectors] in self._runner.run(workers.prepare(chunks), group_size=_TEXTS_PER_GROUP, advance=advance):
                yield vectors


class _TorchEncoder:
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

    def embed(self, chunks: Iterable[Sequence[str]], advance: Callable[[int], None]) -> _Vectors:
        for texts in chunks:
            vectors = self._model.encode(list(texts), show_progress_bar=False)
            advance(len(texts))
            yield vectors.astype(np.float32)


class SentenceEncoder:
    """A sentence-transformers model, with that model's own pooling, normalising and length limit.

    BERT, DistilBERT, RoBERTa, XLM-R, ModernBERT and DeBERTa-v3 models run on JAX; any other needs the
    sentence-transformers extra. Weights are loaded only when a sentence is not in the cache.

    Args:
        model: A Hugging Face name, or a folder.
        cache: Whether to keep vectors on disk, by model revision and text.
        cache_dir: Where; by default `JAXSHIFT_CACHE`, or else the user's cache folder.
        dtype: For matrix products: "float32", "bfloat16", or "auto" for whichever is faster on this hardware. A model
            that runs through PyTorch keeps its own precision.

    Attributes:
        name: The model, as it was given.
        revision: Its commit on the hub, or a digest of its folder.
        dtype: The precision that was settled on, never "auto".
        fingerprint: All that its vectors depend on. Caches and monitors store it, so its form must not change.
    """

    def __init__(
        self,
        model: PathLike = DEFAULT_ENCODER,
        *,
        cache: bool = True,
        cache_dir: PathLike | None = None,
        dtype: str = "auto",
    ) -> None:
        self.dtype = devices.compute_dtype(dtype)
        self._files = ModelFiles(model)
        self.name, self.revision = self._files.name, self._files.revision
        self._settings: EncoderSettings | UnsupportedModelError
        try:
            self._settings = read_settings(self._files)
        except UnsupportedModelError as reason:
            self._settings = reason
        fingerprint = repr((self.revision, self._settings, self.dtype))
        self.fingerprint = fingerprint.replace(", ".join(FAMILIES), _FAMILIES_IN_FINGERPRINT)
        self._cache = TextCache("embeddings", self.fingerprint, cache_dir) if cache else None

    def encode(self, texts: Iterable[str]) -> Float[np.ndarray, "sentences features"]:
        """Returns a float32 vector for each text."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise InputError(f"texts[{index}] is {quote(text)}, not a string. Drop or fill the missing values.")
        if not texts:
            return self.encode([""])[:0]
        distinct = list(dict.fromkeys(texts))
        stored = self._cache.get(distinct) if self._cache else {}
        vectors = {text: np.frombuffer(value, "<f4") for text, value in stored.items()}
        # Like lengths go together, so that only the first batches need wide rows.
        missing = sorted((text for text in distinct if text not in vectors), key=len, reverse=True)
        if missing:
            vectors |= self._embed(missing)
        return np.concatenate([vectors[text] for text in texts]).reshape(len(texts), -1)

    def count_subwords(self, texts: Sequence[str]) -> int | None:
        """Returns how many subwords the texts make, without special tokens; None for a model that JAX does not run."""
        if not isinstance(self._settings, EncoderSettings):
            return None
        return sum(map(len, self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)))

    def _embed(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """Computes the vectors of distinct texts, and stores them in the cache."""
        chunks = [texts[start : start + _TEXTS_PER_CHUNK] for start in range(0, len(texts), _TEXTS_PER_CHUNK)]
        backend = self._backend  # Loaded before the bar starts.
        vectors: dict[str, np.ndarray] = {}
        with (
            progress_bar(f"Embedding {plural(len(texts), 'sentence')}", len(texts)) as advance,
            contextlib.closing(backend.embed(chunks, advance)) as by_chunk,
        ):
            for chunk, found in zip(chunks, by_chunk, strict=True):
                if not np.isfinite(found).all():
                    raise InputError(
                        f"{self.name}: gives vectors that hold NaN or infinity, so its weights are probably damaged. "
                        "Download or save it again, or choose another --encoder."
                    )
                fresh = dict(zip(chunk, found, strict=True))
                vectors |= fresh
                if self._cache:
                    self._cache.put({text: vector.astype("<f4").tobytes() for text, vector in fresh.items()})
        return vectors

    @functools.cached_property
    def _tokenizer(self) -> tokenizers.Tokenizer:
        return load_tokenizer(self._files)

    @functools.cached_property
    def _backend(self) -> _FlaxEncoder | _TorchEncoder:
        if isinstance(self._settings, UnsupportedModelError):
            return _TorchEncoder(self._files, self._settings)
        try:
            return _FlaxEncoder(self._files, self._settings, self.dtype)
        except UnsupportedModelError as reason:
            return _TorchEncoder(self._files, reason)
