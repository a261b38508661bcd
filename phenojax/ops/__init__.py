"""Point ops for JAX: batched, with fixed shapes and masks for padding."""

from phenojax.ops.backend import AnyArray, Backend, default_backend
from phenojax.ops.compilation import tuned_jit
from phenojax.ops.farthest import farthest_points
from phenojax.ops.gather import gather, gather_max, masked_mean, segment_mean
from phenojax.ops.knn import knn

__all__ = [
    "AnyArray",
    "Backend",
    "default_backend",
    "farthest_points",
    "gather",
    "gather_max",
    "knn",
    "masked_mean",
    "segment_mean",
    "tuned_jit",
]
