"""What each sampled point says of its axis, from several samples of one scan."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped
from scipy.special import expit, softmax

from phenojax.geometry.frame import even_rotations
from phenojax.geometry.polylines import unit
from phenojax.structure.network import NO_AXIS, NumpyLayers, Outputs, forward, lengthened
from phenojax.structure.sampling import (
    IS_STEM,
    MOST_STEM_POINTS,
    Sample,
    Thinned,
    draw,
    fewer_if_stout,
    stem_points_for,
)
from phenojax.structure.weights import Weights

_SAMPLES, _MOST_SAMPLES = 3, 12
_START_STRIDE = 7919
_VECTORS = 5  # the first fields of `Outputs`, which turn with the sample


class Votes(NamedTuple):
    """Lengths are in the spacing of the first sample."""

    place: Float[np.ndarray, "votes 3"]  # on the axis
    direction: Float[np.ndarray, "votes 3"]  # towards the base
    ahead: Float[np.ndarray, "votes 3"]  # this and the next two are vectors from `place`
    start: Float[np.ndarray, "votes 3"]
    tip: Float[np.ndarray, "votes 3"]
    radius: Float[np.ndarray, " votes"]
    nodes: Float[np.ndarray, " votes"]  # for each spacing of the axis
    kinds: Float[np.ndarray, "votes kinds"]  # probabilities
    below_apex: Float[np.ndarray, " votes"]
    weight: Float[np.ndarray, " votes"]
    sample: Int[np.ndarray, " votes"]
    seed: Int[np.ndarray, " votes"]  # the point of the thinned cloud

    @property
    def samples(self) -> int:
        return int(self.sample.max()) + 1

    def select(self, rows: Shaped[np.ndarray, " rows"]) -> Votes:
        return Votes(*(column[rows] for column in self))


def cast_votes(cloud: Thinned, weights: Weights) -> tuple[Votes, float]:
    """Those of the points that lie on an axis, and the spacing."""
    count, layers = stem_points_for(int((cloud.roles == IS_STEM).sum())), NumpyLayers(weights)

    def said_of(sample: Sample, rotation: Float[np.ndarray, "3 3"]) -> Outputs:
        said = forward(layers, sample.inputs._replace(points=sample.inputs.points @ rotation))
        return Outputs(
            *(x[0] @ rotation.T for x in said[:_VECTORS]), *(x[0] for x in said[_VECTORS:])
        )

    sample = draw(cloud, count, 0)
    first = said_of(sample, np.eye(3, dtype=np.float32))
    fewer = fewer_if_stout(count, first.offset[sample.inputs.roles[0, :, IS_STEM] > 0])
    # A small sample costs less and says less, so there are more of them.
    samples = min(_SAMPLES * MOST_STEM_POINTS // fewer, _MOST_SAMPLES)
    rotations, parts, spacing = even_rotations(2 * samples), [], 0.0
    for number in range(samples):
        # Each sample is seen from opposite sides, once as a mirror image.
        turns = rotations[2 * number], rotations[(2 * number + samples) % len(rotations) | 1]
        if number == 0 and fewer == count:
            said = first, said_of(sample, turns[1])
        else:
            sample = draw(cloud, fewer, number * _START_STRIDE)
            said = said_of(sample, turns[0]), said_of(sample, turns[1])
        spacing = spacing or sample.spacing
        parts.append(_votes_of(sample, said, spacing, number))
    return Votes(*map(np.concatenate, zip(*parts, strict=True))), spacing


def _votes_of(sample: Sample, turns: tuple[Outputs, ...], spacing: float, number: int) -> Votes:
    said, scale = Outputs(*map(np.array, zip(*turns, strict=True))), sample.spacing / spacing
    kinds = softmax(said.kind_logits, axis=2).mean(0)
    on_axis = 1 - kinds[:, NO_AXIS]
    votes = Votes(
        (sample.inputs.points[0] + said.offset.mean(0)) * scale + sample.centre / spacing,
        unit(said.direction.mean(0)),
        said.ahead.mean(0) * scale,
        lengthened(said.start.mean(0)) * scale,
        lengthened(said.tip.mean(0)) * scale,
        np.exp(said.log_radius.mean(0)) * scale,
        np.exp(said.log_nodes).mean(0) / scale,
        kinds[:, :NO_AXIS] / np.maximum(on_axis, 1e-6)[:, None],
        expit(said.below_apex_logit).mean(0),
        on_axis / (1 + 4 * np.exp(2 * said.log_error.mean(0))),
        np.full(len(on_axis), number),
        sample.seeds,
    )
    return votes.select(on_axis > 0.5)
