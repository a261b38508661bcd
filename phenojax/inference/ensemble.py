"""Showing a scan to the network as several samples, each in several rotations."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from phenojax import ops
from phenojax.core.classes import BACKGROUND
from phenojax.core.errors import InputError
from phenojax.geometry.frame import even_rotations
from phenojax.geometry.neighbours import nearest, point_spacing
from phenojax.geometry.outliers import far_from
from phenojax.geometry.sampling import MIN_POINTS, in_plant_radii
from phenojax.inference.card import Card
from phenojax.inference.inputs import NetworkInputs, joined, network_inputs
from phenojax.nn import Segmenter
from phenojax.nn.heads.base import Sample
from phenojax.nn.segmenter import Outputs

_CARRIED_FROM = 3  # sample points that lend their probabilities to a point between them
_START_STRIDE = 7919
_OUTLIER_GAP = 5.0  # in point spacings
_RESOLVED_RADIUS = 3.0  # in point spacings: organs that are smaller begin to merge
_NEAREST = 3  # reference embeddings that a scan is compared with
_USUAL_SHARE = 0.98


class SamplePrediction(NamedTuple):
    """What the rotations of one sample say."""

    sample: Sample
    seeds: Int[np.ndarray, " sample"]  # the downsampled points that the sample stands on
    probabilities: Float[np.ndarray, "sample classes"]
    period: Float[np.ndarray, "4"] | None
    embedding: Float[np.ndarray, " wide"]
    organs: Any  # the organ head's outputs; only the finest sample's are decoded


class Ensemble(NamedTuple):
    """What all the samples say."""

    points: Float[np.ndarray, "points 3"]  # in plant radii, as is the downsampled cloud
    downsampled: Float[np.ndarray, "downsampled 3"]
    voxel: Int[np.ndarray, " points"]  # each point's downsampled point
    probabilities: Float[np.ndarray, "downsampled classes"]
    period: Float[np.ndarray, "4"] | None
    embedding: Float[np.ndarray, " wide"]
    finest: SamplePrediction


def compiled_forward(network: Segmenter) -> Callable[[Any, NetworkInputs], Outputs]:
    """It gives probabilities in place of logits."""

    def forward(weights: Any, inputs: NetworkInputs) -> Outputs:
        own = ["batch_stats"] if network.backbone.takes_one_cloud() else []
        return network.activate(cast(Outputs, network.apply(weights, *inputs, mutable=own)[0]))

    return ops.tuned_jit(forward)


def predict_ensemble(
    points: Float[np.ndarray, "points 3"],
    card: Card,
    network: Segmenter,
    forward: Callable[[NetworkInputs], Outputs],
    period: Float[np.ndarray, "1 4"],
) -> Ensemble:
    sampling = card.sampling
    if len(points) < MIN_POINTS:
        raise _too_few(len(points))
    points = in_plant_radii(points)
    downsampled, voxel = sampling.downsampled(points)
    if len(downsampled) < MIN_POINTS:
        raise _too_few(len(downsampled))
    candidates, heads = sampling.candidates(downsampled), network.heads()
    rotations = np.split(even_rotations(sampling.samples * sampling.turns), sampling.samples)

    def predict(
        number: int, budget: int, rotations: Float[np.ndarray, "rotations 3 3"]
    ) -> SamplePrediction:
        drawn, seeds = sampling.draw(downsampled[candidates], budget, number * _START_STRIDE)
        inputs = network_inputs(drawn, budget, network)._replace(period=period)
        rotated = [inputs._replace(points=inputs.points @ rotation) for rotation in rotations]
        if len(rotations) > sampling.turns:  # with one sample, only its coarser levels can vary
            rotated[1:] = [_thinned_anew(each, network, n) for n, each in enumerate(rotated[1:])]
        # A CPU is fastest on one cloud at a time, and a GPU on a batch.
        together = ops.on_accelerator() and not network.backbone.takes_one_cloud()
        size = sampling.turns if together else 1
        batches = (joined(rotated[start : start + size]) for start in range(0, len(rotated), size))
        outputs, sample = joined([*map(forward, batches)]), Sample(drawn, rotations)
        return SamplePrediction(
            sample,
            candidates[seeds],
            heads["classes"].decode(outputs.classes, sample),
            heads["period"].decode(outputs.period, sample) if "period" in heads else None,
            outputs.embedding.mean(0),
            outputs.organs,
        )

    if len(candidates) <= sampling.points:  # its only sample takes all the rotations
        predictions = [predict(0, sampling.budget_for(len(candidates)), np.concatenate(rotations))]
    else:
        predictions = [predict(0, sampling.points, rotations[0])]
        budget = _budget_for(predictions[0], network, card, len(candidates))
        predictions += [
            predict(number, budget, rotations[number]) for number in range(1, sampling.samples)
        ]
    sizes = [len(each.seeds) for each in predictions]
    carried = np.average(
        [_carried(each, downsampled) for each in predictions], axis=0, weights=sizes
    )
    if len(candidates) < len(downsampled) and BACKGROUND in card.class_table:
        carried[_outliers(downsampled, candidates)] = [
            each.id == BACKGROUND for each in card.classes
        ]
    periods = [each.period for each in predictions if each.period is not None]
    mean_period = np.mean(periods, axis=0) if periods else None
    return Ensemble(
        points,
        downsampled,
        voxel,
        carried,
        mean_period,
        predictions[0].embedding,
        predictions[np.argmax(sizes)],
    )


def _thinned_anew(inputs: NetworkInputs, network: Segmenter, seed: int) -> NetworkInputs:
    """With other coarse levels: in a tumbled cloud, farthest-point sampling starts elsewhere."""
    if inputs.pyramid is None or len(inputs.pyramid) == 1:  # a GPU searches for itself
        return inputs
    tumble = Rotation.from_quat(np.random.default_rng(seed).normal(size=4)).as_matrix()
    _, *coarser = network.backbone.search(inputs.points @ tumble, inputs.mask)
    return inputs._replace(pyramid=(inputs.pyramid[0], *coarser))


def _budget_for(first: SamplePrediction, network: Segmenter, card: Card, available: int) -> int:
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


def _outliers(
    downsampled: Float[np.ndarray, "downsampled 3"], kept: Int[np.ndarray, " kept"]
) -> Int[np.ndarray, " outliers"]:
    """Filters also take sparse stalks and tips, which lie close to what they keep."""
    filtered = np.setdiff1d(np.arange(len(downsampled)), kept)
    gap = _OUTLIER_GAP * point_spacing(downsampled)
    return filtered[far_from(downsampled[kept], downsampled[filtered], gap)]


def _carried(
    prediction: SamplePrediction, downsampled: Float[np.ndarray, "downsampled 3"]
) -> Float[np.ndarray, "downsampled classes"]:
    if len(prediction.seeds) == len(downsampled):
        return prediction.probabilities
    return interpolated(prediction.sample.points, prediction.probabilities, downsampled)


def interpolated(
    known: Float[np.ndarray, "known 3"],
    probabilities: Float[np.ndarray, "known classes"],
    places: Float[np.ndarray, "places 3"],
) -> Float[np.ndarray, "places classes"]:
    distance, index = nearest(known, places, _CARRIED_FROM)
    weights = 1 / (distance**2 + 1e-12)
    weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    return np.einsum("pk,pkc->pc", weights, probabilities[index])


def _too_few(count: int) -> InputError:
    return InputError(f"too few points: {count} distinct, and a plant needs at least {MIN_POINTS}")


def ood_score(
    embedding: Float[np.ndarray, " wide"], references: Float[np.ndarray, "plants wide"]
) -> float:
    """Above 1, its nearest training plants are farther than nearly any training plant's own are."""
    if len(references) <= _NEAREST:
        return 0.0
    own = np.sort(cdist(references, references), axis=1)[:, 1 : _NEAREST + 1].mean(1)
    given = np.sort(cdist(embedding[None], references)[0])[:_NEAREST].mean()
    return float(given / max(np.quantile(own, _USUAL_SHARE), 1e-9))
