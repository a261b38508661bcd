"""Keeping freed memory for reuse."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # glibc's names for mallopt


def keep_freed_memory() -> None:
    """Stops glibc from handing each large buffer back to the kernel, for the whole process.

    XLA frees its scratch memory after every call, and faulting it in again doubles the cost of
    a training step. This only reaches threads that start later, so call it before using JAX.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_MAX, 0)
        mallopt(_ARENA_MAX, 1)
        mallopt(_TRIM_THRESHOLD, 512 << 20)
