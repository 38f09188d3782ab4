"""A linear-chain conditional random field (Lafferty et al., 2001)."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int


class CRF(nnx.Module):
    """Scores one sentence's tag sequences. `real` marks its words, which come before any padding."""

    def __init__(self, num_tags: int) -> None:
        self.start = nnx.Param(jnp.zeros(num_tags))
        self.transitions = nnx.Param(jnp.zeros((num_tags, num_tags)))
        self.end = nnx.Param(jnp.zeros(num_tags))

    def score(self, emissions: Float[Array, "seq tags"], tags: Int[Array, " seq"], real: Bool[Array, " seq"]) -> Array:
        emitted = jnp.take_along_axis(emissions, tags[:, None], axis=1)[:, 0]
        moved = self.transitions[...][tags[:-1], tags[1:]]
        ends = self.start[...][tags[0]] + self.end[...][tags[jnp.maximum(real.sum() - 1, 0)]]
        return ends + jnp.where(real, emitted, 0).sum() + jnp.where(real[1:], moved, 0).sum()

    def log_partition(self, emissions: Float[Array, "seq tags"], real: Bool[Array, " seq"]) -> Array:
        """Returns the log of the summed exponentiated scores of all sequences."""
        transitions = self.transitions[...]

        def step(totals: Array, word: tuple[Array, Array]) -> tuple[Array, None]:
            emitted, is_real = word
            return jnp.where(is_real, jax.nn.logsumexp(totals[:, None] + transitions, axis=0) + emitted, totals), None

        totals, _ = jax.lax.scan(step, self.start[...] + emissions[0], (emissions[1:], real[1:]))
        return jax.nn.logsumexp(totals + self.end[...])

    def negative_log_likelihood(
        self, emissions: Float[Array, "seq tags"], tags: Int[Array, " seq"], real: Bool[Array, " seq"]
    ) -> Array:
        return self.log_partition(emissions, real) - self.score(emissions, tags, real)

    def decode(self, emissions: Float[Array, "seq tags"], real: Bool[Array, " seq"]) -> tuple[Array, Array]:
        """Returns the best sequence (Viterbi), and the marginal probability of each of its tags."""
        transitions = self.transitions[...]

        def forward(best: Array, word: tuple[Array, Array]) -> tuple[Array, Array]:
            emitted, is_real = word
            paths = best[:, None] + transitions
            return jnp.where(is_real, paths.max(0) + emitted, best), jnp.where(
                is_real, paths.argmax(0), jnp.arange(len(best))
            )

        best, came_from = jax.lax.scan(forward, self.start[...] + emissions[0], (emissions[1:], real[1:]))
        last = jnp.argmax(best + self.end[...])
        first, rest = jax.lax.scan(lambda tag, pointers: (pointers[tag], tag), last, came_from, reverse=True)
        tags = jnp.concatenate([first[None], rest])
        marginals = jax.grad(self.log_partition)(emissions, real)
        return tags, jnp.take_along_axis(marginals, tags[:, None], axis=1)[:, 0]
