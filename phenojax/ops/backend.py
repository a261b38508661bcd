"""The two ways to search a cloud: a KD-tree on the host, or tiled JAX on the device."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

Backend = Literal["kdtree", "tiled"]
if TYPE_CHECKING:  # each one is NumPy's on the host and JAX's under `jit`, which types cannot say
    AnyArray = Any
else:
    AnyArray = jax.Array | np.ndarray


def on_accelerator() -> bool:
    """Whether to take the GPU's code path. `PHENOJAX_GPU_PATH=1` takes it on a CPU too."""
    return jax.default_backend() != "cpu" or os.environ.get("PHENOJAX_GPU_PATH") == "1"


def default_backend() -> Backend:
    return "tiled" if on_accelerator() else "kdtree"


def search_on_host(
    search: Callable[..., np.ndarray], shape: tuple[int, ...], *batches: AnyArray
) -> Any:
    """Run a NumPy search on each cloud of a batch; `shape` is that of the stacked indices."""

    def each_cloud(*arrays: AnyArray) -> np.ndarray:
        clouds = zip(*map(np.asarray, arrays), strict=True)
        return np.stack([search(*cloud) for cloud in clouds]).astype(np.int32)

    if not any(isinstance(batch, jax.core.Tracer) for batch in batches):
        return each_cloud(*batches)
    indices = jax.ShapeDtypeStruct(shape, np.int32)
    constants = jax.lax.stop_gradient(batches)
    if jax.default_backend() != "cpu":
        return jax.pure_callback(each_cloud, indices, *constants, vmap_method="sequential")

    # On a CPU, `pure_callback` waits for a copy on the thread pool that it blocks, and can hang.
    def fill(_: Any, out: Any, *arrays: Any) -> None:
        np.asarray(out)[...] = each_cloud(*arrays)

    return buffer_callback(fill, indices, vmap_method="sequential")(*constants)
