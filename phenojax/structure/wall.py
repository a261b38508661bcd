"""Where a scan shows a stem's wall as a ring, circles place its axis better than the votes do.
Unlike them, they ignore a hidden side."""

import numpy as np
from jaxtyping import Float

from phenojax.geometry.circles import robust_circles
from phenojax.geometry.neighbours import nearest
from phenojax.geometry.polylines import arc_lengths, cross_sections, profile, unit

_FEWEST_POINTS = 10  # in a section
_ON_CIRCLE = 0.75  # the share of them that a ring holds
_VOTES_WEIGHT = 0.05  # beside a ring's


def centred_in_wall(
    line: Float[np.ndarray, "vertices 3"],
    radii: Float[np.ndarray, " vertices"],
    points: Float[np.ndarray, "points 3"],
    step: float,
) -> tuple[Float[np.ndarray, "vertices 3"], Float[np.ndarray, " vertices"]]:
    """The vertices are about `step` apart."""
    distance, section = (x[:, 0] for x in nearest(line, points, 1, 2 * radii.max() + step))
    near = distance < 2 * radii.take(section, mode="clip") + step / 2
    section, planes = section[near], cross_sections(unit(np.gradient(line, axis=0)))
    flat = np.einsum("pij,pj->pi", planes[section], points[near] - line[section])
    centres, fitted, on_circle = robust_circles(flat, section, radii)
    seen = np.bincount(section, minlength=len(line)) >= _FEWEST_POINTS
    is_ring = seen & (on_circle > _ON_CIRCLE) & (fitted > 0.6 * radii) & (fitted < 1.8 * radii)
    if is_ring.sum() < max(3, seen.sum() / 3):
        return line, radii
    along, weight = arc_lengths(line), is_ring.astype(float)
    changes = np.column_stack([np.einsum("vi,vij->vj", centres, planes), fitted - radii])
    changes = np.where(is_ring[:, None], changes, 0)
    *shift, wider = (profile(along, along, weight, x, 1.5 * step, _VOTES_WEIGHT) for x in changes.T)
    return line + np.column_stack(shift), radii + wider
