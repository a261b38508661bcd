"""Point ops for JAX: batched, with fixed shapes and masks for padding."""

from phenojax.ops.backend import AnyArray, Backend, default_backend, on_accelerator
from phenojax.ops.compilation import tuned_jit
from phenojax.ops.farthest import farthest_points
from phenojax.ops.feature_knn import feature_knn
from phenojax.ops.gather import (
    gather,
    gather_max,
    masked_mean,
    segment_mean,
    slot_max,
    winning_slots,
)
from phenojax.ops.neighbours import ball_query, knn, octant_neighbours
from phenojax.ops.precision import matmul
from phenojax.ops.voxels import Grid, build_grid, convolve, devoxelize, voxelize

__all__ = [
    "AnyArray",
    "Backend",
    "Grid",
    "ball_query",
    "build_grid",
    "convolve",
    "default_backend",
    "devoxelize",
    "farthest_points",
    "feature_knn",
    "gather",
    "gather_max",
    "knn",
    "masked_mean",
    "matmul",
    "octant_neighbours",
    "on_accelerator",
    "segment_mean",
    "slot_max",
    "tuned_jit",
    "voxelize",
    "winning_slots",
]
