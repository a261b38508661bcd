"""E57, through libE57Format. A file's scans are joined, each moved by its pose."""

from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from phenojax.core.errors import InputError
from phenojax.io.files import as_damage
from phenojax.io.formats.fields import AXES, COLOURS, byte_colours, from_fractions
from phenojax.io.formats.records import Columns, Records, check_count, cut_short, joined

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_COLOURS = ("colorRed", "colorGreen", "colorBlue")
_WHITES = [2**bits - 1 for bits in range(8, 17)]


def read_e57(path: Path) -> Records:
    try:
        import pye57
    except ModuleNotFoundError as error:
        raise InputError(
            "E57 files need the package pye57, which has no ready build for Arm Linux. Save the "
            "scan as PLY or LAZ, for example in CloudCompare, or build it: pip install pye57"
        ) from error

    with as_damage(pye57.libe57.E57Exception), pye57.E57(str(path)) as file:
        headers = [file.get_header(index) for index in range(file.scan_count)]
        headers = [header for header in headers if header.point_count]
        check_count(sum(header.point_count for header in headers))
        if not headers:
            raise InputError("it holds no points")
        return Records(joined([_read_scan(file, header) for header in headers]))


def _read_scan(file: Any, header: Any) -> Columns:
    """Reads all fields as doubles, since pye57's own buffers overflow on 16-bit colours."""
    from pye57 import libe57
    from pye57.utils import convert_spherical_to_cartesian

    count = header.point_count
    columns = {name: np.empty(count) for name in header.point_fields}
    buffers = libe57.VectorSourceDestBuffer()
    for name, values in columns.items():
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, values, count, True, True))
    reader = header.points.reader(buffers)
    found = reader.read()
    reader.close()
    if found < count:
        raise cut_short(count, found)

    if set(_CARTESIAN) <= columns.keys():
        points = np.stack([columns.pop(name) for name in _CARTESIAN], axis=1)
    elif set(_SPHERICAL) <= columns.keys():
        spherical = np.stack([columns.pop(name) for name in _SPHERICAL], axis=1)
        points = convert_spherical_to_cartesian(spherical)
    else:
        raise InputError(f"a scan has no coordinates among its fields ({', '.join(columns)})")
    if header.has_pose():
        points = file.to_global(points, *_pose(header.node))
    for name in {"cartesianInvalidState", "sphericalInvalidState"} & columns.keys():
        points[columns.pop(name) != 0] = np.nan
    if set(_COLOURS) <= columns.keys():
        colours = _colours(header, np.stack([columns.pop(name) for name in _COLOURS]))
        columns |= dict(zip(COLOURS, colours, strict=True))
    return dict(zip(AXES, points.T, strict=True)) | columns


def _pose(scan: Any) -> tuple[Float[np.ndarray, "4"], Float[np.ndarray, "3"]]:
    """The quaternion and the translation. pye57 takes their parts in the file's order."""
    rotation = [_number(scan, f"pose/rotation/{part}") for part in "wxyz"]
    translation = [_number(scan, f"pose/translation/{axis}") or 0.0 for axis in AXES]
    if not any(rotation):  # absent, or left at zero by a writer with nothing to turn
        rotation[0] = 1.0
    if rotation[0] is None:
        raise InputError("the rotation in a scan's pose has no w. Export it again")
    return np.array([part or 0.0 for part in rotation]), np.array(translation)


def _colours(header: Any, values: Float[np.ndarray, "3 points"]) -> np.ndarray:
    """Bytes, by the scan's colour limits if it has them and keeps to them."""
    low, high = np.array([_colour_limits(header, name) for name in _COLOURS], float).T[..., None]
    if (low < high).all() and (values >= low).all() and (values <= high).all():
        return from_fractions((values - low) / (high - low))
    colours = byte_colours(values)
    return values if colours is None else colours


def _colour_limits(header: Any, name: str) -> tuple[float | None, float | None]:
    """Black and white, from `colorLimits` or else from the field's number of bits."""
    from pye57 import libe57

    low, high = (_number(header.node, f"colorLimits/{name}{end}") for end in ("Minimum", "Maximum"))
    if high is not None:
        return low or 0.0, high
    field = libe57.StructureNode(header.points.prototype())[name]
    is_whole_bits = isinstance(field, libe57.IntegerNode) and field.maximum() in _WHITES
    return 0.0, field.maximum() if is_whole_bits else None


def _number(node: Any, path: str) -> float | None:
    """The value at a path of names, or None if it is absent."""
    for name in path.split("/"):
        if not node.isDefined(name):
            return None
        node = node[name]
    return float(node.scaledValue() if hasattr(node, "scaledValue") else node.value())
