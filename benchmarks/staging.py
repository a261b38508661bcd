"""Stands a plant in a pot on a table, with known sizes, for tests and benchmarks."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation


@dataclass(frozen=True)
class Staged:
    points: np.ndarray  # z is up, and the stem base is on the origin
    is_plant: np.ndarray
    pot_diameter: float


def turn(seed: int) -> np.ndarray:
    return Rotation.random(rng=seed).as_matrix()


def degrees(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The angle to `second`, which is a unit vector."""
    cosine = (first * second).sum(axis=-1) / np.linalg.norm(first, axis=-1)
    return np.degrees(np.arccos(cosine.clip(-1, 1)))


def stage(
    plant,
    seed,
    *,
    table=True,
    square=False,
    stake=False,
    wall=False,
    handles=False,
    floaters=0.02,
    seen=1.0,
):
    """`plant` has z up, and `seen` is the share of the pot's wall that the scanner saw.

    The pot's shape, the density and the noise are drawn from the seed.
    """
    rng = np.random.default_rng(seed)
    height = np.ptp(plant[:, 2])
    base = plant[plant[:, 2] < plant[:, 2].min() + 0.01 * height].mean(axis=0)
    plant = plant - [base[0], base[1], plant[:, 2].min()]
    radius = height * rng.uniform(0.1, 0.25)
    depth, rim = radius * rng.uniform(1, 2), radius * rng.uniform(0, 0.2)
    foot, lip = radius * rng.uniform(0.65, 1), radius * rng.choice([0, 0.03, 0.07])
    count = int(max(len(plant), 20_000) * rng.uniform(0.3, 1))
    inner = radius - lip
    profile = [(min(foot, inner), -depth), (inner, rim - 2 * lip), (radius, rim - 2 * lip)]
    profile += [(radius, rim)] + [(inner, rim), (inner, 0)] * bool(lip)
    pot = _lathe(rng, profile, count, square)
    pot = pot[np.abs(np.arctan2(pot[:, 1], pot[:, 0])) <= seen * np.pi]
    soil = _lathe(rng, [(0, 0), (0.97 * inner, 0)], count // 4, square)
    soil[:, 2] += rng.normal(0, rng.uniform(0, 0.012) * radius, len(soil))
    props = [pot, soil]
    half = radius * rng.uniform(2, 5)
    if table:
        top = rng.uniform([-half, -half, -depth], [half, half, -depth], (count, 3))
        props.append(top[np.linalg.norm(top[:, :2], np.inf if square else 2, axis=1) > foot])
    if wall:
        back = max(half, plant[:, 1].max() + 0.1 * height)
        props.append(rng.uniform([-half, back, -depth], [half, back, height], (count, 3)))
    if stake:
        rod = _lathe(rng, [(0.005 * height, 0), (0.005 * height, 1.1 * height)], count // 8, False)
        props.append(rod + np.array([0.5 * radius, 0, 0]))
    for side in (1, -1) * handles:
        reach, width = radius * rng.uniform(1.3, 1.8), radius * rng.uniform(0.15, 0.4)
        flap = rng.uniform([radius, -width, rim], [reach, width, rim], (count // 20, 3))
        props.append(flap * [side, 1, 1])
    others = np.concatenate(props)
    others += rng.normal(0, rng.uniform(0.0003, 0.0015) * height, others.shape)
    points = np.concatenate([plant, others])
    specks = rng.uniform(points.min(axis=0), points.max(axis=0), (int(floaters * len(points)), 3))
    points = np.concatenate([points, specks])
    return Staged(points, np.arange(len(points)) < len(plant), 2 * radius)


def _lathe(rng, profile, count, square):
    """Points spread by area over the surface that a (radius, height) profile sweeps."""
    profile = np.array(profile, float)
    length = np.append(0, np.cumsum(np.linalg.norm(np.diff(profile, axis=0), axis=1)))
    along = rng.uniform(0, length[-1], 3 * count)
    radius, height = (np.interp(along, length, column) for column in profile.T)
    picked = rng.choice(len(along), count, replace=False, p=radius / radius.sum())
    turn = rng.uniform(0, 2 * np.pi, count)
    around = np.column_stack([np.cos(turn), np.sin(turn)])
    if square:
        around /= np.abs(around).max(axis=1, keepdims=True)
    return np.column_stack([around * radius[picked, None], height[picked]])
