"""Worker processes that each use one core, and end when the process that started them does."""

import os
import threading
import time

import loky
import psutil

from phenojax.allocator import keep_freed_memory

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def worker_pool(count: int, **environment: str) -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(
        count, initializer=_set_up, initargs=(os.getpid(),), env=_ONE_THREAD | environment
    )


def _set_up(parent: int) -> None:
    def end_with_parent() -> None:
        while psutil.pid_exists(parent) and os.getppid() == started_by:
            time.sleep(0.5)
        os._exit(1)

    started_by = os.getppid()
    keep_freed_memory()
    threading.Thread(target=end_with_parent, daemon=True).start()
