"""Floaters and clutter: the pieces that are no part of a plant."""

import numpy as np
from jaxtyping import Bool, Int

from phenojax.geometry.downsampled import Downsampled, clusters, size_of
from phenojax.geometry.neighbours import nearest
from phenojax.geometry.voxels import voxel_count

_LINK_SPACINGS = 2.2
_SPECK_POINTS = 6
_FAR_SPACINGS = 8
_FAR = 0.06  # of the plant's size, as are the next two
_DETACHED = 0.25
_PLACE = 0.15
_MIN_PLACES = 12
_MAX_CLUTTER_SHARE = 0.1


def linked_pieces(
    surface: Downsampled, without: Bool[np.ndarray, " points"] | None = None
) -> Int[np.ndarray, " points"]:
    """Links may be longer between points that both lie in a thinly scanned part."""
    own = (surface.distances[:, 6] / np.sqrt(6 / np.pi)).clip(surface.spacing, 2 * surface.spacing)
    if without is not None:
        own[without] = 0
    spacing = np.minimum(own[:, None], own[surface.neighbours])
    return surface.pieces(surface.distances < _LINK_SPACINGS * spacing)


def specks(piece: Int[np.ndarray, " points"]) -> Bool[np.ndarray, " points"]:
    return np.bincount(piece)[piece] < _SPECK_POINTS


def find_strays(
    surface: Downsampled, piece: Int[np.ndarray, " points"], noisy: bool
) -> Bool[np.ndarray, " points"]:
    """Far specks, and clumps far from the plant.

    A thinly scanned branch also breaks into specks and clumps. So only a scan that is known to be
    `noisy`, or that shows it by its far specks, loses all of them. In any other they are stepping
    stones, and what they join to the plant stays.
    """
    points = surface.points
    speck = specks(piece)
    stray = np.zeros(len(points), bool)
    if speck.mean() > 0.9:
        return stray
    size = size_of(points[~speck])
    step = max(_FAR * size, _FAR_SPACINGS * surface.spacing)
    far = np.zeros(len(points), bool)
    if speck.any() and not noisy:
        far[speck] = nearest(points[~speck], points[speck], 1)[0][:, 0] > step
    # Floaters are all about, where the specks of a branch lie in a row.
    if noisy or (far.any() and voxel_count(points[far], _PLACE * size) >= _MIN_PLACES):
        stray = speck
    elif far.any():
        trail = clusters(points, 1.5 * step)
        stray = far & (np.bincount(trail, ~speck) == 0)[trail]
    kept = np.flatnonzero(~stray)
    group = clusters(points[kept], _DETACHED * size)
    stray[kept] = (np.bincount(group) < _MAX_CLUTTER_SHARE * np.bincount(group)[0])[group]
    return stray
