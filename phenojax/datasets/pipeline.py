"""The Grain pipeline: an endless, seeded stream of batches that can start at any step."""

import copy
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import grain
import numpy as np

from phenojax.core.processes import worker_pool
from phenojax.inference.inputs import joined

_ECHO_GAP = 23  # new samples between two uses of the same one, for every 8 clouds of a batch
_PREFETCHED_BATCHES = 8
_SAMPLES_AHEAD = 8  # for each worker

type Later[Sample] = Callable[[], Sample]  # gives a sample, which a worker may still be drawing


def training_batches[Sample](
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
    workers: int = 0,
) -> Iterator[Any]:
    """`sample` takes a source's number and a plant; `pose` makes a batch of one from its result.

    Sampling and neighbour search cost far more than a pose, so each sample serves `reuse` times,
    some steps apart and each time in a new pose. Only sources with the same entry in `budgets`
    share a batch. Each host gets its own part of every batch. `workers` are processes that draw
    the samples ahead of their use.
    """
    pool = worker_pool(workers, JAX_PLATFORMS="cpu") if workers else None
    gap = _ECHO_GAP * math.ceil(batch_size / 8)
    window = reuse * gap + workers * _SAMPLES_AHEAD

    def begin(source: int, index: int, rng: np.random.Generator) -> Later[Sample]:
        # A list is too large to send. Any other sequence reads or makes its plant where it is.
        held = plants[source]
        few, place = ([held[index]], 0) if isinstance(held, list) else (held, index)
        # Grain uses its generators again, so the sample needs a copy.
        draw = functools.partial(_drawn, sample, source, few, place, copy.deepcopy(rng))
        return pool.submit(draw).result if pool else functools.cache(draw)

    def samples_of(source: int) -> grain.MapDataset:
        shuffled = grain.MapDataset.range(len(plants[source])).shuffle(seed + source).repeat()
        return shuffled.random_map(functools.partial(begin, source), seed=seed + source)

    def batches_of(sources: list[int]) -> grain.MapDataset:
        samples = grain.MapDataset.mix([*map(samples_of, sources)], [weights[s] for s in sources])
        begun: dict[int, Later[Sample]] = {}

        def echo(position: int) -> Sample:
            oldest = position // reuse
            while begun and (first := next(iter(begun))) < oldest:
                del begun[first]
            for number in range(next(reversed(begun), oldest - 1) + 1, oldest + window):
                begun[number] = samples[number]
            return begun[oldest + position % reuse * gap]()

        examples = grain.MapDataset.range(2**40).map(echo)
        examples = examples.random_map(pose, seed=seed + len(plants) + sources[0])
        parts = examples.batch(batch_size // hosts, drop_remainder=True, batch_fn=joined)
        return parts[host::hosts]

    groups: dict[int, list[int]] = {}
    for source, budget in enumerate(budgets or [0] * len(plants)):
        groups.setdefault(budget, []).append(source)
    shares = [sum(weights[source] for source in group) for group in groups.values()]
    batches = grain.MapDataset.mix([*map(batches_of, groups.values())], shares)
    in_order = grain.ReadOptions(num_threads=1, prefetch_buffer_size=_PREFETCHED_BATCHES)
    try:
        yield from batches[first_step:].to_iter_dataset(in_order)
    finally:
        if pool:
            pool.shutdown(kill_workers=True)


def _drawn[Sample](
    sample: Callable[[int, Any, np.random.Generator], Sample],
    source: int,
    plants: Sequence[Any],
    index: int,
    rng: np.random.Generator,
) -> Sample:
    return sample(source, plants[index], rng)
