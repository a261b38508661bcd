"""A scan made ready to label and measure: upright, scaled, and told from its surroundings.

`analyze`, `measure`, `evaluate`, `inspect` and training all see a scan through this module.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax import io
from phenojax.core.classes import STANDARD_CLASSES
from phenojax.core.cloud import Box
from phenojax.core.errors import InputError
from phenojax.geometry.boxes import inside_box
from phenojax.geometry.frame import Frame
from phenojax.scene.mesh import densify
from phenojax.scene.rounding import has_coarse_coordinates
from phenojax.scene.scene import Direction, Scene, find_scene

_MESH_POINTS = 100_000


@dataclass(frozen=True)
class PreparedScan:
    """The cloud's points come first; any more are samples of a coarse mesh's faces."""

    scan: io.Scan  # with the up direction and scale that were found
    frame: Frame
    points: Float[np.ndarray, "points 3"]  # in `frame`
    vertex: Int[np.ndarray, " points"]  # the point of the cloud that each one stands by
    in_crop_box: Bool[np.ndarray, " points"]
    background: Bool[np.ndarray, " points"]
    flags: tuple[str, ...]


def prepare(scan: io.Scan, cloud: io.Cloud, find_background: bool = True) -> PreparedScan:
    """Unless it is to be found, the background is only what lies outside the crop box."""
    if not len(cloud):
        raise InputError("it has no finite points")
    points, vertex = densify(cloud.points, cloud.faces, _MESH_POINTS)
    inside, given = inside_box(points, scan.crop_box), scan
    if not inside.any():
        raise InputError("it has no points inside the crop box")
    background = ~inside
    pot_diameter_mm = None if scan.mm_per_unit else scan.pot_diameter_mm
    flags: tuple[str, ...] = ()
    if find_background or pot_diameter_mm or not scan.up:
        scene = _scene_among(cloud, points, vertex, scan.up, pot_diameter_mm, scan.crop_box)
        x, y, z = scene.up.tolist()
        scan = replace(scan, up=scan.up or (x, y, z))
        if scene.mm_per_unit:
            scan = replace(scan, mm_per_unit=scene.mm_per_unit, scale_source="pot")
        background = scene.background if find_background else background
        judged = (
            scene.flags if find_background else set(scene.flags) & {"up_doubtful", "no_pot_rim"}
        )
        flags = _unanswered([flag for flag in scene.flags if flag in judged], given)
    if not find_background and has_coarse_coordinates(
        cloud.points, ~(background[: len(cloud)] | _labelled_background(scan, cloud))
    ):
        flags = (*flags, "coarse_coordinates")
    plant = points.compress(~background, axis=0) if background.any() else points
    frame = Frame.around(plant, np.array(scan.up), scan.mm_per_unit or 1.0)
    return PreparedScan(scan, frame, frame.to_upright(points), vertex, inside, background, flags)


def scene_of(
    cloud: io.Cloud,
    up: Direction | None = None,
    pot_diameter_mm: float | None = None,
    crop: Box | None = None,
) -> Scene:
    """The scene that `prepare` finds, with the background of the cloud's own points."""
    points, vertex = densify(cloud.points, cloud.faces, _MESH_POINTS)
    scene = _scene_among(cloud, points, vertex, up, pot_diameter_mm, crop)
    return replace(scene, background=scene.background[: len(cloud)])


def _scene_among(
    cloud: io.Cloud,
    points: Float[np.ndarray, "points 3"],
    vertex: Int[np.ndarray, " points"],
    up: Direction | None,
    pot_diameter_mm: float | None,
    crop: Box | None,
) -> Scene:
    unseen = io.transparent_splats(cloud)[vertex]
    return find_scene(points, up, pot_diameter_mm, crop, unseen, vertex_count=len(cloud))


def _labelled_background(scan: io.Scan, cloud: io.Cloud) -> Bool[np.ndarray, " points"]:
    if cloud.classes is None:
        return np.zeros(len(cloud), bool)
    table = scan.classes or STANDARD_CLASSES
    return np.isin(cloud.classes, [id_ for id_, names in table.items() if names[0] == "background"])


def _unanswered(flags: Sequence[str], scan: io.Scan) -> tuple[str, ...]:
    """The scene's flags, but for those that the scan's settings have settled."""
    answers = {
        "base_unseen": scan.base_offset_mm,
        "up_doubtful": scan.up,
        "no_pot_rim": scan.mm_per_unit,
    }
    return tuple(flag for flag in flags if answers.get(flag) is None)
