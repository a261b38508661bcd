"""Predictions that tell one organ from the next."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from phenojax import ops
from phenojax.nn.layers.blocks import Pointwise
from phenojax.nn.layers.shape_features import LocalShape, quadratic_form

EMBEDDING_WIDTH = 8
_EDGE_WIDTH = 8
_HIDDEN_WIDTH = 48


class OrganOutputs(NamedTuple):
    """Lengths are in the unit of the input points."""

    centre: Float[Array, "batch points 3"]
    log_radius: Float[Array, "batch points"]
    embedding: Float[Array, "batch points embedding"]
    edges: Int[Array, "batch points k"]
    same_organ_logits: Float[Array, "batch points k"]
    spacing: Float[Array, " batch"]


class OrganHead(nn.Module):
    @nn.compact
    def __call__(
        self,
        features: Float[Array, "batch points channels"],
        points: Float[Array, "batch points 3"],
        shape: LocalShape,
        edges: Int[Array, "batch points k"],
    ) -> OrganOutputs:
        hidden = nn.relu(Pointwise(_HIDDEN_WIDTH, name="hidden")(features))
        raw = Pointwise(4 + EMBEDDING_WIDTH + _EDGE_WIDTH, name="output")(hidden)
        direction, size, embedding, code = jnp.split(raw, [3, 4, 4 + EMBEDDING_WIDTH], -1)
        log_radius = jnp.clip(0.5 * size + 1, -1, 5)  # in spacings
        offset = 0.5 * direction * jax.lax.stop_gradient(jnp.exp(log_radius))
        shift = jax.lax.stop_gradient((shape.position + offset, jnp.exp(log_radius), embedding))

        # A pair's codes are compared by a weighted distance and a product: no per-edge matrix.
        other = ops.gather(code, edges)
        apart = self.param("apart", nn.initializers.constant(-0.3), (_EDGE_WIDTH,))
        logits = (jnp.abs(other - code[:, :, None]) * apart).sum(-1)
        cues = _edge_cues(shape, edges, *shift)
        # Each point decides how much each cue counts where it lies.
        trust = Pointwise(len(cues) + 1, kernel_init=nn.initializers.zeros, name="trust")(hidden)
        logits += 2 + trust[..., -1:]
        logits += sum((trust[..., i, None] - 0.3) * cue for i, cue in enumerate(cues))
        return OrganOutputs(
            centre=points + offset * shape.spacing,
            log_radius=(log_radius + jnp.log(shape.spacing))[..., 0],
            embedding=embedding,
            edges=edges,
            same_organ_logits=logits,
            spacing=shape.spacing[:, 0, 0],
        )


def _edge_cues(
    shape: LocalShape,
    edges: Int[Array, "batch points k"],
    centre: Float[Array, "batch points 3"],
    radius: Float[Array, "batch points 1"],
    embedding: Float[Array, "batch points embedding"],
) -> list[Float[Array, "batch points k"]]:
    """Reasons to think that two neighbours lie on different organs."""

    def difference(values: Float[Array, "batch points channels"]) -> Array:
        return ops.gather(values, edges) - values[:, :, None]

    def gap(values: Float[Array, "batch points channels"]) -> Array:
        return jnp.linalg.norm(difference(values), axis=-1)

    step = jnp.unstack(difference(shape.position), axis=-1)
    normal = jnp.unstack(shape.normal[:, :, None], axis=-1)
    off_plane = jnp.sqrt(jnp.maximum(quadratic_form(normal, *step), 0))
    cues = [gap(shape.position), 2 * off_plane, 3 * gap(shape.normal)]
    cues += [3 * gap(centre) / radius, 2 * gap(embedding)]
    return [jnp.minimum(cue, 8) for cue in cues]
