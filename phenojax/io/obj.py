"""Wavefront OBJ: vertices, their colours, and faces. Textures are not read."""

from array import array
from pathlib import Path

import numpy as np

from phenojax.errors import InputError
from phenojax.io.fields import AXES, COLOURS
from phenojax.io.records import Records, check_count, triangles


def read_obj(path: Path) -> Records:
    values, corners, sizes = array("d"), array("q"), array("q")
    count = width = 0
    # Only names of materials and groups can hold anything but ASCII.
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for line_number, line in enumerate(lines, 1):
            try:
                match line.partition("#")[0].split():
                    case ["v", *numbers]:
                        width = width or len(numbers)
                        if len(numbers) != width or width < 3:
                            raise ValueError
                        values.extend(map(float, numbers))
                        count += 1
                    case ["f", *words]:
                        if len(words) < 3:
                            raise ValueError
                        indices = (int(word.partition("/")[0]) for word in words)
                        corners.extend(i + count if i < 0 else i - 1 for i in indices)
                        sizes.append(len(words))
            except (ValueError, OverflowError):
                raise InputError(
                    f"the file is truncated or damaged at line {line_number}: {line.strip()[:60]!r}"
                ) from None
            check_count(count)
    if not count:
        raise InputError("it holds no points")
    rows = np.frombuffer(values).reshape(count, width)
    columns = dict(zip(AXES, rows.T, strict=False))
    if width >= 6:
        colours = rows[:, 3:6]
        colours = np.rint(colours * 255) if ((colours >= 0) & (colours <= 1)).all() else colours
        columns |= dict(zip(COLOURS, colours.T, strict=True))
    return Records(columns, triangles(np.array(corners), np.array(sizes), count))
