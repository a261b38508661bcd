"""Telling a plant or an organ from the outliers around it.

- `scan_outliers` cleans a raw scan, before it is labelled.
- `body_mask` cleans a labelled plant or organ, before it is measured.
- `inliers` is the soybean paper's denoising: Open3D's radius filter, then its statistical filter.
"""

from types import ModuleType

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from phenojax.core.errors import ModelError
from phenojax.geometry.downsampled import Downsampled, clusters, size_of
from phenojax.geometry.frame import axes_of, centred_columns
from phenojax.geometry.neighbours import nearest, point_spacing, spacing_on, spacing_within
from phenojax.geometry.voxels import voxel_count

_LINK_SPACINGS = 2.2
_TINY_POINTS = 6
_FAR_SPACINGS = 8
_FAR = 0.06  # of the plant's size, as are the next two
_DETACHED = 0.25
_PLACE = 0.15
_MIN_PLACES = 12
_MAX_CLUTTER_SHARE = 0.1

_TOUCHING = np.ones((3, 3, 3), bool)
_FEWEST_POINTS = 12  # fewer have no density to compare with
_GRID_SPREADS = 5  # points farther out, in standard deviations, share the grid's border
_VOXEL_SPACINGS = 2.2
_AREA_PER_SPREADS = 20  # area over the two largest spreads: 12 for a rectangle, 30 for a tube
_NEAR_VOXELS = 4
_FEWEST_NEAR_POINTS = 5

# The paper gives no settings. These spare thin stalks and take only points that stand alone.
_RADIUS_SPACINGS, _LEAST_NEIGHBOURS = 4.0, 3
_NEIGHBOURS, _DEVIATIONS = 20, 4.0


def require_open3d() -> ModuleType:
    """It is an extra, and takes seconds to import, so only the jobs that filter pay for it."""
    try:
        import open3d
    except (ImportError, OSError) as error:
        remedy = (
            'it is not installed. In phenojax\'s folder, run: pip install ".[papers]"'
            if isinstance(error, ModuleNotFoundError)
            else f"it does not start ({error}). BUILD.md lists the system libraries that it needs"
        )
        raise ModelError(f"this model's sampling.filters need Open3D, but {remedy}") from error
    return open3d


def inliers(points: Float[np.ndarray, "points 3"]) -> Int[np.ndarray, " kept"]:
    open3d = require_open3d()
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(np.array(points, float)))
    radius = _RADIUS_SPACINGS * point_spacing(points)
    cloud, dense = cloud.remove_radius_outlier(_LEAST_NEIGHBOURS, radius)
    _, typical = cloud.remove_statistical_outlier(_NEIGHBOURS, _DEVIATIONS)
    return np.sort(np.array(dense, int)[np.array(typical, int)])


def far_from(
    body: Float[np.ndarray, "body 3"], points: Float[np.ndarray, "points 3"], gap: float
) -> Bool[np.ndarray, " points"]:
    """The points that have no point of the body within `gap`."""
    return nearest(body, points, 1, reach=1.01 * gap + 1e-100)[0][:, 0] > gap


def linked_pieces(
    cloud: Downsampled, without: Bool[np.ndarray, " points"] | None = None
) -> Int[np.ndarray, " points"]:
    """Links may be longer between points that both lie in a thinly scanned part."""
    own = spacing_within(cloud.distances[:, 6], 6).clip(cloud.spacing, 2 * cloud.spacing)
    if without is not None:
        own[without] = 0
    spacing = np.minimum(own[:, None], own[cloud.neighbours])
    return cloud.pieces(cloud.distances < _LINK_SPACINGS * spacing)


def in_tiny_piece(piece: Int[np.ndarray, " points"]) -> Bool[np.ndarray, " points"]:
    return np.bincount(piece)[piece] < _TINY_POINTS


def scan_outliers(
    cloud: Downsampled, piece: Int[np.ndarray, " points"], noisy: bool
) -> Bool[np.ndarray, " points"]:
    """Tiny pieces far out, and clumps far from the plant.

    A thinly scanned branch also breaks into tiny pieces and clumps. So only a scan that is known to
    be `noisy`, or that shows it by its far pieces, loses all of them. In any other they are
    stepping stones, and what they join to the plant stays.
    """
    points = cloud.points
    tiny = in_tiny_piece(piece)
    outlier = np.zeros(len(points), bool)
    if tiny.mean() > 0.9:
        return outlier
    size = size_of(points[~tiny])
    step = max(_FAR * size, _FAR_SPACINGS * cloud.spacing)
    far = np.zeros(len(points), bool)
    if tiny.any() and not noisy:
        far[tiny] = far_from(points[~tiny], points[tiny], step)
    # Outliers are all about, where the tiny pieces of a branch lie in a row.
    if noisy or (far.any() and voxel_count(points[far], _PLACE * size) >= _MIN_PLACES):
        outlier = tiny
    elif far.any():
        trail = clusters(points, 1.5 * step)
        outlier = far & (np.bincount(trail, ~tiny) == 0)[trail]
    kept = np.flatnonzero(~outlier)
    group = clusters(points[kept], _DETACHED * size)
    outlier[kept] = (np.bincount(group) < _MAX_CLUTTER_SHARE * np.bincount(group)[0])[group]
    return outlier


def body_mask(
    points: Float[np.ndarray, "points 3"],
    share: float,
    voxels_per_spread: int = 10,
    widest_gap: float = np.inf,
) -> Bool[np.ndarray, " points"]:
    """Picks the connected pieces that hold `share` of the points, and small ones close to them.

    Occlusion cuts a body into pieces, so the largest alone would not do; but no piece is taken
    that lies more than `widest_gap` times its length away. Connection is judged on a grid along the
    principal axes, which is far faster than a neighbour search.
    """
    keep = np.ones(len(points), bool)
    if len(points) < _FEWEST_POINTS:
        return keep
    columns = centred_columns(points)[1]
    centre, core = _core(columns)
    axes, spread = axes_of(core)
    if spread[1] <= 1e-9 * spread[0]:
        return keep
    spacing = spacing_on(_AREA_PER_SPREADS * spread[0] * spread[1], len(points))
    size = max(_VOXEL_SPACINGS * spacing, spread[0] / voxels_per_spread)
    reach = np.ceil(_GRID_SPREADS * spread / size) + _NEAR_VOXELS + 1
    voxels = (axes / size) @ columns
    voxels -= (axes @ centre / size)[:, None]
    np.floor(voxels, out=voxels)
    low, high = voxels.min(axis=1), voxels.max(axis=1)
    if (low < -reach).any() or (high >= reach).any():
        voxels.clip(-reach[:, None], reach[:, None] - 1, out=voxels)
        low, high = low.clip(-reach, reach - 1), high.clip(-reach, reach - 1)
    shape = (high - low + 1).astype(int)
    strides = np.array([shape[1] * shape[2], shape[2], 1.0])
    voxel = (strides @ voxels - strides @ low).astype(int)

    occupied = np.zeros(shape, bool)
    occupied.ravel()[voxel] = True
    pieces, count = ndimage.label(occupied, _TOUCHING)
    if count == 1:
        return keep
    piece = pieces.ravel()[voxel]
    sizes = np.bincount(piece)
    kept = sizes >= min(max(share * len(points), 2), sizes.max())
    if np.count_nonzero(kept) > 1 and np.isfinite(widest_gap):
        boxes = np.array(
            [[(at.start, at.stop) for at in box] for box in ndimage.find_objects(pieces)]
        )
        main = boxes[sizes.argmax() - 1]
        gaps = np.maximum(boxes[..., 0] - main[:, 1], main[:, 0] - boxes[..., 1]).max(axis=1)
        near = np.append(False, gaps <= widest_gap * np.ptp(main, axis=1).max())
        if (kept & ~near).any():  # that piece has turned and coarsened the grid, so look again
            keep = near[piece]
            keep[keep] = body_mask(points[keep], share, voxels_per_spread, widest_gap)
            return keep
    doubtful = ~kept & (sizes >= _FEWEST_NEAR_POINTS)
    if doubtful.any():
        near = ndimage.maximum_filter(kept[pieces], 2 * _NEAR_VOXELS + 1)
        kept |= doubtful & (np.bincount(pieces[near], minlength=count + 1) > 0)
    return kept[piece]


def _core(
    offsets: Float[np.ndarray, "3 points"],
) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "3 core"]]:
    """Centred anew without the far points, a few of which would turn and stretch the axes."""
    centre = np.zeros(3)
    for _ in range(3):
        squared = np.einsum("ij,ij->j", offsets, offsets)
        limit = 12 * squared.sum() / len(squared)
        if squared.max() <= limit:
            break
        shift, offsets = centred_columns(offsets.compress(squared <= limit, axis=1).T)
        centre += shift
    return centre, offsets
