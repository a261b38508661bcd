"""What every head offers."""

from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from phenojax.geometry.neighbours import nearest
from phenojax.grouping.edges import EdgeGrouping
from phenojax.nn.backbones.base import Features

MAX_ORGANS = 1024  # in one example; any beyond it are left without an organ label
_REACH = 4  # in point spacings: how far a point may lie from the organ that it joins

Scalar = Float[Array, ""]
Losses = dict[str, Scalar]
# Each point's organ, from 1, and each organ's score.
Organs = tuple[Int[np.ndarray, " sample"], Float[np.ndarray, " organs+1"]]


class HeadInputs(NamedTuple):
    features: Features
    points: Float[Array, "batch points 3"]
    mask: Bool[Array, "batch points"]
    neighbours: Int[Array, "batch points k"]
    class_logits: Float[Any, "batch points classes"]  # None for the class head, which runs first


class Targets(NamedTuple):
    points: Float[Array, "batch points 3"]
    allowed: Bool[Array, "batch points classes"]  # the outputs that agree with the label
    organ: Int[Array, "batch points"]  # from 1; 0 is none, or not known
    period: Int[Array, " batch"]  # 0 is not known
    unmarked: Bool[Array, "batch classes"]  # outputs that the labels say nothing about
    progress: float  # the share of the schedule that has passed


class Sample(NamedTuple):
    """Points that the network has seen once in each rotation."""

    points: Float[np.ndarray, "sample 3"]
    rotations: Float[np.ndarray, "rotations 3 3"]

    def mean_place(
        self, places: Float[np.ndarray, "rotations budget 3"]
    ) -> Float[np.ndarray, "sample 3"]:
        """Of a place that was predicted for each point, in the sample's own frame."""
        return (places[:, : len(self.points)] @ self.rotations.swapaxes(1, 2)).mean(0)


class Head(nn.Module):
    """Its outputs are any tree of batched arrays, which only the head itself reads."""

    loss_weights: ClassVar[dict[str, float]] = {}  # the other terms weigh 1

    def __call__(self, given: HeadInputs) -> Any:
        raise NotImplementedError

    @nn.nowrap
    def losses(self, outputs: Any, targets: Targets) -> Losses:
        raise NotImplementedError

    @nn.nowrap
    def activate(self, outputs: Any) -> Any:
        """The part of decoding that is compiled with the network."""
        return outputs

    @nn.nowrap
    def decode(self, outputs: Any, sample: Sample) -> Any:
        """One answer, on the host, from activated outputs whose batch is the sample's rotations."""
        raise NotImplementedError


class OrganHead(Head):
    """A head that tells one organ from the next. Its outputs have each cloud's point `spacing`."""

    stored_name: ClassVar[str]  # of its layers in an export

    has_instances: tuple[bool, ...]  # for each output class

    @nn.nowrap
    def group(
        self,
        decoded: Any,
        classes: Int[np.ndarray, " sample"],
        certainty: Float[np.ndarray, " sample"],
        settings: EdgeGrouping,
    ) -> Organs:
        """Points of a negative class are left out."""
        raise NotImplementedError

    @nn.nowrap
    def radii(self, outputs: Any, sample: Sample) -> Float[np.ndarray, " sample"] | None:
        """Of each point's organ, in point spacings, if the head predicts them."""
        return None


def nearest_organs(
    hosts: Float[np.ndarray, "hosts 3"],
    host_classes: Int[np.ndarray, " hosts"],
    host_organs: Int[np.ndarray, " hosts"],
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
) -> Int[np.ndarray, " points"]:
    """Each point takes the organ of the nearest host of its class, if one is within reach."""
    organs = np.zeros(len(points), np.int32)
    for class_id in np.unique(host_classes[host_classes >= 0]):
        members, alike = classes == class_id, host_classes == class_id
        gap, host = nearest(hosts[alike], points[members], 1)
        organs[members] = np.where(gap[:, 0] < _REACH, host_organs[alike][host[:, 0]], 0)
    return organs


def length(vectors: Float[Array, "*points dims"], unit: Array | float = 1.0) -> Array:
    """The epsilon keeps the gradient finite at zero."""
    return jnp.sqrt(jnp.square(vectors).sum(-1) / unit**2 + 1e-6)


def weighted_mean(values: Array, weights: Array) -> Scalar:
    return (values * weights).sum() / jnp.maximum(weights.sum(), 1e-6)
