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

SAMPLES = 3
_START_STRIDE = 7919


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


def cast_votes(cloud: Thinned, weights: Weights, samples: int = SAMPLES) -> tuple[Votes, float]:
    """Those of the points that lie on an axis, and the spacing."""
    count, layers = stem_points_for(int((cloud.roles == IS_STEM).sum())), NumpyLayers(weights)

    def run(count: int, number: int, rotation: np.ndarray) -> tuple[Sample, Outputs]:
        sample = draw(cloud, count, number * _START_STRIDE)
        return sample, forward(
            layers, sample.inputs._replace(points=sample.inputs.points @ rotation)
        )

    first = run(count, 0, np.eye(3, dtype=np.float32))
    fewer = fewer_if_stout(count, first[1].offset[first[0].inputs.roles[..., IS_STEM] > 0])
    # A small sample costs less and says less, so there are more of them.
    samples = min(samples * MOST_STEM_POINTS // fewer, 3 * samples)
    parts, unit_length = [], 0.0
    for number, rotation in enumerate(even_rotations(samples)):
        reused = number == 0 and fewer == count
        (inputs, centre, spacing, seeds), said = first if reused else run(fewer, number, rotation)
        unit_length = unit_length or spacing
        scale = spacing / unit_length
        offset, direction, ahead, start, tip = (each[0] @ rotation.T for each in said[:5])
        kinds = softmax(said.kind_logits[0], axis=1)
        on_axis = 1 - kinds[:, NO_AXIS]
        votes = Votes(
            (inputs.points[0] + offset) * scale + centre / unit_length,
            unit(direction),
            ahead * scale,
            lengthened(start) * scale,
            lengthened(tip) * scale,
            np.exp(said.log_radius[0]) * scale,
            np.exp(said.log_nodes[0]) / scale,
            kinds[:, :NO_AXIS] / np.maximum(on_axis, 1e-6)[:, None],
            expit(said.below_apex_logit[0]),
            on_axis / (1 + 4 * np.exp(2 * said.log_error[0])),
            np.full(len(seeds), number),
            seeds,
        )
        parts.append(votes.select(on_axis > 0.5))
    return Votes(*map(np.concatenate, zip(*parts, strict=True))), unit_length
