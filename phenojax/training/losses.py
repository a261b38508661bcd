"""What the heads are trained on."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from phenojax import ops
from phenojax.nn.heads.edges import OrganOutputs
from phenojax.nn.heads.pointgroup import Proposals
from phenojax.nn.segmenter import Outputs
from phenojax.training.examples import MAX_ORGANS, Example

WEIGHTS = {"edge": 2.0, "radius": 0.5, "embedding": 0.2}  # the other terms weigh 1
_SCORE_WARM_UP = 1 / 3  # before this, proposals are too poor to learn their scores from
_SHIFT_UNIT = 4  # point spacings: brings the offset error to the size of the other terms
_PULL_MARGIN = 0.25
_PUSH_MARGIN = 2.5

Scalar = Float[Array, ""]


def total_loss(outputs: Outputs, batch: Example, share: float) -> tuple[Scalar, dict[str, Scalar]]:
    """`share` is how much of the schedule has passed."""
    # Left out of the softmax, an unmarked class is neither taught nor unlearned.
    logits = jnp.where(batch.unmarked[:, None], -1e4, outputs.class_logits)
    terms = class_losses(logits, batch.allowed)
    if isinstance(outputs.organs, OrganOutputs):
        terms |= organ_losses(outputs.organs, batch.inputs.points, batch.organ)
    elif isinstance(outputs.organs, Proposals):
        terms |= proposal_losses(outputs.organs, batch.inputs.points, batch.organ)
        terms["score"] *= share >= _SCORE_WARM_UP
    if outputs.period_logits is not None:
        period = optax.softmax_cross_entropy_with_integer_labels(
            outputs.period_logits, jnp.maximum(batch.period - 1, 0)
        )
        terms["period"] = _weighted_mean(period, batch.period > 0)
    return jnp.array([WEIGHTS.get(name, 1.0) * term for name, term in terms.items()]).sum(), terms


def class_losses(
    logits: Float[Array, "batch points classes"], allowed: Bool[Array, "batch points classes"]
) -> dict[str, Scalar]:
    """A merged label allows several classes, whose probabilities add; a missing one allows none."""
    labelled = allowed.any(-1)
    log_probabilities = jax.nn.log_softmax(logits)
    among_allowed = jnp.where(allowed | ~labelled[..., None], log_probabilities, -1e9)
    cross_entropy = -jax.nn.logsumexp(among_allowed, axis=-1)

    # One minus a soft IoU per class, so that rare classes count. It never splits a merged label.
    probabilities = jnp.exp(log_probabilities) * labelled[..., None]
    share = jax.lax.stop_gradient(jax.nn.softmax(among_allowed)) * labelled[..., None]
    missed = (share * (1 - jnp.exp(-cross_entropy))[..., None]).sum((0, 1))
    false = jnp.where(allowed, 0, probabilities).sum((0, 1))
    true = share.sum((0, 1))
    overlap = _weighted_mean((missed + false) / (true + false + 1), true / (true + 20))
    return {"class": _weighted_mean(cross_entropy, labelled), "overlap": overlap}


def organ_losses(
    outputs: OrganOutputs, points: Float[Array, "batch points 3"], organ: Int[Array, "batch points"]
) -> dict[str, Scalar]:
    """Points of organ 0 teach nothing. Others weigh size^-1/2, so that small organs count."""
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
    edge = optax.sigmoid_binary_cross_entropy(outputs.same_organ_logits, same.astype(jnp.float32))

    means, _ = ops.segment_mean(outputs.embedding, organ, MAX_ORGANS)
    pull = jax.nn.relu(_length(outputs.embedding - ops.gather(means, organ)) - _PULL_MARGIN) ** 2
    # Only organs that touch need different embeddings: each point pushes against one neighbour's.
    rival = jnp.where(same, 0, other).max(-1)
    apart = _length(ops.gather(means, organ) - ops.gather(means, rival))
    push = jax.nn.relu(_PUSH_MARGIN - apart) ** 2
    return {
        "edge": _weighted_mean(edge, weight[..., None] * (other > 0)),
        "offset": _weighted_mean(_length(outputs.centre - centre, radius), weight),
        "radius": _weighted_mean(jnp.abs(outputs.log_radius - jnp.log(radius)), weight),
        "embedding": _weighted_mean(pull, weight) + _weighted_mean(push, weight * (rival > 0)),
    }


def proposal_losses(
    outputs: Proposals, points: Float[Array, "batch points 3"], organ: Int[Array, "batch points"]
) -> dict[str, Scalar]:
    """PointGroup's: the offset's L1 error and direction, and each proposal's score."""
    centres, sizes = ops.segment_mean(points, organ, MAX_ORGANS)
    unit = _SHIFT_UNIT * outputs.spacing[:, None, None]
    true, offset = (ops.gather(centres, organ) - points) / unit, (outputs.centre - points) / unit
    cosine = (true * offset).sum(-1) / (_length(true) * _length(offset))

    batch, clusterings, count = outputs.score_logits.shape
    rows = jnp.arange(batch)[:, None, None], jnp.arange(clusterings)[:, None]
    shared = jnp.zeros((batch, clusterings, count, MAX_ORGANS))
    shared = shared.at[*rows, outputs.members, organ[:, None]].add(1)
    size = shared.sum(-1, keepdims=True)
    iou = (shared / jnp.maximum(size + sizes[:, None, None] - shared, 1))[..., 1:].max(-1)
    score = optax.sigmoid_binary_cross_entropy(outputs.score_logits, jnp.clip(2 * iou - 0.5, 0, 1))
    rated = (size[..., 0] > 0) & (jnp.arange(count) > 0) & (organ > 0).any(1)[:, None, None]
    return {
        "shift": _weighted_mean(jnp.abs(offset - true).sum(-1), organ > 0),
        "direction": _weighted_mean(1 - cosine, organ > 0),
        "score": _weighted_mean(score, rated),
    }


def _length(vectors: Float[Array, "*points dims"], unit: Array | float = 1.0) -> Array:
    """The epsilon keeps the gradient finite at zero."""
    return jnp.sqrt(jnp.square(vectors).sum(-1) / unit**2 + 1e-6)


def _weighted_mean(values: Array, weights: Array) -> Scalar:
    return (values * weights).sum() / jnp.maximum(weights.sum(), 1e-6)
