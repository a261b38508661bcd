"""Names for the columns of a text cloud that has no header."""

import numpy as np
from jaxtyping import Float

from phenojax.core.errors import InputError
from phenojax.io.formats.fields import AXES, COLOURS, NORMALS

_SAMPLE_ROWS = 200
_PTS_COLOURS_START = 4  # after x, y, z and the intensity
_ALIKE = 0.5  # a correlation that chance does not give


def guess_names(rows: Float[np.ndarray, "rows columns"], is_pts: bool) -> list[str]:
    """Coordinates come first. Colours and normals show themselves; labels are never guessed."""
    width = rows.shape[1]
    numbered = rows[0, 0] in (0, 1) and len(rows) > 3 and (np.diff(rows[:, 0]) == 1).all()
    if width > 3 and numbered:
        raise InputError("its first column looks like row numbers. Name the columns")
    names = [*AXES, *(f"column_{index + 1}" for index in range(3, width))]
    sample = rows[:: max(1, len(rows) // _SAMPLE_ROWS)]
    triples = {start: sample[:, start : start + 3] for start in range(3, width - 2)}
    triples = {start: triple[np.isfinite(triple).all(axis=1)] for start, triple in triples.items()}
    triples = {start: triple for start, triple in triples.items() if len(triple)}
    for start, triple in triples.items():
        if np.allclose(np.linalg.norm(triple, axis=1), 1, atol=0.02):
            names[start : start + 3] = NORMALS
            break
    candidates = {
        start: triple
        for start, triple in triples.items()
        if _may_be_colours(triple) and not set(names[start : start + 3]) & set(NORMALS)
    }
    if candidates:
        start = max(candidates, key=lambda start: _likeness_to_colours(candidates[start]))
        if is_pts and _PTS_COLOURS_START in candidates:
            start = _PTS_COLOURS_START
        names[start : start + 3] = COLOURS
    return names


def _may_be_colours(triple: Float[np.ndarray, "rows 3"]) -> bool:
    """Fractions, or whole numbers of which every column needs more than a byte or none does."""
    highest = triple.max(axis=0)
    if triple.min() < 0 or highest.max() >= 2**16:
        return False
    one_depth = highest.max() < 2**8 or highest.min() >= 2**8
    return bool(highest.max() <= 1 or (one_depth and (triple == triple // 1).all()))


def _likeness_to_colours(triple: Float[np.ndarray, "rows 3"]) -> tuple[float, int]:
    """Red, green and blue rise and fall together. An alpha or a label has few values."""
    variety = min(len(np.unique(column)) for column in triple.T)
    correlation = float(np.corrcoef(triple.T).min()) if variety > 2 else 0.0
    return correlation if correlation > _ALIKE else 0.0, variety
