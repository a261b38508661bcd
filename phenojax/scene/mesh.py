"""Points on a mesh's faces, for meshes whose vertices alone are too few."""

import numpy as np
from jaxtyping import Float, Int

# Steps of the R2 sequence, which covers a square more evenly than random numbers do.
_STEPS = np.array([0.7548776662466927, 0.5698402909980532])


def sample_faces(
    vertices: Float[np.ndarray, "vertices 3"], faces: Int[np.ndarray, "faces 3"], count: int
) -> tuple[Float[np.ndarray, "samples 3"], Int[np.ndarray, " samples"]]:
    """`count` points spread by area, the same each time, and the dominant corner of each.

    There are none if the faces have no area.
    """
    first, second, third = vertices[faces.T]
    areas = np.nan_to_num(np.linalg.norm(np.cross(second - first, third - first), axis=1))
    if not areas.any():
        return np.empty((0, 3)), np.empty(0, int)
    steps = np.arange(count) + 0.5
    total = np.cumsum(areas)
    corners = faces[np.searchsorted(total, steps * (total[-1] / count))]
    weights = steps[:, None] * _STEPS % 1
    outside = weights.sum(axis=1) > 1
    weights[outside] = 1 - weights[outside]
    weights = np.column_stack([1 - weights.sum(axis=1), weights])
    samples = np.einsum("sc,scd->sd", weights, vertices[corners])
    return samples, corners[np.arange(count), weights.argmax(axis=1)]


def densify(
    vertices: Float[np.ndarray, "vertices 3"], faces: Int[np.ndarray, "faces 3"] | None, count: int
) -> tuple[Float[np.ndarray, "points 3"], Int[np.ndarray, " points"]]:
    """The vertices, then enough samples to make `count` points, and the vertex each stands by.

    A result's first `len(vertices)` rows are thus the vertices' own, and `labels[vertex]` carries
    their labels to all points. A cloud without faces, or a fine mesh, is returned as it is.
    """
    own = np.arange(len(vertices))
    if faces is None or len(vertices) >= count:
        return vertices, own
    samples, corner = sample_faces(vertices, faces, count - len(vertices))
    return np.concatenate([vertices, samples]), np.concatenate([own, corner])
