"""Compiler settings that suit point networks."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache

from phenojax.ops.backend import on_accelerator
from phenojax.ops.precision import mixed_precision

# By default XLA on CPU hands reductions to a library that cannot fuse them with a gather.
_CPU_OPTIONS = {
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_enable_fast_min_max": True,
}


def tuned_jit(function: Callable[..., Any], **jit_arguments: Any) -> Callable[..., Any]:
    """`jax.jit` with the options that measured fastest, and its programs kept on disk."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        folder = platformdirs.user_cache_path("phenojax") / "programs"
        jax.config.update("jax_compilation_cache_dir", str(folder))
        compilation_cache.reset_cache()  # JAX decides at its first compilation whether to cache
    if on_accelerator():
        function = mixed_precision()(function)
    return jax.jit(function, compiler_options=_options(), **jit_arguments)


@functools.cache
def _options() -> dict[str, Any]:
    if jax.default_backend() != "cpu":
        return {}
    try:  # XLA makes no promise to keep these names
        jax.jit(lambda: 0, compiler_options=_CPU_OPTIONS)()
    except jax.errors.JaxRuntimeError:
        return {}
    return _CPU_OPTIONS
