"""Training on several hosts: joining them, and keeping them in step."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import jax
import numpy as np
from jax.experimental import multihost_utils

from phenojax.core.errors import InputError

_MESSAGE_BYTES = 2048

_log = logging.getLogger(__name__)


def join_hosts(coordinator: str, processes: int | None, process_id: int | None) -> None:
    """`auto` takes all three from the environment of SLURM or Open MPI."""
    try:
        address = None if coordinator == "auto" else coordinator
        jax.distributed.initialize(address, processes, process_id)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"--coordinator={coordinator}: {error}") from error


def is_first_host() -> bool:
    """It alone writes."""
    return jax.process_index() == 0


@contextmanager
def all_hosts_finish(work: str) -> Iterator[None]:
    """No host leaves the block until all have ended it, however long that takes.

    If it fails on one host, the others raise that host's message. Every host must enter the same
    blocks in the same order, and they cannot be nested.
    """
    if jax.process_count() == 1:
        yield
        return
    try:
        yield
    except BaseException as error:
        _exchange(str(error) if isinstance(error, InputError | OSError) else repr(error))
        raise
    for host, failure in enumerate(_exchange("")):
        if failure:
            who = f"host {host}" if host else "the first host"
            raise InputError(f"{who} failed while {work}: {failure}")


def first_host_first[Result](work: str, function: Callable[[], Result]) -> Result:
    """Every host calls the function, but the others only when the first has returned from it."""
    if not is_first_host():
        _log.info("Waiting for the first host, which is %s", work)
    for first in (True, False):
        with all_hosts_finish(work):
            if is_first_host() == first:
                result = function()
    return result


def _exchange(message: str) -> list[str]:
    # A collective gives up on a host that comes 30 s late. This barrier has no time limit.
    with multihost_utils.live_devices(jax.devices()):
        pass
    sent = message.encode(errors="replace")[:_MESSAGE_BYTES].ljust(_MESSAGE_BYTES)
    received = multihost_utils.process_allgather(np.frombuffer(sent, np.uint8))
    return [row.tobytes().decode(errors="replace").strip() for row in received]
