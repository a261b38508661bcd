"""The PointGroup head: offsets to organ centres, proposals, and a ScoreNet that rates them."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from phenojax import ops
from phenojax.grouping.proposals import MAX_PROPOSALS, propose
from phenojax.nn.layers.batch_norm import SharedMLP
from phenojax.nn.layers.blocks import Pointwise, normalize
from phenojax.ops.backend import search_on_host

_OFFSET_WIDTH, _SCORE_WIDTH = 64, 16


class Proposals(NamedTuple):
    centre: Float[Array, "batch points 3"]  # in the unit of the input points
    spacing: Float[Array, " batch"]
    members: Int[Array, "batch 2 points"]  # each point's proposal in each clustering; 0 is none
    score_logits: Float[Array, "batch 2 proposals"]


class PointGroupHead(nn.Module):
    @nn.compact
    def __call__(
        self,
        features: Float[Array, "batch points channels"],
        points: Float[Array, "batch points 3"],
        mask: Bool[Array, "batch points"],
        spacing: Float[Array, "batch 1 1"],
        classes: Int[Array, "batch points"],
    ) -> Proposals:
        """`classes` is negative for points that belong to no organ."""
        hidden = SharedMLP((_OFFSET_WIDTH,), name="offset_mlp")(features, mask)
        offset = 3 * Pointwise(3, name="offset")(hidden)
        centre = points + offset * spacing
        members = search_on_host(propose, (len(mask), 2, mask.shape[1]), points, centre, classes)

        own = Pointwise(_SCORE_WIDTH, name="score_input")(features)
        places = jax.lax.stop_gradient((points / spacing, centre / spacing))
        score_net = ScoreNet(name="score_net")
        logits = [score_net(own, *places, members[:, row]) for row in range(2)]
        return Proposals(centre, spacing[:, 0, 0], members, jnp.stack(logits, 1))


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
