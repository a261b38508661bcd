"""The PointGroup head: offsets to organ centres, proposals, and a ScoreNet that rates them."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int
from scipy.special import expit

from phenojax import ops
from phenojax.grouping.edges import EdgeGrouping
from phenojax.grouping.proposals import MAX_PROPOSALS, propose, suppress
from phenojax.nn.heads.base import (
    MAX_ORGANS,
    HeadInputs,
    Losses,
    OrganHead,
    Organs,
    Sample,
    Targets,
    length,
    nearest_organs,
    weighted_mean,
)
from phenojax.nn.layers.batch_norm import SharedMLP
from phenojax.nn.layers.blocks import Pointwise, normalize
from phenojax.nn.layers.shape_features import local_shape
from phenojax.ops.backend import search_on_host

_OFFSET_WIDTH, _SCORE_WIDTH = 64, 16
_SCORE_WARM_UP = 1 / 3  # before this, proposals are too poor to learn their scores from
_SHIFT_UNIT = 4  # point spacings: brings the offset error to the size of the other terms


class Proposals(NamedTuple):
    centre: Float[Array, "batch points 3"]  # in the unit of the input points
    spacing: Float[Array, " batch"]
    members: Int[Array, "batch 2 points"]  # each point's proposal in each clustering; 0 is none
    score_logits: Float[Array, "batch 2 proposals"]


class PooledProposals(NamedTuple):
    """Those of all rotations."""

    centre: Float[np.ndarray, "sample 3"]  # in point spacings
    members: Int[np.ndarray, "clusterings sample"]
    scores: Float[np.ndarray, "clusterings proposals"]


class PointGroupHead(OrganHead):
    stored_name = "proposals"

    @nn.compact
    def __call__(self, given: HeadInputs) -> Proposals:
        features, points, mask = given.features.points, given.points, given.mask
        spacing = local_shape(points, mask, given.neighbours).spacing
        classes = given.class_logits.argmax(-1)
        classes = jnp.where(mask & jnp.array(self.has_instances)[classes], classes, -1)
        hidden = SharedMLP((_OFFSET_WIDTH,), name="offset_mlp")(features, mask)
        offset = 3 * Pointwise(3, name="offset")(hidden)
        centre = points + offset * spacing
        members = search_on_host(propose, (len(mask), 2, mask.shape[1]), points, centre, classes)

        own = Pointwise(_SCORE_WIDTH, name="score_input")(features)
        places = jax.lax.stop_gradient((points / spacing, centre / spacing))
        score_net = ScoreNet(name="score_net")
        logits = [score_net(own, *places, members[:, row]) for row in range(2)]
        return Proposals(centre, spacing[:, 0, 0], members, jnp.stack(logits, 1))

    @nn.nowrap
    def losses(self, outputs: Proposals, targets: Targets) -> Losses:
        """The offset's L1 error and direction, and each proposal's score."""
        points, organ = targets.points, targets.organ
        centres, sizes = ops.segment_mean(points, organ, MAX_ORGANS)
        unit = _SHIFT_UNIT * outputs.spacing[:, None, None]
        true, offset = (
            (ops.gather(centres, organ) - points) / unit,
            (outputs.centre - points) / unit,
        )
        cosine = (true * offset).sum(-1) / (length(true) * length(offset))

        batch, clusterings, count = outputs.score_logits.shape
        rows = jnp.arange(batch)[:, None, None], jnp.arange(clusterings)[:, None]
        shared = jnp.zeros((batch, clusterings, count, MAX_ORGANS))
        shared = shared.at[*rows, outputs.members, organ[:, None]].add(1)
        size = shared.sum(-1, keepdims=True)
        iou = (shared / jnp.maximum(size + sizes[:, None, None] - shared, 1))[..., 1:].max(-1)
        score = optax.sigmoid_binary_cross_entropy(
            outputs.score_logits, jnp.clip(2 * iou - 0.5, 0, 1)
        )
        rated = (size[..., 0] > 0) & (jnp.arange(count) > 0) & (organ > 0).any(1)[:, None, None]
        return {
            "shift": weighted_mean(jnp.abs(offset - true).sum(-1), organ > 0),
            "direction": weighted_mean(1 - cosine, organ > 0),
            "score": weighted_mean(score, rated) * (targets.progress >= _SCORE_WARM_UP),
        }

    @nn.nowrap
    def decode(self, outputs: Proposals, sample: Sample) -> PooledProposals:
        return PooledProposals(
            sample.mean_place(np.asarray(outputs.centre)) / float(outputs.spacing[0]),
            np.concatenate(outputs.members)[:, : len(sample.points)],
            np.concatenate(expit(outputs.score_logits)),
        )

    @nn.nowrap
    def group(
        self,
        decoded: PooledProposals,
        classes: Int[np.ndarray, " sample"],
        certainty: Float[np.ndarray, " sample"],
        settings: EdgeGrouping,
    ) -> Organs:
        organ, scores = suppress(decoded.members * (classes >= 0), decoded.scores)
        # Rotations may disagree on a point's class; an organ has that of its first point.
        organs, first = np.unique(organ, return_index=True)
        organ[classes != classes[first][np.searchsorted(organs, organ)]] = 0
        owned, centre = organ > 0, decoded.centre
        return nearest_organs(centre[owned], classes[owned], organ[owned], centre, classes), scores


class ScoreNet(nn.Module):
    """A small PointNet on each proposal, centred and scaled to its own size."""

    @nn.compact
    def __call__(
        self,
        features: Float[Array, "batch points channels"],
        position: Float[Array, "batch points 3"],
        centre: Float[Array, "batch points 3"],
        proposal: Int[Array, "batch points"],
    ) -> Float[Array, "batch proposals"]:
        middle, size = ops.segment_mean(position, proposal, MAX_PROPOSALS)
        relative, miss = (x - ops.gather(middle, proposal) for x in (position, centre))
        lengths = jnp.stack([jnp.linalg.norm(x, axis=-1) for x in (relative, miss)], -1)
        typical = ops.segment_mean(lengths, proposal, MAX_PROPOSALS)[0] + 0.1
        radius = ops.gather(typical[..., :1], proposal)
        shape = jnp.concatenate([relative, miss, lengths], -1) / radius
        each = nn.relu(features + Pointwise(_SCORE_WIDTH, name="shape")(shape))
        pooled = [ops.segment_mean(each, proposal, MAX_PROPOSALS)[0], jnp.log(typical)]
        pooled.append(jnp.log1p(size[..., None]) - 4)
        hidden = Pointwise(4 * _SCORE_WIDTH, name="hidden")(jnp.concatenate(pooled, -1))
        return Pointwise(1, name="score")(nn.relu(normalize(hidden)))[..., 0]
