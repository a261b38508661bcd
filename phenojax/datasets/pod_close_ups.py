"""Close-ups of simulated pods, each cut around an outline as faulty as a network's."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Float

from phenojax.core.classes import CLASS_NAMES, POD, STEM
from phenojax.datasets.records import LabelledPlant, make_record
from phenojax.geometry.close_ups import CloseUps
from phenojax.geometry.neighbours import nearest
from phenojax.geometry.sampling import downsample, in_plant_radii
from phenojax.io import ClassTable, Cloud

NEIGHBOUR = len(CLASS_NAMES)  # any pod but the one in the middle
CLOSE_UP_CLASSES: ClassTable = {STEM: ("stem",), POD: ("pod",), NEIGHBOUR: ("neighbour",)}

_DOWNSAMPLED_POINTS = 50_000
_GAIN_PROBABILITY, _LOSS_PROBABILITY = 0.65, 0.35


def pod_close_ups(cloud: Cloud, rng: np.random.Generator) -> Iterator[LabelledPlant]:
    """One for each pod of an upright plant, in random order. All that is no pod counts as stem."""
    assert cloud.classes is not None
    assert cloud.instances is not None
    points = in_plant_radii(cloud.points)
    downsampled, voxel = downsample(points, _DOWNSAMPLED_POINTS)
    close_ups = CloseUps(points, downsampled, voxel)
    pods = cloud.instances * (cloud.classes == POD)
    downsampled_pods = pods[np.unique(voxel, return_index=True)[1]]
    for pod in rng.permutation(np.unique(downsampled_pods[downsampled_pods > 0])):
        if seen := close_ups.around(_misdrawn(downsampled, downsampled_pods == pod, rng)):
            rows, axis = seen
            classes = np.select([pods[rows] == pod, pods[rows] > 0], [POD, NEIGHBOUR], STEM)
            yield make_record(Cloud(points[rows], classes), axis, CLOSE_UP_CLASSES, thin=True)


def _misdrawn(
    downsampled: Float[np.ndarray, "downsampled 3"],
    inside: Bool[np.ndarray, " downsampled"],
    rng: np.random.Generator,
) -> Float[np.ndarray, "drawn 3"]:
    """The pod's points, perhaps with a piece of what it touches, or without a piece of its own."""
    pod = downsampled[inside]
    from_centre = np.linalg.norm(downsampled - pod.mean(0), axis=1)
    radius = np.sqrt(np.mean(from_centre[inside] ** 2))
    others = downsampled[~inside & (from_centre < 3 * radius)]

    def piece(among: np.ndarray, seeds: np.ndarray, largest: float) -> Bool[np.ndarray, " among"]:
        reach = largest * radius * rng.random() ** 1.5
        return np.linalg.norm(among - rng.choice(seeds), axis=1) < reach

    touching = others[nearest(pod, others, 1)[0][:, 0] < 0.2 * radius]
    if rng.random() < _LOSS_PROBABILITY and (lost := piece(pod, pod, 0.7)).mean() < 0.5:
        pod = pod[~lost]
    if len(touching) and rng.random() < _GAIN_PROBABILITY:
        pod = np.concatenate([pod, others[piece(others, touching, 1.0)]])
    return pod
