"""The default organ head: each organ's centre and radius, and which neighbours share an organ."""

from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int
from scipy.special import expit

from phenojax import ops
from phenojax.grouping.edges import EdgeGrouping, OrganCues, group_by_edges, organ_scores
from phenojax.nn.heads.base import (
    MAX_ORGANS,
    HeadInputs,
    Losses,
    OrganHead,
    Organs,
    Sample,
    Targets,
    length,
    weighted_mean,
)
from phenojax.nn.layers.blocks import Pointwise
from phenojax.nn.layers.shape_features import LocalShape, local_shape, quadratic_form

EMBEDDING_WIDTH = 8
_EDGE_WIDTH = 8
_HIDDEN_WIDTH = 48
_PULL_MARGIN = 0.25
_PUSH_MARGIN = 2.5


class EdgeOutputs(NamedTuple):
    """Lengths are in the unit of the input points."""

    centre: Float[Array, "batch points 3"]
    log_radius: Float[Array, "batch points"]
    embedding: Float[Array, "batch points embedding"]
    edges: Int[Array, "batch points k"]
    same_organ_logits: Float[Array, "batch points k"]
    spacing: Float[Array, " batch"]


class EdgeHead(OrganHead):
    stored_name = "organs"
    loss_weights: ClassVar[dict[str, float]] = {"edge": 2.0, "radius": 0.5, "embedding": 0.2}

    @nn.compact
    def __call__(self, given: HeadInputs) -> EdgeOutputs:
        points, edges = given.points, given.neighbours
        shape = local_shape(points, given.mask, edges)
        hidden = nn.relu(Pointwise(_HIDDEN_WIDTH, name="hidden")(given.features.points))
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
        return EdgeOutputs(
            centre=points + offset * shape.spacing,
            log_radius=(log_radius + jnp.log(shape.spacing))[..., 0],
            embedding=embedding,
            edges=edges,
            same_organ_logits=logits,
            spacing=shape.spacing[:, 0, 0],
        )

    @nn.nowrap
    def losses(self, outputs: EdgeOutputs, targets: Targets) -> Losses:
        """Points of organ 0 teach nothing. Others weigh size^-1/2, so that small organs count."""
        points, organ = targets.points, targets.organ
        centres, sizes = ops.segment_mean(points, organ, MAX_ORGANS)
        centre = ops.gather(centres, organ)
        squared_radii, _ = ops.segment_mean(
            jnp.square(points - centre).sum(-1, keepdims=True), organ, MAX_ORGANS
        )
        radius = jnp.maximum(
            jnp.sqrt(ops.gather(squared_radii[..., 0], organ)), outputs.spacing[:, None]
        )
        weight = (organ > 0) * jax.lax.rsqrt(jnp.maximum(ops.gather(sizes, organ), 1))

        other = ops.gather(organ, outputs.edges)
        same = other == organ[..., None]
        edge = optax.sigmoid_binary_cross_entropy(
            outputs.same_organ_logits, same.astype(jnp.float32)
        )

        means, _ = ops.segment_mean(outputs.embedding, organ, MAX_ORGANS)
        pull = jax.nn.relu(length(outputs.embedding - ops.gather(means, organ)) - _PULL_MARGIN) ** 2
        # Only organs that touch need different embeddings: each point pushes one neighbour's away.
        rival = jnp.where(same, 0, other).max(-1)
        apart = length(ops.gather(means, organ) - ops.gather(means, rival))
        push = jax.nn.relu(_PUSH_MARGIN - apart) ** 2
        return {
            "edge": weighted_mean(edge, weight[..., None] * (other > 0)),
            "offset": weighted_mean(length(outputs.centre - centre, radius), weight),
            "radius": weighted_mean(jnp.abs(outputs.log_radius - jnp.log(radius)), weight),
            "embedding": weighted_mean(pull, weight) + weighted_mean(push, weight * (rival > 0)),
        }

    @nn.nowrap
    def decode(self, outputs: EdgeOutputs, sample: Sample) -> OrganCues:
        count, spacing = len(sample.points), float(outputs.spacing[0])
        edges = np.asarray(outputs.edges)[:, :count]
        # A device that searches each rotation anew may order ties otherwise; sorting aligns them.
        order = np.argsort(edges, axis=-1)
        logits = np.take_along_axis(np.asarray(outputs.same_organ_logits)[:, :count], order, -1)
        return OrganCues(
            points=sample.points / spacing,
            centre=sample.mean_place(np.asarray(outputs.centre)) / spacing,
            radius=self.radii(outputs, sample),
            edges=np.sort(edges[0], axis=-1),
            same_organ=np.mean(expit(logits), axis=0),
        )

    @nn.nowrap
    def group(
        self,
        decoded: OrganCues,
        classes: Int[np.ndarray, " sample"],
        certainty: Float[np.ndarray, " sample"],
        settings: EdgeGrouping,
    ) -> Organs:
        organ = group_by_edges(decoded, classes, certainty, settings)
        return organ, organ_scores(decoded, organ, certainty)

    @nn.nowrap
    def radii(self, outputs: EdgeOutputs, sample: Sample) -> Float[np.ndarray, " sample"]:
        log_radius = np.mean(outputs.log_radius[:, : len(sample.points)], axis=0)
        return np.exp(log_radius) / float(outputs.spacing[0])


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
