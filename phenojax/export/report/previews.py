"""One plant's side file: thinned points, and what to draw on them.

It is a script that calls `receivePreview`, because a page opened from disk may load scripts but
not fetch files.
"""

import base64
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import ClassTable
from phenojax.export.report.encoding import plain, script_json
from phenojax.export.report.thinning import thin
from phenojax.io.files import atomic_write
from phenojax.store.paths import Paths, preview_key
from phenojax.traits.plant import Measurements

_BITS = 10  # for each axis, so that a point fits 32 bits
_CENTRELINE_VERTICES = 60


def write_preview(
    paths: Paths,
    result_id: str,
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
    instances: Int[np.ndarray, " points"],
    class_table: ClassTable,
    measured: Measurements,
    scaled: bool,
) -> None:
    """Writes what the report needs to draw an upright plant, in millimetres if `scaled`."""
    layers = [
        (label, points.take(rows, axis=0).astype(np.float64), instances[rows])
        for label, rows in thin(points, classes, class_table)
    ]
    shown = np.concatenate([xyz for _, xyz, _ in layers] or [np.zeros((1, 3))])
    corner = shown.min(axis=0)
    # The page's z is the height above the stem base, as in the tables.
    origin = np.append(corner[:2], measured.drawing.ground if measured.drawing else corner[2])
    step = float(np.ptp(shown, axis=0).max() or 1.0) / (2**_BITS - 1)
    preview = {
        "scaled": bool(scaled),
        "corner": corner - origin,
        "step": step,
        "layers": [
            {"name": label, "points": _packed((xyz - corner) / step), "organs": _organ_bytes(ids)}
            for label, xyz, ids in layers
        ],
        "organs": [_moved(organ, origin) for organ in measured.organs],
        **_lines(measured, origin),
    }
    with atomic_write(paths.preview(result_id)) as stream:
        key = script_json(preview_key(result_id))
        stream.write(b"receivePreview(%b,%b);\n" % (key, script_json(plain(preview))))


def _packed(cells: Float[np.ndarray, "points 3"]) -> str:
    x, y, z = np.rint(cells).astype(np.uint32).T
    return base64.b64encode((x | y << _BITS | z << 2 * _BITS).astype("<u4").tobytes()).decode()


def _organ_bytes(instances: Int[np.ndarray, " points"]) -> str:
    """Only for colouring, so ids may repeat. Zero stays "no organ"."""
    ids = np.where(instances > 0, (instances.astype(np.int64) - 1) % 255 + 1, 0)
    return base64.b64encode(ids.astype(np.uint8).tobytes()).decode()


def _moved(organ: dict[str, Any], origin: Float[np.ndarray, "3"]) -> dict[str, Any]:
    rest = {column: cell for column, cell in organ.items() if column not in ("x", "y", "z")}
    return rest | {"at": np.array([organ[axis] for axis in "xyz"]) - origin}


def _lines(measured: Measurements, origin: Float[np.ndarray, "3"]) -> dict[str, Any]:
    if (drawing := measured.drawing) is None:
        return {}
    lines = {"top": drawing.top - origin}
    if (line := drawing.centreline) is not None:
        kept = np.linspace(0, len(line) - 1, min(len(line), _CENTRELINE_VERTICES))
        lines["centreline"] = line[np.rint(kept).astype(int)] - origin
    return lines
