"""How a sentence-transformers model turns hidden states into a vector: its settings, and each mode of pooling."""

import dataclasses
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxshift.models.families import UnsupportedModelError, read_max_length
from jaxshift.models.hub import ModelFiles
from jaxshift.models.packing import num_slots

# The older layout has a switch for each mode, and joins the vectors in this order.
_POOLING_SWITCHES = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}


@dataclasses.dataclass(frozen=True)
class EncoderSettings:
    """The steps around the encoder. The defaults are those of sentence-transformers for a plain checkpoint.

    Attributes:
        max_length: The subwords of a sentence that count, special tokens included.
        pooling: One mode, or several whose vectors are joined.
        normalize: Whether vectors are scaled to length 1.
        lowercase: Whether text is lower-cased ahead of the tokenizer.
        prompt: Text put before every sentence.
        num_kept: How many of the vector's first features are kept; None for all.
    """

    max_length: int
    pooling: tuple[str, ...] = ("mean",)
    normalize: bool = False
    lowercase: bool = False
    prompt: str = ""
    num_kept: int | None = None

    def __call__(
        self, hidden: Float[Array, "batch seq hidden"], segments: Int[Array, "batch seq"]
    ) -> Float[Array, "batch slots features"]:
        """Returns a vector for each slot of each row."""
        member = segments[:, None, :] == jnp.arange(1, num_slots(segments.shape[1]) + 1)[:, None]
        vectors = jnp.concatenate([_pool(hidden, member, mode) for mode in self.pooling], axis=-1)
        if self.normalize:
            vectors /= jnp.maximum(jnp.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
        return vectors[..., : self.num_kept]


def _pool(
    hidden: Float[Array, "batch seq hidden"], member: Bool[Array, "batch slots seq"], mode: str
) -> Float[Array, "batch slots hidden"]:
    if mode == "max":
        return jnp.max(jnp.where(member[..., None], hidden[:, None], -1e9), axis=2)
    rank = jnp.cumsum(member, axis=-1) * member
    length = jnp.maximum(jnp.sum(member, axis=-1, keepdims=True), 1)
    weights = {
        "cls": rank == 1,
        "lasttoken": rank == length,
        "mean": member / length,
        "mean_sqrt_len_tokens": member / jnp.sqrt(length),
        "weightedmean": rank / (length * (length + 1) / 2),
    }[mode]
    return jnp.einsum("bst,bth->bsh", weights.astype(hidden.dtype), hidden, precision="highest")


def _pooling_modes(pooling: dict[str, Any]) -> tuple[str, ...]:
    modes = pooling.get("pooling_mode") or [mode for mode, key in _POOLING_SWITCHES.items() if pooling.get(key)]
    return (modes,) if isinstance(modes, str) else tuple(modes or ["mean"])


def read_settings(files: ModelFiles) -> EncoderSettings:
    """Returns the settings, refusing a model with a step that would otherwise be left out silently."""
    if files.find("config.json") is None and files.find("modules.json"):
        raise UnsupportedModelError(f"{files.name}: has no BERT at the top of its folder.")
    # All are read first, since sentence-transformers too would do without them, for a model that it has to run.
    modules = files.read_settings("modules.json", kind=list)
    is_transformer = (
        bool(modules) and str(modules[0].get("type")).endswith("Transformer") and not modules[0].get("path")
    )
    transformer = files.read_settings("sentence_bert_config.json") if is_transformer else {}
    general = files.read_settings("config_sentence_transformers.json", may_assume=True) if modules else {}
    tokenizer = files.read_settings("tokenizer_config.json")
    limit = read_max_length(files)
    tokenizer_limit = tokenizer.get("model_max_length") or limit
    if not modules:
        return EncoderSettings(int(min(tokenizer_limit, limit)))

    def unsupported(feature: str) -> UnsupportedModelError:
        return UnsupportedModelError(f"{files.name}: uses {feature}, which jaxshift's Flax encoder does not implement.")

    steps = [str(module.get("type")).rpartition(".")[2] for module in modules]
    if steps[:2] != ["Transformer", "Pooling"] or steps[2:] not in ([], ["Normalize"]) or modules[0].get("path"):
        raise unsupported(f"the steps {', '.join(steps)}")
    pooling = files.read_json(f"{modules[1].get('path')}/config.json", required=True)
    settings = EncoderSettings(
        max_length=int(min(transformer.get("max_seq_length") or tokenizer_limit, limit)),
        pooling=_pooling_modes(pooling),
        normalize="Normalize" in steps,
        lowercase=bool(transformer.get("do_lower_case")),
        prompt=(general.get("prompts") or {}).get(general.get("default_prompt_name")) or "",
        num_kept=general.get("truncate_dim"),
    )
    if not set(settings.pooling) <= _POOLING_SWITCHES.keys():
        raise unsupported(f"the pooling {', '.join(settings.pooling)}")
    if settings.prompt and not pooling.get("include_prompt", True):
        raise unsupported("a prompt that pooling leaves out")
    return settings
