"""The heads that choose: each point's class, and the whole plant's growth period."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float

from phenojax.nn.heads.base import Head, HeadInputs, Losses, Sample, Targets, weighted_mean
from phenojax.nn.layers.blocks import Pointwise

PERIODS = 4
CLASS_LAYER = "class_head"
_PERIOD_WIDTH = 48


class ClassHead(Head):
    classes: int

    @nn.compact
    def __call__(self, given: HeadInputs) -> Float[Array, "batch points classes"]:
        # Exports hold this layer, and the period head's, beside the backbone.
        return Pointwise(self.classes, name=CLASS_LAYER, parent=self.parent)(given.features.points)

    @nn.nowrap
    def losses(self, outputs: Float[Array, "batch points classes"], targets: Targets) -> Losses:
        # Left out of the softmax, an unmarked class is neither taught nor unlearned.
        return class_losses(jnp.where(targets.unmarked[:, None], -1e4, outputs), targets.allowed)

    @nn.nowrap
    def activate(self, outputs: Array) -> Float[Array, "batch points classes"]:
        return nn.softmax(outputs)

    @nn.nowrap
    def decode(self, outputs: np.ndarray, sample: Sample) -> Float[np.ndarray, "sample classes"]:
        return outputs.mean(0)[: len(sample.points)]


class PeriodHead(Head):
    counts_organs: bool  # whether it also reads the point labels

    @nn.compact
    def __call__(self, given: HeadInputs) -> Float[Array, "batch 4"]:
        cloud = given.features.cloud
        if self.counts_organs:
            cloud = jnp.concatenate([cloud, _log_counts(given.class_logits, given.mask)], -1)
            hidden = Pointwise(_PERIOD_WIDTH, name="period_hidden", parent=self.parent)
            cloud = nn.relu(hidden(cloud))
        return Pointwise(PERIODS, name="period", parent=self.parent)(cloud)[:, 0]

    @nn.nowrap
    def losses(self, outputs: Float[Array, "batch 4"], targets: Targets) -> Losses:
        true = jnp.maximum(targets.period - 1, 0)
        period = optax.softmax_cross_entropy_with_integer_labels(outputs, true)
        return {"period": weighted_mean(period, targets.period > 0)}

    @nn.nowrap
    def activate(self, outputs: Array) -> Float[Array, "batch 4"]:
        return nn.softmax(outputs)

    @nn.nowrap
    def decode(self, outputs: np.ndarray, sample: Sample) -> Float[np.ndarray, "4"]:
        return outputs.mean(0)


def class_losses(
    logits: Float[Array, "batch points classes"], allowed: Bool[Array, "batch points classes"]
) -> Losses:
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
    overlap = weighted_mean((missed + false) / (true + false + 1), true / (true + 20))
    return {"class": weighted_mean(cross_entropy, labelled), "overlap": overlap}


def _log_counts(
    class_logits: Float[Array, "batch points classes"], mask: Bool[Array, "batch points"]
) -> Float[Array, "batch 1 2*classes"]:
    """How many points of each class there are, and how many sure ones."""
    chances = nn.softmax(class_logits) * mask[..., None]
    return jnp.log(jnp.concatenate([chances, chances**4], -1).sum(1, keepdims=True) + 0.1)
