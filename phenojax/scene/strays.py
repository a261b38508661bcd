"""Floaters and clutter: the pieces that are no part of a plant."""

import numpy as np
from jaxtyping import Bool, Int

from phenojax.geometry.neighbours import nearest
from phenojax.scene.surface import Surface, clusters, size_of

_LINK_SPACINGS = 2.2
_SPECK_POINTS = 6
_FAR_SPACINGS = 8
_FAR = 0.06  # of the plant's size, as is the next
_DETACHED = 0.25
_MIN_FLOATERS = 5
_MAX_CLUTTER_SHARE = 0.1


def linked_pieces(surface: Surface) -> Int[np.ndarray, " points"]:
    """Links may be longer between points that both lie in a thinly scanned part."""
    own = (surface.distances[:, 6] / np.sqrt(6 / np.pi)).clip(surface.spacing, 2 * surface.spacing)
    spacing = np.minimum(own[:, None], own[surface.neighbours])
    return surface.pieces(surface.distances < _LINK_SPACINGS * spacing)


def find_strays(
    surface: Surface, piece: Int[np.ndarray, " points"], noisy: bool
) -> Bool[np.ndarray, " points"]:
    """Far specks, and clumps far from the plant.

    Sparse stems also break into specks. So those near the plant go only from a scan that is known
    to be `noisy`, or that shows it by its far specks, and a clean scan loses nothing.
    """
    points = surface.points
    speck = np.bincount(piece)[piece] < _SPECK_POINTS
    if speck.mean() > 0.9:
        return np.zeros(len(points), bool)
    body = points[~speck]
    size = size_of(body)
    stray = np.zeros(len(points), bool)
    group = clusters(body, _DETACHED * size)
    stray[~speck] = (np.bincount(group) < _MAX_CLUTTER_SHARE * np.bincount(group)[0])[group]
    if speck.any():
        gap = nearest(points[~speck & ~stray], points[speck], 1)[0][:, 0]
        far = gap > max(_FAR * size, _FAR_SPACINGS * surface.spacing)
        stray[speck] = far | (noisy or far.sum() >= _MIN_FLOATERS)
    return stray
