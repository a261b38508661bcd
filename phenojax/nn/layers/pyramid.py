"""Ever coarser samples of a cloud, and who neighbours whom in them."""

from typing import Any, NamedTuple

from jaxtyping import Bool, Float, Int

from phenojax import ops
from phenojax.ops import AnyArray

THINNING = 4  # each level keeps one point in this many
POOLED_NEIGHBOURS = 8


class Level(NamedTuple):
    """Indices only, so a pyramid stays valid when its cloud is turned or slightly bent."""

    mask: Bool[AnyArray, "batch points"]
    neighbours: Int[AnyArray, "batch points k"]
    # The finest level has neither of these.
    children: Int[Any, "batch points pooled"] = None  # in the finer level; the point itself first
    parents: Int[Any, "batch finer nearest"] = None  # the nearest points here to each finer one


def build_pyramid(
    points: Float[AnyArray, "batch points 3"],
    mask: Bool[AnyArray, "batch points"],
    depth: int,
    k: int,
) -> tuple[Level, ...]:
    """Runs on NumPy arrays with the KD-tree back end, and under `jit` with either."""
    xp = points.__array_namespace__()
    levels = [Level(mask, ops.knn(points, mask, points, k))]
    picks = ops.farthest_points(points, mask, points.shape[1] // THINNING)
    for _ in range(1, depth):
        finer = levels[-1]
        size = points.shape[1] // THINNING
        picks = picks[:, :size, None]
        coarse = xp.take_along_axis(points, picks, axis=1)
        valid = xp.arange(size) * THINNING < finer.mask.sum(1, keepdims=True)
        level = Level(
            mask=valid,
            neighbours=ops.knn(coarse, valid, coarse, k),
            children=xp.take_along_axis(finer.neighbours[..., :POOLED_NEIGHBOURS], picks, axis=1),
            parents=ops.knn(coarse, valid, points, 1),
        )
        levels.append(level)
        # A prefix of a farthest-point order is one too, so the deeper levels need no search.
        points, picks = coarse, xp.broadcast_to(xp.arange(size), valid.shape)
    return tuple(levels)
