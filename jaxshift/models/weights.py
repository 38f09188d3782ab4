"""Moves weights between our BERT and a Hugging Face checkpoint's tensors, without PyTorch."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike

from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.models.bert import Bert
from jaxshift.models.config import BertConfig, read_config
from jaxshift.models.hub import ModelFiles
from jaxshift.models.tensor_files import Tensors, read_tensors

_EMBEDDINGS = {
    "words": "embeddings.word_embeddings",
    "positions": "embeddings.position_embeddings",
    "token_types": "embeddings.token_type_embeddings",
    "embedding_norm": "embeddings.LayerNorm",
}
# Ours: (BERT's, RoBERTa's and XLM-R's name, DistilBERT's name).
_LAYER = {
    "query": ("attention.self.query", "attention.q_lin"),
    "key": ("attention.self.key", "attention.k_lin"),
    "value": ("attention.self.value", "attention.v_lin"),
    "attention_out": ("attention.output.dense", "attention.out_lin"),
    "attention_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "up": ("intermediate.dense", "ffn.lin1"),
    "down": ("output.dense", "ffn.lin2"),
    "out_norm": ("output.LayerNorm", "output_layer_norm"),
}


def _checkpoint_names(path: tuple[object, ...], config: BertConfig) -> list[str]:
    """Returns the tensors that make up one of our parameters: one, or one from each layer."""
    module, suffix = str(path[-2]), "bias" if path[-1] == "bias" else "weight"
    if path[0] != "layers":
        return [f"{_EMBEDDINGS[module]}.{suffix}"]
    distilled = config.architecture == "distilbert"
    stack = "transformer" if distilled else "encoder"
    return [f"{stack}.layer.{index}.{_LAYER[module][distilled]}.{suffix}" for index in range(config.num_layers)]


def _parameter(
    tensors: Mapping[str, np.ndarray], path: tuple[object, ...], shape: tuple[int, ...], config: BertConfig, model: str
) -> jax.Array:
    parts = []
    for name in _checkpoint_names(path, config):
        part = tensors.get(name)
        if part is not None and path[-1] == "kernel":
            part = part.T
        if part is None or part.shape != (shape[1:] if path[0] == "layers" else shape):
            cause = "is missing" if part is None else "does not have the shape that config.json implies"
            raise InputError(f"{model}: the weight {name} {cause}. Download or save the model again.")
        parts.append(part)
    return jnp.asarray(np.stack(parts) if path[0] == "layers" else parts[0], jnp.float32)


def load_bert(model: PathLike | ModelFiles, *, dtype: DTypeLike = jnp.float32) -> Bert:
    """Returns the encoder of a BERT, DistilBERT, RoBERTa or XLM-R checkpoint, without its task head.

    Args:
        model: A Hugging Face name, or a folder.
        dtype: The type in which matrix products run; the weights stay float32.
    """
    files = model if isinstance(model, ModelFiles) else ModelFiles(model)
    config = read_config(files)
    return bert_from_tensors(read_tensors(files), config, dtype=dtype, name=files.name)


def bert_from_tensors(tensors: Tensors, config: BertConfig, *, dtype: DTypeLike, name: str) -> Bert:
    """Returns the encoder among a checkpoint's tensors; `name` is the model's, for messages."""
    graph, shapes = nnx.split(nnx.eval_shape(lambda: Bert(config, dtype=dtype, rngs=nnx.Rngs(0))))
    filled = [
        (path, nnx.Param(_parameter(tensors, path, abstract.shape, config, name)))
        for path, abstract in nnx.to_flat_state(shapes)
    ]
    return nnx.merge(graph, nnx.from_flat_state(filled))


def bert_to_tensors(bert: Bert) -> Tensors:
    """Returns the weights under the names and in the layout of transformers' bare encoder."""
    tensors = {}
    for path, parameter in nnx.to_flat_state(nnx.state(bert)):
        parts = np.asarray(parameter[...]) if path[0] == "layers" else [np.asarray(parameter[...])]
        for name, part in zip(_checkpoint_names(path, bert.config), parts, strict=True):
            # safetensors writes an array's memory as it lies, which would scramble a transposed one.
            tensors[name] = np.ascontiguousarray(part.T if path[-1] == "kernel" else part)
    return tensors
