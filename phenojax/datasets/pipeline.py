"""The Grain pipeline: an endless, seeded stream of batches that can start at any step."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import grain
import numpy as np

from phenojax.inference.inputs import joined

_ECHO_GAP = 23  # new samples between two uses of the same one
_PREFETCHED_BATCHES = 8

Sample = TypeVar("Sample")


def training_batches(
    plants: Sequence[Any],
    weights: Sequence[float],
    sample: Callable[[int, Any, np.random.Generator], Sample],
    pose: Callable[[Sample, np.random.Generator], Any],
    *,
    batch_size: int,
    reuse: int,
    seed: int,
    first_step: int,
    budgets: Sequence[int] | None = None,
    host: int = 0,
    hosts: int = 1,
) -> grain.IterDataset:
    """`sample` takes a source's number and a plant; `pose` makes a batch of one from its result.

    Sampling and neighbour search cost about as much as a step, so each sample serves `reuse`
    times, some steps apart and each time in a new pose. Only sources with the same entry in
    `budgets` share a batch. Each host gets its own part of every batch.
    """

    def samples_of(source: int) -> grain.MapDataset:
        shuffled = grain.MapDataset.source(plants[source]).shuffle(seed + source).repeat()
        return shuffled.random_map(functools.partial(sample, source), seed=seed + source)

    def batches_of(sources: list[int]) -> grain.MapDataset:
        samples = grain.MapDataset.mix([*map(samples_of, sources)], [weights[s] for s in sources])
        remembered = functools.lru_cache(2 * reuse * _ECHO_GAP)(samples.__getitem__)

        def echo(position: int) -> Sample:
            return remembered(position // reuse + position % reuse * _ECHO_GAP)

        examples = grain.MapDataset.range(2**40).map(echo)
        examples = examples.random_map(pose, seed=seed + len(plants) + sources[0])
        parts = examples.batch(batch_size // hosts, drop_remainder=True, batch_fn=joined)
        return parts[host::hosts]

    groups: dict[int, list[int]] = {}
    for source, budget in enumerate(budgets or [0] * len(plants)):
        groups.setdefault(budget, []).append(source)
    shares = [sum(weights[source] for source in group) for group in groups.values()]
    batches = grain.MapDataset.mix([*map(batches_of, groups.values())], shares)
    return batches[first_step:].to_iter_dataset(
        grain.ReadOptions(num_threads=1, prefetch_buffer_size=_PREFETCHED_BATCHES)
    )
