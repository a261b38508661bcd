"""Showing a scan to the network as several samples, each in several poses."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

from phenojax import ops
from phenojax.core.classes import BACKGROUND
from phenojax.core.errors import InputError
from phenojax.geometry.neighbours import nearest, point_spacing
from phenojax.geometry.sampling import MIN_POINTS, downsample, in_plant_radii
from phenojax.inference.card import Card
from phenojax.inference.inputs import Inputs, joined, network_inputs
from phenojax.nn import Segmenter
from phenojax.nn.heads.base import Sample
from phenojax.nn.segmenter import Outputs

_CARRIED_FROM = 3  # sample points that lend their probabilities to a point between them
_START_STRIDE = 7919
_FLOATER_GAP = 5.0  # in point spacings
_RESOLVED_RADIUS = 3.0  # in point spacings: organs that are smaller begin to merge


class Vote(NamedTuple):
    """What the poses of one sample say."""

    sample: Sample
    seeds: Int[np.ndarray, " sample"]  # the support points that the sample stands on
    probabilities: Float[np.ndarray, "sample classes"]
    period: Float[np.ndarray, "4"] | None
    summary: Float[np.ndarray, " wide"]
    organs: Any  # the organ head's outputs; only the finest sample's are decoded


class Ballot(NamedTuple):
    """What all the samples say."""

    points: Float[np.ndarray, "points 3"]  # in plant radii, as is the support
    support: Float[np.ndarray, "support 3"]
    voxel: Int[np.ndarray, " points"]  # each point's support point
    probabilities: Float[np.ndarray, "support classes"]
    period: Float[np.ndarray, "4"] | None
    summary: Float[np.ndarray, " wide"]
    finest: Vote


def compiled_forward(network: Segmenter) -> Callable[[Any, Inputs], Outputs]:
    """It gives probabilities in place of logits."""

    def forward(weights: Any, inputs: Inputs) -> Outputs:
        own = ["batch_stats"] if network.backbone.takes_one_cloud() else []
        return network.activate(cast(Outputs, network.apply(weights, *inputs, mutable=own)[0]))

    return ops.tuned_jit(forward)


def hold_vote(
    points: Float[np.ndarray, "points 3"],
    card: Card,
    network: Segmenter,
    forward: Callable[[Inputs], Outputs],
    period: Float[np.ndarray, "1 4"],
) -> Ballot:
    sampling = card.sampling
    if len(points) < MIN_POINTS:
        raise _too_few(len(points))
    points = in_plant_radii(points)
    support, voxel = downsample(points, sampling.downsampled_size)
    if len(support) < MIN_POINTS:
        raise _too_few(len(support))
    candidates, heads = sampling.candidates(support), network.heads()
    turns = poses(sampling.samples * sampling.turns).reshape(sampling.samples, -1, 3, 3)

    def vote(number: int, budget: int, turns: Float[np.ndarray, "turns 3 3"]) -> Vote:
        drawn, seeds = sampling.draw(support[candidates], budget, number * _START_STRIDE)
        inputs = network_inputs(drawn, budget, network)._replace(period=period)
        posed = [inputs._replace(points=inputs.points @ pose) for pose in turns]
        if len(turns) > sampling.turns:  # with one sample, only its coarser levels can vary
            posed[1:] = [_thinned_anew(each, network, n) for n, each in enumerate(posed[1:])]
        # A CPU is fastest on one cloud at a time, and a GPU on a batch.
        together = ops.on_accelerator() and not network.backbone.takes_one_cloud()
        size = sampling.turns if together else 1
        batches = (joined(posed[start : start + size]) for start in range(0, len(posed), size))
        outputs, sample = joined([*map(forward, batches)]), Sample(drawn, turns)
        return Vote(
            sample,
            candidates[seeds],
            heads["classes"].decode(outputs.classes, sample),
            heads["period"].decode(outputs.period, sample) if "period" in heads else None,
            outputs.embedding.mean(0),
            outputs.organs,
        )

    if len(candidates) <= sampling.points:  # its only sample takes all the turns
        votes = [vote(0, sampling.budget_for(len(candidates)), np.concatenate(turns))]
    else:
        votes = [vote(0, sampling.points, turns[0])]
        budget = _budget_for(votes[0], network, card, len(candidates))
        votes += [vote(number, budget, turns[number]) for number in range(1, sampling.samples)]
    sizes = [len(each.seeds) for each in votes]
    carried = np.average([_carried(each, support) for each in votes], axis=0, weights=sizes)
    if len(candidates) < len(support) and BACKGROUND in card.class_table:
        carried[_floaters(support, candidates)] = [each.id == BACKGROUND for each in card.classes]
    periods = [each.period for each in votes if each.period is not None]
    mean_period = np.mean(periods, axis=0) if periods else None
    return Ballot(
        points, support, voxel, carried, mean_period, votes[0].summary, votes[np.argmax(sizes)]
    )


def poses(count: int) -> Float[np.ndarray, "count 3 3"]:
    """Even turns about z; every other one is mirrored."""
    angle = 2 * np.pi * np.arange(count) / count
    turns = np.tile(np.eye(3, dtype=np.float32), (count, 1, 1))
    turns[:, 0, 0] = turns[:, 1, 1] = np.cos(angle)
    turns[:, 0, 1], turns[:, 1, 0] = np.sin(angle), -np.sin(angle)
    turns[1::2, 0] *= -1
    return turns


def _thinned_anew(inputs: Inputs, network: Segmenter, seed: int) -> Inputs:
    """With other coarse levels: in a tumbled cloud, farthest-point sampling starts elsewhere."""
    if inputs.pyramid is None or len(inputs.pyramid) == 1:  # a GPU searches for itself
        return inputs
    tumble = Rotation.from_quat(np.random.default_rng(seed).normal(size=4)).as_matrix()
    _, *coarser = network.backbone.search(inputs.points @ tumble, inputs.mask)
    return inputs._replace(pyramid=(inputs.pyramid[0], *coarser))


def _budget_for(first: Vote, network: Segmenter, card: Card, available: int) -> int:
    """Doubles while the plant's typical organ is too small to resolve, and the scan has points."""
    budget = card.sampling.points
    head, counted = network.organs(), np.array(network.has_instances)[first.probabilities.argmax(1)]
    radii = head.radii(first.organs, first.sample) if head else None
    if radii is None or not counted.any():
        return budget
    radii = radii[counted]
    # An organ's points go as its radius squared; weighing by the inverse counts each organ once.
    radius = np.quantile(radii, 0.5, weights=radii**-2.0, method="inverted_cdf")
    while (
        radius < _RESOLVED_RADIUS and 2 * budget <= card.sampling.most_points and budget < available
    ):
        budget, radius = 2 * budget, radius * np.sqrt(2)
    return budget


def _floaters(
    support: Float[np.ndarray, "support 3"], kept: Int[np.ndarray, " kept"]
) -> Int[np.ndarray, " floaters"]:
    """Filters also take sparse stalks and tips, which lie close to what they keep."""
    filtered = np.setdiff1d(np.arange(len(support)), kept)
    gap = nearest(support[kept], support[filtered], 1)[0][:, 0]
    return filtered[gap > _FLOATER_GAP * point_spacing(support)]


def _carried(
    vote: Vote, support: Float[np.ndarray, "support 3"]
) -> Float[np.ndarray, "support classes"]:
    distance, index = nearest(vote.sample.points, support, _CARRIED_FROM)
    weights = 1 / (distance**2 + 1e-12)
    weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    return np.einsum("pk,pkc->pc", weights, vote.probabilities[index])


def _too_few(count: int) -> InputError:
    return InputError(f"too few points: {count} distinct, and a plant needs at least {MIN_POINTS}")
