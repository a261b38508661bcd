"""A sample as a network takes it: padded to the budget, with its neighbours found."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Shaped

from phenojax import ops
from phenojax.nn import PERIODS, Segmenter
from phenojax.nn.layers.pyramid import Level
from phenojax.ops import AnyArray


class NetworkInputs(NamedTuple):
    points: Float[AnyArray, "batch points 3"]
    mask: Bool[AnyArray, "batch points"]
    period: Float[AnyArray, "batch 4"]
    pyramid: tuple[Level, ...] | None  # None where the device searches for itself


def network_inputs(
    sample: Float[np.ndarray, "sample 3"], budget: int, network: Segmenter
) -> NetworkInputs:
    points = padded(sample.astype(np.float32), budget)
    mask = padded(np.ones(len(sample), bool), budget)
    pyramid = network.backbone.search(points, mask) if ops.default_backend() == "kdtree" else None
    return NetworkInputs(points, mask, period_code(None), pyramid)


def period_code(period: int | None) -> Float[np.ndarray, "1 4"]:
    """One-hot for periods 1 to 4, and zeros for an unknown one."""
    return (np.arange(1, PERIODS + 1) == period).astype(np.float32)[None]


def joined(batches: Sequence[Any]) -> Any:
    """One batch from several of the same structure, on the host."""
    return jax.tree.map(lambda *parts: np.concatenate(parts), *batches)


def padded(rows: Shaped[np.ndarray, "rows ..."], budget: int) -> Shaped[np.ndarray, "1 budget ..."]:
    """A batch of one, filled up with zeros."""
    batch = np.zeros((1, budget, *rows.shape[1:]), rows.dtype)
    batch[0, : len(rows)] = rows
    return batch
