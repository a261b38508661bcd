"""What every format's reader returns, and the checks that they share.

Readers raise `InputError` with the cause alone; `read` puts the file's name before it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int, Shaped

from phenojax.core.errors import InputError

MAX_POINTS = 100_000_000

Columns = dict[str, Shaped[np.ndarray, " points"]]


@dataclass(frozen=True)
class Records:
    """A file's per-point columns under its own names, and its triangles."""

    columns: Columns
    faces: Int[np.ndarray, "faces 3"] | None = None


def check_count(count: int) -> None:
    """Refuses a point count before any memory is set aside for it."""
    if count > MAX_POINTS:
        raise InputError(
            f"it claims {count:,} points, and the limit is {MAX_POINTS:,}. "
            "Either its header is damaged, or the scan needs cropping or thinning first"
        )


def check_promise(promised: int, found: int) -> None:
    if promised != found:
        raise cut_short(promised, found) if promised > found else too_long(promised)


def cut_short(promised: int, found: int, what: str = "points") -> InputError:
    return InputError(
        f"the file is truncated: its header promises {promised:,} {what}, but it holds {found:,}. "
        "Copy or export it again"
    )


def too_long(promised: int) -> InputError:
    return InputError(
        f"the file holds more than the {promised:,} points that its header promises. "
        "Export it again"
    )


def named_columns(names: Sequence[str], values: Iterable[Shaped[np.ndarray, " points"]]) -> Columns:
    """Pairs names with values; a repeated name gets its position appended, so none is lost."""
    columns: Columns = {}
    for position, (name, column) in enumerate(zip(names, values, strict=True), 1):
        columns[f"{name}_{position}" if name in columns else name] = column
    return columns


def joined(parts: Sequence[Columns]) -> Columns:
    """The parts one after another. A field that a part lacks is NaN there."""
    sizes = [len(next(iter(part.values()))) for part in parts]
    return {
        name: np.concatenate(
            [
                p[name] if name in p else np.full(n, np.nan)
                for p, n in zip(parts, sizes, strict=True)
            ]
        )
        for name in dict.fromkeys(name for part in parts for name in part)
    }


def as_declared(
    values: Shaped[np.ndarray, " points"], dtype: np.dtype
) -> Shaped[np.ndarray, " points"]:
    """Numbers parsed from text, in the type that the header declares if that holds them."""
    with np.errstate(invalid="ignore", over="ignore"):
        typed = values.astype(dtype)
    if dtype.kind != "f":
        return typed if np.array_equal(typed, values) else values
    # Survey coordinates are often printed in full under a header that says float.
    return typed if np.abs(values[np.isfinite(values)]).max(initial=0) < 1e5 else values


def triangles(
    corners: Int[np.ndarray, " corners"], sizes: Int[np.ndarray, " polygons"], vertex_count: int
) -> Int[np.ndarray, "faces 3"] | None:
    """Splits polygons, given as runs of vertex indices, into fans of triangles."""
    if len(corners) and not (corners.min() >= 0 and corners.max() < vertex_count):
        raise InputError(f"a face refers to a vertex that is not among its {vertex_count:,}")
    if corners.dtype.kind == "f" and (corners % 1).any():
        raise InputError("a face's corner is no whole number. Export it as binary")
    fan_sizes = np.maximum(sizes - 2, 0)
    first = np.repeat(np.cumsum(sizes) - sizes, fan_sizes)
    step = np.arange(len(first)) - np.repeat(np.cumsum(fan_sizes) - fan_sizes, fan_sizes)
    faces = corners[np.stack([first, first + step + 1, first + step + 2], axis=1)]
    return faces.astype(np.int32) if len(faces) else None
