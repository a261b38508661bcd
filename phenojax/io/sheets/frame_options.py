"""Units, directions and boxes, as an option or a sheet's cell gives them."""

import math
import re

from phenojax.core.cloud import Box, Vector
from phenojax.core.errors import InputError
from phenojax.io.formats.number_rows import parse_float
from phenojax.io.sheets.cells import Unit, in_ascii, unit_named

MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0}


def parse_unit(text: str) -> float:
    """Millimetres per unit."""
    unit = unit_named(text)
    if not unit or unit not in (Unit("mm", mm) for mm in MM_PER_UNIT.values()):
        raise InputError(f"{text!r} is not a unit. Use mm, cm or m, or give a scale instead")
    return unit.factor


def parse_up(text: str) -> Vector:
    """The unit vector for `z`, `-y` or `X,Y,Z`."""
    # Excel turns a typed -y into =-y.
    typed = in_ascii(text).strip().lower()
    if axis := re.fullmatch(r"=?([+\-\N{EN DASH}]?)\s*([xyz])([ _-]?(up|axis))?", typed):
        sign = 1.0 if axis[1] in ("", "+") else -1.0
        x, y, z = (sign if name == axis[2] else 0.0 for name in "xyz")
        return x, y, z
    numbers = _numbers(text)
    if len(numbers) != 3 or not (length := math.hypot(*numbers)):
        hint = ". In Excel, type '-y with the apostrophe" if text.startswith("#") else ""
        raise InputError(f"{text!r} is not a direction. Use x, y, z, -x, -y, -z or X,Y,Z{hint}")
    x, y, z = (number / length for number in numbers)
    return x, y, z


def parse_point(text: str) -> Vector:
    if len(numbers := _numbers(text)) != 3:
        raise InputError(f"{text!r} is not a point. Give three numbers: X Y Z")
    x, y, z = numbers
    return x, y, z


def parse_box(text: str) -> Box:
    """The corners of `XMIN,YMIN,ZMIN,XMAX,YMAX,ZMAX`."""
    numbers = _numbers(text)
    if len(numbers) != 6 or any(numbers[axis] >= numbers[axis + 3] for axis in range(3)):
        raise InputError(f"{text!r} is not a box. Give XMIN,YMIN,ZMIN,XMAX,YMAX,ZMAX")
    return (numbers[0], numbers[1], numbers[2]), (numbers[3], numbers[4], numbers[5])


def _numbers(text: str) -> list[float]:
    """Empty unless all are finite. Where spaces or semicolons separate, commas are decimal."""
    parts = re.split(r",?[;\s]+", in_ascii(text).strip("()[] "))
    numbers = [parse_float(part) for part in (parts if len(parts) > 1 else parts[0].split(","))]
    finite = [number for number in numbers if number is not None and math.isfinite(number)]
    return finite if len(finite) == len(numbers) else []
