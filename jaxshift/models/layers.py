"""The operations that encoders are built from, each in the precision and the form that suit the hardware."""

import dataclasses
import functools
import os
from collections.abc import Callable
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.experimental.layout import Layout, with_layout_constraint
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from jaxshift.errors import InputError
from jaxshift.hardware import Hardware, local_hardware

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    # jax.nn.gelu's exact form goes through erfc, which is several times slower than erf on a CPU.
    "gelu": lambda x: 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5)),
    "gelu_new": jax.nn.gelu,
    "gelu_pytorch_tanh": jax.nn.gelu,
    "relu": jax.nn.relu,
    "silu": jax.nn.silu,
}
Network = TypeVar("Network", bound=nnx.Module)
State = TypeVar("State")


def draw_seeds(key: PRNGKeyArray | None, rate: float, shape: tuple[int, ...]) -> UInt32[Array, "... 2"] | None:
    """Returns an array of seeds for `dropout`, or None if it is off."""
    return None if key is None or rate == 0 else jax.random.bits(key, (*shape, 2), jnp.uint32)


def dropout(x: Float[Array, "..."], seed: UInt32[Array, " 2"] | None, rate: float) -> Float[Array, "..."]:
    """Zeroes a share `rate` of the elements and scales up the rest; with no seed it does nothing.

    The mask is a hash of each element's index (MurmurHash3's finaliser), which XLA fuses with its neighbours. JAX's
    default generator would take a fifth of a small model's step on a CPU.
    """
    if seed is None:
        return x
    # A stride of its own keeps one mask from being a shifted copy of another.
    bits = jax.lax.iota(jnp.uint32, x.size).reshape(x.shape) * (seed[0] | 1) + seed[1]
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    kept = bits ^ (bits >> 16) >= jnp.uint32(int(rate * 2**32))
    return jnp.where(kept, x * (1 / (1 - rate)), 0)


def positions_within(segments: Int[Array, "batch seq"]) -> Int[Array, "batch seq"]:
    """Returns each subword's position in its own sentence, and 0 for padding."""
    columns = jnp.arange(segments.shape[1])
    starts = jnp.where(segments != jnp.roll(segments, 1, axis=1), columns, 0)
    return jnp.where(segments > 0, columns - jax.lax.cummax(starts, axis=1), 0)


def _product(x: Array, y: Array, x_axis: int = 1, y_axis: int = 0) -> Array:
    """Sums in float32. For bfloat16 operands, only this form reaches a CPU's bfloat16 instructions."""
    return jax.lax.dot_general(x, y, (((x_axis,), (y_axis,)), ((), ())), preferred_element_type=jnp.float32)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _cpu_product(dtype: np.dtype, x: Float[Array, "tokens inputs"], kernel: Float[Array, "inputs outputs"]) -> Array:
    """`x · kernel`, with a gradient whose two products also take XLA's fast CPU routines."""
    return _product(x.astype(dtype), kernel.astype(dtype))


def _cpu_product_forward(dtype: np.dtype, x: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    x, kernel = x.astype(dtype), kernel.astype(dtype)
    return _product(x, kernel), (x, kernel)


def _cpu_product_backward(dtype: np.dtype, operands: tuple[Array, Array], dy: Array) -> tuple[Array, Array]:
    x, kernel = operands
    dy = dy.astype(dtype)
    # Without the constraint, XLA folds the transposition into `xᵀ · dy`, and then takes float32 routines of half the
    # speed. In float32, transposing the wide side of a layer costs more than that.
    if dtype == jnp.float32 and kernel.shape[0] > kernel.shape[1]:
        return _product(dy, kernel, y_axis=1), _product(x, dy, x_axis=0)
    return _product(dy, kernel, y_axis=1), _product(with_layout_constraint(x.T, Layout((0, 1))), dy)


_cpu_product.defvjp(_cpu_product_forward, _cpu_product_backward)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Arithmetic:
    """How a network computes. Whatever it says, weights, sums, softmax and normalisation are float32.

    Attributes:
        dtype: The type that the operands of dense layers are rounded to.
        hardware: What to tune for.
        cudnn_attention: Whether attention is cuDNN's fused kernel, which has no dropout on the attention weights.
        in_training: Set by our own training step. It permits a gradient rule that has no forward mode, and on an
            accelerator keeps the residual stream and the attention scores in `dtype`.
    """

    dtype: np.dtype
    hardware: Hardware
    cudnn_attention: bool = False
    in_training: bool = False

    @classmethod
    def of(cls, dtype: DTypeLike, hardware: Hardware | None = None) -> Self:
        """Returns the arithmetic for the hardware, by default this host's, with the attention that the user chose."""
        hardware, dtype = hardware or local_hardware(), jnp.dtype(dtype)
        attention = os.environ.get("JAXSHIFT_ATTENTION") or "xla"
        if attention not in ("xla", "cudnn"):
            raise InputError(f"JAXSHIFT_ATTENTION is {attention!r}. Set it to xla or cudnn.")
        if attention == "cudnn" and (hardware.platform != "gpu" or dtype == jnp.float32):
            raise InputError("JAXSHIFT_ATTENTION=cudnn needs an NVIDIA GPU and bfloat16. Unset it.")
        return cls(dtype=dtype, hardware=hardware, cudnn_attention=attention == "cudnn")

    @property
    def activation_dtype(self) -> np.dtype:
        """An accelerator waits for memory, so its activations are narrow. A CPU would only convert them back."""
        return jnp.dtype(jnp.float32) if self.hardware.is_cpu else self.dtype

    @property
    def residual_dtype(self) -> np.dtype:
        return self.activation_dtype if self.in_training else jnp.dtype(jnp.float32)

    def dense(self, x: Float[Array, "tokens inputs"], *layers: nnx.Linear) -> Float[Array, "tokens outputs"]:
        """Returns the outputs of one or more dense layers side by side, from one matrix product."""
        kernel = jnp.concatenate([layer.kernel[...] for layer in layers], axis=1)
        if not self.hardware.is_cpu:
            y = x.astype(self.dtype) @ kernel.astype(self.dtype)
        elif self.in_training:
            y = _cpu_product(self.dtype, x, kernel)
        else:
            y = _product(x.astype(self.dtype), kernel.astype(self.dtype))
        biases = [layer.bias[...] for layer in layers if layer.bias is not None]
        # Added in float32, so that its gradient is summed in float32.
        return (y + jnp.concatenate(biases)).astype(y.dtype) if biases else y

    def activate(self, name: str, x: Array) -> Array:
        return ACTIVATIONS[name](x.astype(jnp.float32)).astype(x.dtype)

    def project(self, x: Float[Array, "tokens hidden"], *layers: nnx.Linear) -> list[Float[Array, "tokens hidden"]]:
        """Returns the outputs of several dense layers of one width. An accelerator takes them from one product."""
        if self.hardware.is_cpu:
            return [self.dense(x, layer) for layer in layers]
        return jnp.split(self.dense(x, *layers), len(layers), axis=1)

    def attend(
        self,
        query: Float[Array, "batch seq heads features"],
        key: Float[Array, "batch seq heads features"],
        value: Float[Array, "batch seq heads features"],
        visible: Bool[Array, "batch seq seq"],
        *,
        bias: Float[Array, "batch heads seq seq"] | None = None,
        drop: Callable[[Array], Array] = lambda weights: weights,
    ) -> Float[Array, "tokens hidden"]:
        """Returns scaled dot-product attention. `bias` is added to the scores, and `drop` is the weights' dropout."""
        flat_shape = query.shape[0] * query.shape[1], -1
        if self.cudnn_attention and bias is None:
            attended = jax.nn.dot_product_attention(query, key, value, mask=visible[:, None], implementation="cudnn")
            return attended.reshape(flat_shape)
        query *= query.shape[-1] ** -0.5
        scores = jnp.einsum("bqhd,bkhd->bhqk", query, key, preferred_element_type=self.residual_dtype)
        scores = scores.astype(jnp.float32) if bias is None else scores.astype(jnp.float32) + bias
        weights = jax.nn.softmax(jnp.where(visible[:, None], scores, -1e9))
        weights = drop(weights).astype(value.dtype)
        return jnp.einsum("bhqk,bkhd->bqhd", weights, value).reshape(flat_shape)

    def add_and_normalize(self, norm: nnx.LayerNorm, residual: Array, update: Array) -> Array:
        return norm(residual.astype(jnp.float32) + update).astype(self.residual_dtype)


def _entry(stacked: Any, index: int) -> Any:
    return jax.tree.map(lambda array: array[index], stacked)


def scan_layers(
    apply: Callable[[Any, State, Any], State], layers: nnx.Module, x: State, per_layer: Any, *, unroll: bool
) -> State:
    """Passes `x` through an encoder's layers.

    Args:
        apply: Takes one layer, its input and its slice of `per_layer`.
        layers: One module whose weights are stacked along a first axis, or an `nnx.List` of layers, which may differ.
        x: The first layer's input: an array, or several.
        per_layer: Arrays with an entry for each layer: dropout seeds, and whatever else sets the layers apart.
        unroll: Whether to compile each layer of a stack on its own, which runs faster and compiles more slowly.
    """

    # Keeping only the products for the backward pass halves its memory, and on a CPU saves a fifth of its time.
    @functools.partial(
        jax.checkpoint, policy=jax.checkpoint_policies.dots_with_no_batch_dims_saveable, prevent_cse=False
    )
    def apply_one(x: State, entry: tuple[nnx.Module, Any]) -> tuple[State, None]:
        layer, own = entry
        return apply(layer, x, own), None

    if not isinstance(layers, nnx.List):
        return jax.lax.scan(apply_one, x, (layers, per_layer), unroll=unroll)[0]
    for index, layer in enumerate(layers):
        x, _ = apply_one(x, (layer, _entry(per_layer, index)))
    return x


def for_inference(network: Network) -> Network:
    """Returns a copy of a network that holds an encoder, set up to run many batches and not to be trained or saved.

    An accelerator's layers are unrolled. For bfloat16, the kernels are rounded once instead of for every batch, and the
    layers are unstacked: on a CPU, XLA would widen a whole bfloat16 stack to float32 before it took a slice.
    """
    network = nnx.clone(network)
    encoders: list[Any] = [module for _, module in nnx.iter_modules(network) if hasattr(module, "arithmetic")]
    for encoder in encoders:
        arithmetic, layers = encoder.arithmetic, encoder.layers
        encoder.unroll = encoder.unroll or not arithmetic.hardware.is_cpu
        if arithmetic.dtype == jnp.float32:
            continue
        for _, layer in nnx.iter_modules(layers):
            if isinstance(layer, nnx.Linear):
                layer.kernel = nnx.Param(layer.kernel[...].astype(arithmetic.dtype))
        if not isinstance(layers, nnx.List):
            num_layers = len(jax.tree.leaves(layers)[0])
            encoder.layers = nnx.List([_entry(layers, index) for index in range(num_layers)])
    return network
