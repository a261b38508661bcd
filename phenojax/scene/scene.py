"""From a raw scan to an upright plant: up, background, soil and scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float

from phenojax.core.cloud import Box
from phenojax.core.errors import InputError
from phenojax.core.flags import PLANT_FLAGS
from phenojax.geometry.boxes import inside_box
from phenojax.geometry.downsampled import clusters, size_of
from phenojax.geometry.frame import rotation_to_z
from phenojax.geometry.voxels import voxel_means
from phenojax.scene.background import Foreground, isolate_plant
from phenojax.scene.checks import ends_in_a_stem, has_several_plants, is_scattered, may_be_a_clamp
from phenojax.scene.own_frame import check_enough, file_axes, to_own_frame
from phenojax.scene.planes import clear_of
from phenojax.scene.plant_up import plant_up
from phenojax.scene.props import Props, find_props
from phenojax.scene.rim import rim_diameter
from phenojax.scene.rounding import has_coarse_coordinates

_VOXEL = 1 / 90  # of the median distance from the centre: the finest detail that is told apart
_ROOM_RATIO = 2.5
_SURE = 0.9
_SNAP = np.cos(np.radians(15))
_LYING = 0.2  # height over length

Direction = Sequence[float] | Float[np.ndarray, "3"]


@dataclass(frozen=True)
class Scene:
    """Directions and sizes are in the scan's own frame and unit."""

    up: Float[np.ndarray, "3"]
    up_source: str  # "given", "table", "pot", "file_axis" or "plant"
    background: Bool[np.ndarray, " points"]
    mm_per_unit: float | None  # from the pot's rim, if its diameter was given
    found: tuple[str, ...]  # of "table", "wall", "pot", "soil", "stake" and "floaters"
    flags: tuple[str, ...]  # keys of PLANT_FLAGS


def find_scene(
    points: Float[np.ndarray, "points 3"],
    up: Direction | None = None,
    pot_diameter_mm: float | None = None,
    crop: Box | None = None,
    ignore: Bool[np.ndarray, " points"] | None = None,
    *,
    vertex_count: int | None = None,
) -> Scene:
    """Finds up, unless it is given, and all that is not plant.

    Points that are not finite, lie outside the `crop` box or are marked in `ignore` (such as
    transparent splats) are background from the start. Any points after the first `vertex_count`
    are samples of a mesh's faces. Raises `InputError`, whose message goes after the file's name,
    if the rest cannot be a plant.
    """
    used, stored = _usable(points, crop, ignore), slice(vertex_count)
    is_coarse = has_coarse_coordinates(points[stored], used[stored])
    try:
        scene = _find_among(points, used, up, pot_diameter_mm)
    except InputError as error:
        if not is_coarse:
            raise
        raise InputError(
            "its coordinates are rounded so coarsely that the plant's shape is lost "
            f"(`coarse_coordinates`). {PLANT_FLAGS['coarse_coordinates'].remedy}"
        ) from error
    # A step that is fine for the whole room may still be coarse for the plant in it.
    if is_coarse or has_coarse_coordinates(points[stored], ~scene.background[stored]):
        return replace(scene, flags=(*scene.flags, "coarse_coordinates"))
    return scene


def _find_among(
    points: Float[np.ndarray, "points 3"],
    used: Bool[np.ndarray, " points"],
    up: Direction | None,
    pot_diameter_mm: float | None,
) -> Scene:
    frame, own = to_own_frame(points if used.all() else points[used])
    given = None if up is None else frame.rotation @ up / np.linalg.norm(up)
    axes = file_axes(frame)
    voxels, voxel_of = voxel_means(own, _VOXEL)
    check_enough(len(voxels), "distinct points")
    props = find_props(voxels, given, axes)
    clear = clear_of(props.planes, voxels)
    if clear.sum() > 1 and (size := size_of(voxels[clear])) * _ROOM_RATIO < size_of(voxels):
        # The room set the voxel size, and the plant needs a finer one.
        standing = clear[voxel_of]
        finer, finer_of = voxel_means(own[standing], max(_VOXEL * size / 4, _VOXEL / 100))
        voxel_of = (np.cumsum(~clear) - 1)[voxel_of]
        voxel_of[standing] = finer_of + np.count_nonzero(~clear)
        voxels = np.concatenate([voxels[~clear], finer])
    plant = isolate_plant(voxels, props)
    direction, source, sure = _choose_up(given, props, plant, axes)
    diameter = rim_diameter(own, props.pot) if pot_diameter_mm and props.pot else None

    upright = plant.sample @ rotation_to_z(direction).T
    several = has_several_plants(upright, plant.spacing)
    if props.pot:
        base_unseen = not plant.meets_soil or may_be_a_clamp(props.pot, upright)
    else:  # even on a table, a wide foot is a clamp, roots, or a pot that was not known as one
        base_unseen = not ends_in_a_stem(upright, plant.spacing)
    raised = {
        "up_doubtful": not sure,
        "several_plants": several,
        "base_unseen": base_unseen and not several,
        "no_pot_rim": pot_diameter_mm and not diameter,
        "sparse_scan": is_scattered(plant.sample),
    }
    background = ~used
    background[used] = (~plant.mask)[voxel_of]
    direction = direction @ frame.rotation
    if source in ("given", "file_axis"):  # without the rounding of the way there and back
        direction = direction.round() + 0.0 if up is None else np.divide(up, np.linalg.norm(up))
    return Scene(
        direction,
        source,
        background,
        float(pot_diameter_mm * frame.scale / diameter) if pot_diameter_mm and diameter else None,
        plant.removed,
        tuple(flag for flag, is_raised in raised.items() if is_raised),
    )


def _choose_up(
    given: Float[np.ndarray, "3"] | None,
    props: Props,
    plant: Foreground,
    axes: Float[np.ndarray, "3 3"],
) -> tuple[Float[np.ndarray, "3"], str, bool]:
    """The direction, its source, and whether it is sure."""
    sample, table = plant.sample, props.table
    if given is not None:
        return given, "given", True
    if table and (props.pot or table.heights(sample).max() > _LYING * size_of(sample)):
        return table.normal, "table", True
    if props.pot:
        return props.pot.up, "pot", True
    main = sample[clusters(sample, max(0.15 * size_of(sample), 3 * plant.spacing)) == 0]
    direction, chance = plant_up(main if 4 * len(main) > len(sample) else sample)
    sure = chance > _SURE and not table
    # Most scanners level their files, and a plant leans more than a tripod does.
    nearest_axis = axes[np.abs(axes @ direction).argmax()]
    if abs(nearest_axis @ direction) > _SNAP:
        return nearest_axis * np.sign(nearest_axis @ direction), "file_axis", sure
    return direction, "plant", sure


def _usable(
    points: Float[np.ndarray, "points 3"],
    crop: Box | None,
    ignore: Bool[np.ndarray, " points"] | None,
) -> Bool[np.ndarray, " points"]:
    with np.errstate(invalid="ignore", over="ignore"):
        used = np.isfinite(points @ np.ones(3))
    check_enough(int(used.sum()), "finite points")
    if crop is not None:
        used &= inside_box(points, crop)
        check_enough(int(used.sum()), "points inside the crop box")
    return used if ignore is None else used & ~ignore
