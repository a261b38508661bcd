"""Random changes that a plant's labels survive. Lengths are in plant radii or point spacings."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from phenojax.datasets.records import LabelledPlant
from phenojax.geometry.sampling import MIN_POINTS, Sampling


@dataclass(frozen=True)
class Augmentation:
    tilt_deg: float = 12.0  # standard deviation
    scale: float = 0.1  # the whole plant is scaled by up to this share
    shift: float = 0.05  # standard deviation, in plant radii
    stretch: float = 0.2  # each axis is scaled by up to this share
    bend: float = 0.05  # amplitude of a smooth warp, in plant radii
    jitter: float = 0.12  # largest standard deviation, in point spacings
    noise: float = 0.0  # a further one, in plant radii
    wrong_period_probability: float = 0.3  # of hiding or falsifying the period that it is told
    crop_probability: float = 0.3
    crop_share: float = 0.4  # of the points, at most
    thin_probability: float = 0.4
    thin_share: float = 0.6  # of the budget, at most


def draw_sample(
    record: LabelledPlant, sampling: Sampling, settings: Augmentation, rng: np.random.Generator
) -> LabelledPlant:
    """Crops and thins. These change who neighbours whom, so they come before the search."""
    if rng.random() < settings.crop_probability:
        depth = record.points @ rng.normal(size=3)
        kept = depth <= np.quantile(depth, 1 - settings.crop_share * rng.random())
        record = record.select(kept) if kept.sum() >= MIN_POINTS else record
    record = record.select(sampling.candidates(record.points))
    count = min(sampling.points, len(record.points))
    if rng.random() < settings.thin_probability:
        count = max(MIN_POINTS, int(count * (1 - settings.thin_share * rng.random())))
    # Scans that arrive at the budget are not smoothed, so training must see both kinds.
    smoothing = float(rng.random() < 0.6)
    start = int(rng.integers(len(record.points)))
    points, seeds = sampling.draw(record.points, count, start, smoothing)
    return record.select(seeds)._replace(points=points)


def draw_pose(
    points: Float[np.ndarray, "points 3"],
    spacing: float,
    settings: Augmentation,
    rng: np.random.Generator,
) -> Float[np.ndarray, "points 3"]:
    """Bends, scales, mirrors, turns, tilts, shifts and jitters. Neighbours stay neighbours."""
    waves = np.sin(
        points @ rng.normal(0, 1.5, (3, 4)).astype(np.float32) + np.float32(rng.random(4) * 7)
    )
    bent = points + waves @ rng.normal(0, settings.bend / 2, (4, 3)).astype(np.float32)
    stretch = (1 + settings.stretch) ** rng.uniform(-1, 1, 3) * [rng.choice([-1, 1]), 1, 1]
    stretch *= (1 + settings.scale) ** rng.uniform(-1, 1)
    tilt = Rotation.from_rotvec(
        [*rng.normal(0, settings.tilt_deg / np.sqrt(2), 2), 0], degrees=True
    )
    before, after = (Rotation.from_rotvec([0, 0, yaw]) for yaw in rng.uniform(0, 2 * np.pi, 2))
    matrix = before.as_matrix() * stretch @ (after * tilt).as_matrix()
    posed = bent @ matrix.astype(np.float32)
    if settings.jitter or settings.noise:
        posed += rng.standard_normal(points.shape, np.float32) * math.hypot(
            spacing * settings.jitter * rng.random() ** 2, settings.noise * rng.random()
        )
    return posed + rng.normal(0, settings.shift, 3).astype(np.float32)
