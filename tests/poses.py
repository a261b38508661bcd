"""Turning a scan at random, and telling how far a direction is off."""

import numpy as np
from scipy.spatial.transform import Rotation


def turn(seed):
    return Rotation.random(rng=seed).as_matrix()


def degrees(first, second):
    """The angle to `second`, which is a unit vector."""
    cosine = (first * second).sum(axis=-1) / np.linalg.norm(first, axis=-1)
    return np.degrees(np.arccos(cosine.clip(-1, 1)))
