"""E57, through libE57Format. A file's scans are joined, each moved by its pose."""

from pathlib import Path
from typing import Any

import numpy as np

from phenojax.errors import InputError
from phenojax.io.fields import AXES, COLOURS
from phenojax.io.records import Columns, Records, check_count, cut_short, joined

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")


def read_e57(path: Path) -> Records:
    import pye57

    with pye57.E57(str(path)) as file:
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

    if _CARTESIAN[0] in columns:
        points = np.stack([columns.pop(name) for name in _CARTESIAN], axis=1)
    else:
        spherical = np.stack([columns.pop(name) for name in _SPHERICAL], axis=1)
        points = convert_spherical_to_cartesian(spherical)
    if header.has_pose():
        points = file.to_global(points, header.rotation, header.translation)
    for name in {"cartesianInvalidState", "sphericalInvalidState"} & columns.keys():
        points[columns.pop(name) != 0] = np.nan
    for colour in COLOURS:
        if (name := f"color{colour.title()}") in columns:
            values = columns.pop(name)
            columns[colour] = values.astype(np.uint16) if values.max() > 1 else values
    return dict(zip(AXES, points.T, strict=True)) | columns
