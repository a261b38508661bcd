"""What makes a cleaned scan unfit to be measured as one whole plant."""

import numpy as np
from jaxtyping import Float

from phenojax.geometry.downsampled import clusters, size_of
from phenojax.geometry.neighbours import nearest
from phenojax.scene.pots import Pot

_APART = 0.2  # of the size of all
_MIN_PLANT_SHARE = 0.15
_MIN_PLANT_HEIGHT = 0.65  # of the tallest
_MAX_UNEVENNESS = 2.4
_FOOT = 0.04  # of the height
_FOOT_SLICES = 7
_MAX_SWELLING = 2.5  # of the foot, over the narrowest slice above it
_MAX_FOOT_WIDTH = 0.3  # of the plant's size
_STEM_ZONE = 0.15  # of the height
_SQUARE = 0.8
_MIN_BOX = 0.07  # half its width, over the height
_FEET_APART = 0.25  # of the height


def has_several_plants(upright: Float[np.ndarray, "points 3"], spacing: float) -> bool:
    """Separate bodies side by side, or far-apart upright stems that each carry a canopy."""
    group = clusters(upright[:, :2], max(_APART * size_of(upright) / 2, 4 * spacing))
    if np.count_nonzero(np.bincount(group) > _MIN_PLANT_SHARE * len(upright)) > 1:
        return True
    heights = upright[:, 2] - upright[:, 2].min()
    body = clusters(upright, max(0.02 * heights.max(), 3 * spacing))
    large = np.flatnonzero(np.bincount(body) > _MIN_PLANT_SHARE * len(upright))
    tall = [np.ptp(heights[body == index]) > _MIN_PLANT_HEIGHT * heights.max() for index in large]
    if sum(tall) > 1:
        return True
    low = upright[heights < _STEM_ZONE * heights.max()]
    foot = clusters(low[:, :2], max(0.08 * heights.max(), 3 * spacing))
    feet = []
    for points in (low[foot == index] for index in range(foot.max() + 1)):
        if np.ptp(points[:, 2]) > 0.7 * _STEM_ZONE * heights.max():
            feet.append(points[points[:, 2].argmin(), :2])
    if len(feet) < 2:
        return False
    distances = np.linalg.norm(upright[:, None, :2] - np.array(feet), axis=2)
    share = np.bincount(distances.argmin(axis=1), minlength=len(feet)) / len(upright)
    stems = np.array(feet)[share > min(0.25, 0.6 / len(feet))]
    return len(stems) > 1 and np.linalg.norm(np.ptp(stems, axis=0)) > _FEET_APART * heights.max()


def ends_in_a_stem(upright: Float[np.ndarray, "points 3"], spacing: float) -> bool:
    """False if the lowest part is wide, as leaves, roots and clamps are."""
    heights = upright[:, 2] - upright[:, 2].min()
    level = (heights / max(_FOOT * heights.max(), 2 * spacing)).astype(int)
    slices = (upright[level == index, :2] for index in range(_FOOT_SLICES))
    widths = [np.linalg.norm(np.ptp(cut, axis=0)) + spacing for cut in slices if len(cut) > 3]
    size = size_of(upright)
    if not widths or widths[0] > _MAX_FOOT_WIDTH * size:
        return False
    return bool(widths[0] < max(_MAX_SWELLING * min(widths), 0.05 * size))


def may_be_a_clamp(pot: Pot, upright: Float[np.ndarray, "points 3"]) -> bool:
    """A box that is oblong, or small for its plant, may grip the stem anywhere."""
    if pot.outline.sides is None:
        return False
    nearness = np.linalg.norm(pot.outline.sides, axis=1)
    is_oblong = nearness.min() < _SQUARE * nearness.max()
    return bool(is_oblong or pot.radius < _MIN_BOX * np.ptp(upright[:, 2]))


def is_scattered(points: Float[np.ndarray, "points 3"]) -> bool:
    """True for tie points, whose density varies far more than any scanned surface's."""
    reach = nearest(points, points[:: max(1, len(points) // 1000)], 9)[0][:, -1]
    dense, sparse = np.quantile(reach, [0.1, 0.9])
    return bool(sparse > _MAX_UNEVENNESS * dense)
