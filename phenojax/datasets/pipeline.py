"""The Grain pipeline: an endless, seeded stream of batches that can start at any step."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import grain
import jax
import numpy as np

from phenojax.datasets.records import Record

_ECHO_GAP = 23  # new samples between two uses of the same one
_PREFETCHED_BATCHES = 8

Sample = TypeVar("Sample")


def training_batches(
    plants: Sequence[Any],
    weights: Sequence[float],
    sample: Callable[[int, Record, np.random.Generator], Sample],
    pose: Callable[[Sample, np.random.Generator], Any],
    *,
    batch_size: int,
    reuse: int,
    seed: int,
    first_step: int,
) -> grain.IterDataset:
    """`sample` takes a source's number and a plant; `pose` makes a batch of one from its result.

    Sampling and neighbour search cost about as much as a step, so each sample serves `reuse`
    times, some steps apart and each time in a new pose.
    """

    def samples_of(source: int) -> grain.MapDataset:
        shuffled = grain.MapDataset.source(plants[source]).shuffle(seed + source).repeat()
        return shuffled.random_map(functools.partial(sample, source), seed=seed + source)

    sources = range(len(plants))
    samples = grain.MapDataset.mix([samples_of(source) for source in sources], list(weights))
    remembered = functools.lru_cache(2 * reuse * _ECHO_GAP)(samples.__getitem__)

    def echo(position: int) -> Sample:
        return remembered(position // reuse + position % reuse * _ECHO_GAP)

    examples = grain.MapDataset.range(2**40).map(echo).random_map(pose, seed=seed + len(plants))
    batches = examples.batch(batch_size, drop_remainder=True, batch_fn=_joined)[first_step:]
    return batches.to_iter_dataset(
        grain.ReadOptions(num_threads=1, prefetch_buffer_size=_PREFETCHED_BATCHES)
    )


def _joined(examples: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *parts: np.concatenate(parts), *examples)
