"""Which matrix products may be coarse: those that go through `matmul`, on a device with bfloat16.

All others stay in full float32, so searches, geometry and statistics need not ask for it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from phenojax.ops.backend import on_accelerator

_AMPERE = 8  # the compute capability from which XLA multiplies bfloat16
# Fewer input channels are coordinates and normals, and rounding would merge close points.
_FEWEST_CHANNELS = 16

_in_bfloat16 = jax.make_user_context(False)  # part of the key of every `jit` cache


def has_bfloat16(device: Any) -> bool:
    """False where it is not known. A CPU emulates it when it is made to take the GPU's path."""
    if device.platform == "gpu":
        major = str(getattr(device, "compute_capability", "")).partition(".")[0]
        return major.isdigit() and int(major) >= _AMPERE  # AMD's read like gfx90a
    return device.platform == "tpu" or (device.platform == "cpu" and on_accelerator())


@contextmanager
def mixed_precision() -> Iterator[None]:
    """Left to itself, a recent GPU would cut every product's factors to TF32."""
    coarse = all(map(has_bfloat16, jax.local_devices()))
    with _in_bfloat16(coarse), jax.default_matmul_precision("highest"):
        yield


def matmul(
    rows: Float[Array, "rows channels"], kernel: Float[Array, "channels features"]
) -> Float[Array, "rows features"]:
    """A layer's product. Under `mixed_precision` it may take bfloat16, and sums in float32."""
    if _in_bfloat16.value and len(kernel) >= _FEWEST_CHANNELS:
        return _bfloat16_matmul(rows, kernel)
    return jnp.matmul(rows, kernel, precision="highest")


@jax.custom_vjp
def _bfloat16_matmul(
    rows: Float[Array, "rows channels"], kernel: Float[Array, "channels features"]
) -> Float[Array, "rows features"]:
    # On a CPU, XLA may drop the cast and multiply in float32. It never drops this rounding.
    rounded = (jax.lax.reduce_precision(x, 8, 7).astype(jnp.bfloat16) for x in (rows, kernel))
    return jnp.matmul(*rounded, precision="default", preferred_element_type=jnp.float32)


def _backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    rows, kernel = saved
    return _bfloat16_matmul(cotangent, kernel.T), _bfloat16_matmul(rows.T, cotangent)


_bfloat16_matmul.defvjp(lambda *factors: (_bfloat16_matmul(*factors), factors), _backward)
