"""Central moment discrepancy (Zellinger et al., 2017): matches the moments of the two domains' features."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped

from jaxshift import option
from jaxshift.adaptation.method import Features, Method
from jaxshift.models.losses import masked_mean

# Keeps the gradient of a norm finite where two moments are equal.
_FLOOR = 1e-12


def central_moment_discrepancy(
    z: Float[Array, "*places features"],
    is_source: Shaped[Array, "*places"],
    is_target: Shaped[Array, "*places"],
    *,
    num_moments: int = 5,
    axis_name: str | None = None,
) -> Float[Array, ""]:
    """Returns the summed distances between the domains' means and central moments, for features from 0 to 1.

    The masks may be floats, which weigh the places.
    """

    def moments(mask: Array) -> Float[Array, "moments features"]:
        mean = masked_mean(z, mask, axis_name=axis_name)
        higher = [masked_mean((z - mean) ** order, mask, axis_name=axis_name) for order in range(2, num_moments + 1)]
        return jnp.stack([mean, *higher])

    return jnp.sqrt(jnp.sum((moments(is_source) - moments(is_target)) ** 2, axis=-1) + _FLOOR).sum()


def _with_equal_tag_shares(features: Features, logits: Array) -> tuple[Array, Array]:
    """Returns weights of source and target words under which each predicted tag has the same share of both.

    These are importance weights against label shift (Tachet des Combes et al., 2020). A tag that either side of the
    batch lacks has nothing to be compared with.
    """
    tags = logits.argmax(-1)
    one_hot = jax.nn.one_hot(tags, logits.shape[-1])
    source, target = (features.mean(one_hot, mask) for mask in (features.is_source, features.is_target))
    ratios = target / jnp.where(source > 0, source, jnp.inf)
    return features.is_source * ratios[tags], features.is_target & (source > 0)[tags]


@dataclasses.dataclass(frozen=True, kw_only=True)
class CMD(Method):
    """Adds the discrepancy of `sigmoid(hidden)` to the loss."""

    released_defaults: ClassVar[Mapping[str, Any]] = {"weight": 1.0, "standardize": False, "reweight": False}
    weight: float = option.number(0.01, "The discrepancy's weight.")
    num_moments: int = option.integer(5, "How many moments are matched.", high=20)
    standardize: bool = option.switch(
        "Scale each feature to unit variance first, so shrinking gains nothing.", default=True
    )
    reweight: bool = option.switch(
        "Weigh source words to the target's shares of predicted tags, so a different mix costs nothing.", default=True
    )

    def loss(self, module: None, features: Features) -> tuple[Array, dict[str, Array]]:
        hidden = features.hidden
        if self.standardize:
            is_word = features.is_source | features.is_target
            hidden -= features.mean(hidden, is_word)
            hidden *= jax.lax.rsqrt(features.mean(hidden**2, is_word) + _FLOOR)
        sides = features.is_source, features.is_target
        if self.reweight and features.logits is not None:
            sides = _with_equal_tag_shares(features, features.logits)
        discrepancy = central_moment_discrepancy(
            jax.nn.sigmoid(hidden), *sides, num_moments=self.num_moments, axis_name=features.axis_name
        )
        return self.weight * discrepancy, {"discrepancy": discrepancy}
