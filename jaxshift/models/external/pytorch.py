"""Token classifiers that transformers runs in PyTorch: those that no encoder family implements, and pipelines."""

import dataclasses
import hashlib
import importlib.util
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.models.external.text import TextPredictor
from jaxshift.models.families import UnsupportedModelError
from jaxshift.models.hub import model_files
from jaxshift.models.options import RunOptions
from jaxshift.models.tag_scheme import TagScheme
from jaxshift.models.tagger import Tagger
from jaxshift.models.training_record import TrainingRecord

PREFIX = "pipeline:"
_BATCH_SIZE = 32
_WINDOW, _SHORTEST_WINDOW = 128, 8
_logger = logging.getLogger(__name__)


def _tags(model: Any) -> tuple[str, ...]:
    return tuple(str(model.config.id2label[index]) for index in range(model.config.num_labels))


def _digest(model: Any) -> str:
    import torch

    digest = hashlib.sha256(model.config.to_json_string().encode())
    for tensor in model.state_dict().values():
        digest.update(tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def pipeline_settings(tokenizer: Any, record: TrainingRecord | None = None) -> dict[str, Any]:
    """Returns the settings under which a tagger does best in `transformers.pipeline`; see docs/measurements.md.

    Without WordPiece, the pipeline takes all between two spaces for one word, and `first` joins punctuation to names.
    """
    is_wordpiece = bool(getattr(tokenizer.model, "continuing_subword_prefix", None))
    by_word = "max" if record and record.trains_subwords else "first"
    return {"aggregation_strategy": by_word if is_wordpiece else "simple", "stride": _WINDOW // 4}


def load_pipeline(model: str) -> Any:
    """Returns `transformers.pipeline` for a tagger, with the settings that its card gives."""
    if importlib.util.find_spec("torch") is None:
        raise InputError(f'{PREFIX}{model}: needs PyTorch. Install it with `pip install ".[torch]"`.')
    import transformers

    transformers.logging.disable_progress_bar()
    files = model_files(model)
    if not _is_token_classifier(files.read_json("config.json", required=True)):
        raise InputError(f"{files.name}: is not a token classifier of transformers. Leave out `{PREFIX}`.")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(files.name, trust_remote_code=False)
        settings = pipeline_settings(tokenizer.backend_tokenizer, TrainingRecord.read(files))
        return transformers.pipeline("ner", files.name, tokenizer=tokenizer, trust_remote_code=False, **settings)
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"{files.name}: transformers cannot load it: {str(error).splitlines()[0]}") from error


def _is_token_classifier(config: Mapping[str, Any]) -> bool:
    return any(str(name).endswith("ForTokenClassification") for name in config.get("architectures") or ())


def pipeline_predictor(pipeline: Any, *, cache: bool, cache_dir: PathLike | None) -> TextPredictor:
    """Returns a pipeline as its owner set it up. One that does not group subwords is asked to."""
    if pipeline.task not in ("ner", "token-classification"):
        raise InputError(f'A {pipeline.task} pipeline finds no entities. Give one for "token-classification".')
    tokenizer, name = pipeline.tokenizer, pipeline.model.name_or_path or "pipeline"
    own = pipeline._preprocess_params | pipeline._postprocess_params
    strategy = getattr(own.get("aggregation_strategy"), "value", "none")
    best = pipeline_settings(tokenizer.backend_tokenizer)["aggregation_strategy"]
    settings: dict[str, Any] = {"aggregation_strategy": best if strategy == "none" else strategy}
    if "tokenizer_params" not in own:
        # Without a stride, the end of a long text is cut off.
        settings["stride"] = min(tokenizer.model_max_length, _WINDOW) // 4
    version = repr((_digest(pipeline.model), sorted(tokenizer.get_vocab().items()), own, settings))
    return TextPredictor(
        lambda texts: pipeline(texts, **settings),
        name=name,
        types=TagScheme(_tags(pipeline.model)).types,
        version=hashlib.sha256(version.encode()).hexdigest(),
        cache=cache,
        cache_dir=cache_dir,
    )


@dataclasses.dataclass(repr=False, eq=False, kw_only=True)
class TorchTagger(Tagger):
    """Tags each word by its first subword, as a `TransformerTagger` does. It cannot be trained.

    Attributes:
        model: An `AutoModelForTokenClassification`.
        tokenizer: Its tokenizer.
        max_length: The most subwords that it reads at once; longer sentences go through overlapping windows.
        decoding: "argmax" or "viterbi".
    """

    name: str
    tags: tuple[str, ...]
    model: Any
    tokenizer: Any
    max_length: int
    decoding: str

    def _window_scores(self, encoded: Any) -> Iterator[tuple[int, Float[np.ndarray, "subwords tags"]]]:
        """Yields each window's index and log probabilities. Windows of like length share a batch."""
        import torch

        order = np.argsort(list(map(len, encoded["input_ids"]))).tolist()
        names = [name for name in self.tokenizer.model_input_names if name in encoded]
        for start in range(0, len(order), _BATCH_SIZE):
            rows = order[start : start + _BATCH_SIZE]
            inputs = {name: [encoded[name][row] for row in rows] for name in names}
            batch = self.tokenizer.pad(inputs, padding_side="right", return_tensors="pt", verbose=False)
            with torch.inference_mode():
                logits = self.model(**batch.to(self.model.device)).logits
            yield from zip(rows, logits.float().log_softmax(-1).cpu().numpy(), strict=True)

    def _word_scores(self, sentences: Sequence[Sentence]) -> Float[np.ndarray, "words tags"]:
        """Returns each word's log probabilities, from the window in which it is furthest from an edge."""
        encoded = self.tokenizer(
            [list(sentence.tokens) for sentence in sentences],
            is_split_into_words=True,
            truncation=True,
            max_length=self.max_length,
            stride=self.max_length // 4,
            return_overflowing_tokens=True,
        )
        firsts = np.cumsum([0, *(len(sentence.tokens) for sentence in sentences)])
        # A word that the tokenizer drops, such as a zero-width space, is outside every entity.
        is_outside = [name is None for _, name in TagScheme(self.tags).meanings]
        scores, margins = np.tile(np.where(is_outside, 0.0, -1e4), (firsts[-1], 1)), np.full(firsts[-1], -1)
        for row, window in self._window_scores(encoded):
            words, first = encoded.word_ids(row), firsts[encoded["overflow_to_sample_mapping"][row]]
            for place, word in enumerate(words):
                margin = min(place, len(words) - place)
                if word is not None and word not in words[max(place - 1, 0) : place] and margin > margins[first + word]:
                    scores[first + word], margins[first + word] = window[place], margin
        return scores

    def predict(self, sentences: Sequence[Sentence]) -> list[tuple[np.ndarray, np.ndarray]]:
        scores, lengths = self._word_scores(sentences), [len(sentence.tokens) for sentence in sentences]
        tags = scores.argmax(1)
        if self.decoding == "viterbi":
            from jaxshift.models.viterbi import viterbi

            tags = viterbi(scores, lengths, TagScheme(self.tags).transitions())
        probabilities, bounds = np.exp(scores[np.arange(len(tags)), tags]), np.cumsum(lengths)[:-1]
        return list(zip(np.split(tags, bounds), np.split(probabilities, bounds), strict=True))


def load_tagger(model: PathLike, options: RunOptions, *, refusal: UnsupportedModelError) -> TorchTagger:
    """Returns a token classifier that we cannot run ourselves, for the reason that `refusal` gives."""
    files = model_files(model)
    config = files.read_json("config.json")
    if not _is_token_classifier(config):
        raise refusal
    if importlib.util.find_spec("torch") is None:
        raise UnsupportedModelError(f'{refusal} Or let PyTorch run it: `pip install ".[torch]"`.') from refusal
    if config.get("auto_map"):
        raise UnsupportedModelError(
            f"{refusal} jaxshift runs no code that comes with a model; if you trust this, pass its pipeline in Python."
        ) from refusal
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        source = {"pretrained_model_name_or_path": files.name, "trust_remote_code": False}
        tokenizer = transformers.AutoTokenizer.from_pretrained(**source, add_prefix_space=True)
        dtype = torch.bfloat16 if options.dtype == "bfloat16" else torch.float32
        network, report = transformers.AutoModelForTokenClassification.from_pretrained(
            **source, dtype=dtype, output_loading_info=True
        )
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise UnsupportedModelError(f"{refusal} transformers cannot load it either: {cause}") from error
    if report["missing_keys"] or not tokenizer.is_fast:
        lack = f"the weights {min(report['missing_keys'])}" if report["missing_keys"] else "a tokenizer.json"
        raise InputError(f"{files.name}: lacks {lack}. Save the model and its tokenizer again.")
    if all(tag == f"LABEL_{index}" for index, tag in enumerate(_tags(network))):
        raise InputError(f'{files.name}: its tags have no names. Write them into config.json, as "id2label".')
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    limit = min(tokenizer.model_max_length, getattr(network.config, "max_position_embeddings", _WINDOW))
    if options.max_length is not None and not _SHORTEST_WINDOW <= options.max_length <= limit:
        raise InputError(
            f"--max_length is {options.max_length}. {files.name} takes from {_SHORTEST_WINDOW} to {limit}."
        )
    _logger.warning("%s: is run by PyTorch, since jaxshift has no %s of its own.", files.name, config["model_type"])
    return TorchTagger(
        name=files.name,
        tags=_tags(network),
        model=network.eval().to(torch.accelerator.current_accelerator(check_available=True) or "cpu"),
        tokenizer=tokenizer,
        max_length=options.max_length or min(limit, _WINDOW),
        decoding=options.decoding or "argmax",
    )
