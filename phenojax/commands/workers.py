"""Running jobs in this process, on every core, or on a Dask cluster."""

from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing

import loky
import psutil

from phenojax.commands.cluster import on_cluster
from phenojax.core.errors import InputError
from phenojax.core.processes import worker_pool
from phenojax.pipeline.one_scan import Job, failed, process
from phenojax.store import Outcome

_JOBS_PER_WORKER = 2  # fewer do not repay starting one
_WORKER_BYTES, _BYTES_PER_FILE_BYTE = 800e6, 25
_CRASHED = InputError("its worker crashed, perhaps for lack of memory. Run again to retry it")

Outcomes = Generator[tuple[Job, Outcome], None, None]


def outcomes(jobs: Sequence[Job], workers: int | None, scheduler: str | None) -> Outcomes:
    """In the order in which they end."""
    if scheduler and jobs:
        return _on_cluster(jobs, scheduler)
    count = min(workers or _affordable(jobs), len(jobs))
    return _on_cores(jobs, count) if count > 1 else ((job, process(job)) for job in jobs)


def _affordable(jobs: Sequence[Job]) -> int:
    paths = (job.task.listing.resolved for job in jobs if job.task.listing)
    largest = max((path.stat().st_size for path in paths if path.is_file()), default=0)
    in_memory = psutil.virtual_memory().available / (_WORKER_BYTES + _BYTES_PER_FILE_BYTE * largest)
    return max(1, min(loky.cpu_count(), len(jobs) // _JOBS_PER_WORKER, int(in_memory)))


def _on_cores(jobs: Sequence[Job], count: int) -> Outcomes:
    """Each worker is a pool of its own, since a crash breaks a whole pool."""
    waiting = iter(jobs)
    running: dict[Future[Outcome], tuple[Job, loky.ProcessPoolExecutor]] = {}
    pools = []

    def start_next(pool: loky.ProcessPoolExecutor | None) -> None:
        if job := next(waiting, None):
            if pool is None:
                pool = worker_pool(1, XLA_PYTHON_CLIENT_PREALLOCATE="false")  # they share a GPU
                pools.append(pool)
            try:
                future = pool.submit(process, job)
            except loky.BrokenProcessPool as error:
                future = Future()
                future.set_exception(error)
            running[future] = job, pool

    try:
        for _ in range(count):
            start_next(None)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool = running.pop(future)
                crashed = isinstance(future.exception(), loky.BrokenProcessPool)
                start_next(None if crashed else pool)
                yield job, failed(job, _CRASHED) if crashed else future.result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _on_cluster(jobs: Sequence[Job], scheduler: str) -> Outcomes:
    calls = ((job,) for job in jobs)
    with closing(on_cluster(_process_elsewhere, calls, scheduler)) as ending:
        for (job,), outcome in ending:
            yield job, failed(job, _CRASHED) if outcome is None else outcome


def _process_elsewhere(job: Job) -> Outcome:
    if not (folder := job.task.paths.folder).is_dir():
        raise InputError(f"{folder}: a worker cannot see it. Use a file system that all share")
    return process(job)
