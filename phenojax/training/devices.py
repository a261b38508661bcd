"""Data parallelism: every device holds all the weights and a share of each batch."""

import collections
import logging
import math
from collections.abc import Iterable, Iterator
from typing import Any

import jax
import loky
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from phenojax.core.errors import InputError

BATCH_AXIS = "batch"
_PREFETCHED = 2

_log = logging.getLogger(__name__)


def batch_mesh(batch_size: int) -> Mesh:
    devices = jax.devices()
    used = math.gcd(batch_size, len(devices))
    if used < len(devices):
        advice = f"train.batch_size={batch_size} is no multiple of the {len(devices)} devices"
        if jax.process_count() > 1:
            raise InputError(advice)
        _log.warning("%s, so %d are used", advice, used)
    return Mesh(np.array(devices[:used]), (BATCH_AXIS,))


def sampling_workers(asked: int) -> int:
    """A CPU's cores are busy with the step. Beside an accelerator, they would be idle."""
    return asked or (0 if jax.default_backend() == "cpu" else max(loky.cpu_count() - 2, 1))


def replicated(arrays: Any, mesh: Mesh) -> Any:
    """Every host gives the same values."""
    return _placed(jax.tree.map(np.array, arrays), NamedSharding(mesh, PartitionSpec()))


def prefetched(batches: Iterable[Any], mesh: Mesh) -> Iterator[Any]:
    """Each host's share of a batch, sent to its devices while earlier steps run."""
    queue: collections.deque[Any] = collections.deque()
    for batch in batches:
        queue.append(_placed(batch, NamedSharding(mesh, PartitionSpec(BATCH_AXIS))))
        if len(queue) == _PREFETCHED:
            yield queue.popleft()
    yield from queue


def _placed(arrays: Any, sharding: NamedSharding) -> Any:
    if sharding.is_fully_addressable:
        return jax.device_put(arrays, sharding)
    return jax.make_array_from_process_local_data(sharding, arrays)
