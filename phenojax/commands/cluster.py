"""Calling a function on a Dask cluster, whose workers may come late and may be lost."""

import itertools
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from phenojax.core.errors import InputError

_SUBMITTED_AT_ONCE = 2048
_POLL_SECONDS, _REMINDER_SECONDS = 1.0, 60.0

_log = logging.getLogger(__name__)

Arguments = tuple[Any, ...]


def on_cluster[Result](
    function: Callable[..., Result], calls: Iterable[Arguments], scheduler: str
) -> Generator[tuple[Arguments, Result | None], None, None]:
    """Each call's arguments and result, in the order in which they end.

    Dask gives a lost worker's calls to the others. One that kills several has None as its result.
    """
    try:
        import distributed
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install the `cluster` extra") from error
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler={scheduler}: cannot connect: {error}") from error
    with client, _workers_watched(client, scheduler):
        waiting, running = iter(calls), {}
        ending = distributed.as_completed(loop=client.loop)

        def submit(count: int) -> None:
            for arguments in itertools.islice(waiting, count):
                future = client.submit(_sharing_the_gpu, function, *arguments, pure=False)
                running[future.key] = arguments
                ending.add(future)

        submit(_SUBMITTED_AT_ONCE)
        for future in ending:
            arguments = running.pop(future.key)
            submit(1)
            try:
                result = future.result()
            except distributed.KilledWorker:
                result = None
            except distributed.client.FutureCancelledError as error:
                raise InputError(f"--scheduler={scheduler}: lost. Run again to go on") from error
            yield arguments, result


def _sharing_the_gpu[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Left to itself, the first worker to use a GPU takes most of its memory."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return function(*arguments)


@contextmanager
def _workers_watched(client: Any, scheduler: str) -> Iterator[None]:
    """Says when there are none. It never gives up, since workers may be in a queue for hours."""
    ended = threading.Event()

    def watch() -> None:
        said_at = -math.inf
        while not ended.is_set():
            has_workers = bool(client.scheduler_info().get("workers"))
            if has_workers and said_at > -math.inf:
                _say(logging.INFO, "A worker has joined, and the run goes on")
                said_at = -math.inf
            elif not has_workers and time.monotonic() - said_at > _REMINDER_SECONDS:
                _say(
                    logging.WARNING,
                    "The scheduler has no workers. Waiting for one to join. To start some, run: "
                    f"dask worker {scheduler} --nworkers=-1 --nthreads=1",
                )
                said_at = time.monotonic()
            ended.wait(_POLL_SECONDS)

    # A thread, since fetching a result also waits if the worker that held it is lost.
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _say(level: int, message: str) -> None:
    with tqdm.external_write_mode():  # on a line of its own, not after the progress bar
        _log.log(level, "%s", message)
