"""The structure network: a small U-Net that says, for each point, where and what its axis is.

It is written against `Layers`, so that the one definition trains under Flax and runs on NumPy
alone. `measure` can therefore give the same graph as `analyze`, without JAX.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Float, Int

from phenojax.structure.graph import Kind
from phenojax.structure.sampling import Inputs

NO_AXIS = len(Kind)  # the last of the kinds that the network tells apart
AHEAD = 5.0  # in spacings
END_REACH = 12.0  # in spacings; the way to an axis's end is shortened so as never to exceed this
_WIDTHS = (32, 80, 128, 160)
_BLOCKS_DOWN, _BLOCKS_UP = (1, 2, 2, 2), (2, 2, 1)
_POOLED = 6


class Outputs(NamedTuple):
    """In spacings. Each vector but the first starts at the point's place on its axis."""

    offset: Float[Any, "batch points 3"]  # from the point to that place
    direction: Float[Any, "batch points 3"]  # along the axis, towards the base
    ahead: Float[Any, "batch points 3"]  # to where the way to the base is after `AHEAD`
    start: Float[Any, "batch points 3"]  # to the axis's start, shortened
    tip: Float[Any, "batch points 3"]  # to its tip, shortened
    log_radius: Float[Any, "batch points"]
    log_error: Float[Any, "batch points"]  # of the offset
    log_nodes: Float[Any, "batch points"]  # for each spacing of the axis here
    kind_logits: Float[Any, "batch points kinds"]
    below_apex_logit: Float[Any, "batch points"]  # that the main stem ends further up than this


class Layers(Protocol):
    def dense(self, name: str, x: Any, width: int, gain: float = 1.0) -> Any:
        """`gain` scales the weights that training starts from."""

    def position_code(self, name: str, position: Any, width: int) -> Any: ...

    def gather(self, values: Any, index: Any) -> Any: ...

    def gather_max(self, values: Any, index: Any) -> Any: ...


def forward(layers: Layers, inputs: Inputs) -> Outputs:
    xp = inputs.points.__array_namespace__()

    def normalized(x: Any) -> Any:
        return x * (xp.sum(x * x, axis=-1, keepdims=True) / x.shape[-1] + 1e-5) ** -0.5

    def block(name: str, x: Any, depth: int) -> Any:
        width = x.shape[-1]
        edge = layers.dense(f"{name}_edge", normalized(x), width)
        edge += layers.position_code(f"{name}_position", positions[depth], width)
        x = x + 0.5 * (layers.gather_max(edge, inputs.neighbours[depth]) - edge)
        hidden = xp.maximum(layers.dense(f"{name}_expand", normalized(x), 2 * width), 0)
        return x + layers.dense(f"{name}_project", hidden, width, gain=0.1)

    sizes = [each.shape[1] for each in inputs.neighbours]
    positions = [inputs.points[:, :size] / 2.2**depth for depth, size in enumerate(sizes)]
    place = _place_in_plant(inputs)
    skips: list[Any] = []
    for depth, (size, width) in enumerate(zip(sizes, _WIDTHS, strict=True)):
        features = [_shape(layers, positions[depth], inputs.neighbours[depth]), place[:, :size]]
        if depth == 1:
            route = layers.gather(positions[1], inputs.downstream) - positions[1]
            features += [inputs.routes, 2 * route / (_length(route) + 0.5)]
        if depth:
            finer = normalized(skips[-1])
            children = inputs.neighbours[depth - 1][:, :size, :_POOLED]
            features += [layers.gather_max(finer, children), finer[:, :size]]
        x = layers.dense(f"down_{depth}", xp.concatenate(features, axis=-1), width)
        for number in range(_BLOCKS_DOWN[depth]):
            x = block(f"down_{depth}_{number}", x, depth)
        skips.append(x)

    is_real = inputs.neighbours[-1][..., :1] != inputs.neighbours[-1][..., 1:2]  # not padding
    whole = _mean(xp.maximum(normalized(x), 0), xp.astype(is_real, x.dtype))
    x = x + layers.dense("plant", whole, x.shape[-1])
    for depth in reversed(range(len(sizes) - 1)):
        parents, width = inputs.parents[depth], _WIDTHS[depth]
        step = layers.gather(positions[depth], parents) - positions[depth]
        x = skips[depth] + layers.gather(layers.dense(f"up_{depth}", normalized(x), width), parents)
        x += layers.position_code(f"up_{depth}_step", xp.clip(step, -6, 6), width)
        for number in range(_BLOCKS_UP[depth]):
            x = block(f"up_{depth}_{number}", x, depth)
        skips[depth] = x

    # The finest level is narrow, so the heads also read the one above it.
    above = layers.gather(layers.dense("above", normalized(skips[1]), 64), inputs.parents[0])
    hidden = xp.maximum(layers.dense("hidden", normalized(x), 64) + above, 0)
    raw = layers.dense("output", hidden, 19 + NO_AXIS, gain=0.1)
    offset, direction, ahead, start, tip = (raw[..., n : n + 3] for n in range(0, 15, 3))
    scalars = raw[..., 15], raw[..., 16] - 1, raw[..., 17] - 2.5
    # Among crowded stalks no one point is surely main stem, yet the plant shows how far that goes.
    context = xp.broadcast_to(whole, (*skips[2].shape[:2], whole.shape[-1]))
    context = xp.concatenate([normalized(skips[2]), context, place[:, : sizes[2]]], axis=-1)
    apex = layers.dense("apex", xp.maximum(layers.dense("apex_hidden", context, 96), 0), 2, 0.1)
    apex = layers.gather(layers.gather(apex, inputs.parents[1]), inputs.parents[0])
    below_apex = (apex[..., 0] + 0.8 - place[..., 5]) * 6 * xp.exp(xp.clip(apex[..., 1], -2, 3))
    vectors = offset, direction, 3 * ahead, 4 * start, 4 * tip
    return Outputs(*vectors, *scalars, raw[..., 18:], below_apex)


def shortened(vectors: Float[Any, "*points 3"]) -> Float[Any, "*points 3"]:
    return vectors * END_REACH / (END_REACH + _length(vectors))


def lengthened(vectors: Float[np.ndarray, "*points 3"]) -> Float[np.ndarray, "*points 3"]:
    return vectors * END_REACH / np.maximum(END_REACH - _length(vectors), 0.5)


def _length(vectors: Float[Any, "*points 3"]) -> Float[Any, "*points 1"]:
    x, y, z = (vectors[..., n : n + 1] for n in range(3))
    return (x * x + y * y + z * z + 1e-9) ** 0.5


def _mean(values: Any, weights: Any) -> Any:
    return (values * weights).sum(1, keepdims=True) / (weights.sum(1, keepdims=True) + 1e-6)


def _place_in_plant(inputs: Inputs) -> Float[Any, "batch points 8"]:
    """Each point's role, its place in units of the stem's spread, and how large that is."""
    xp = inputs.points.__array_namespace__()
    spread = _mean(_length(inputs.points), inputs.roles[..., :1]) + 1e-3
    place = xp.clip(inputs.points / spread, -4, 4)
    from_axis = (place[..., :1] ** 2 + place[..., 1:2] ** 2) ** 0.5
    fineness = xp.broadcast_to(2 * xp.log(spread / 30), from_axis.shape)
    return xp.concatenate([2 * inputs.roles, place, from_axis, fineness], axis=-1)


def _shape(
    layers: Layers, points: Float[Any, "batch points 3"], neighbours: Int[Any, "batch points k"]
) -> Float[Any, "batch points 20"]:
    """The mean and the spread of the nearer half of each point's neighbours, and of them all."""
    xp, slots = points.__array_namespace__(), neighbours.swapaxes(1, 2)
    offsets = [layers.gather(points[..., n], slots) - points[:, None, :, n] for n in range(3)]
    features = []
    for count in (slots.shape[1] // 2, slots.shape[1]):
        near = [each[:, :count] for each in offsets]
        mean = [each.mean(1) for each in near]
        pairs = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]
        moments = [(near[a] * near[b]).mean(1) - mean[a] * mean[b] for a, b in pairs]
        spread = xp.maximum(sum(moments[:3]), 0) + 0.05
        features += [xp.log(spread), *(xp.clip(1.5 * each, -5, 5) for each in mean)]
        features += [3 * each / spread for each in moments]
    return xp.stack(features, axis=-1)


class NumpyLayers:
    """Every cloud of a batch must have the same neighbours, as the poses of one sample do."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights = weights

    def dense(self, name: str, x: np.ndarray, width: int, gain: float = 1.0) -> np.ndarray:
        product = x.reshape(-1, x.shape[-1]) @ self._weights[f"{name}/kernel"]
        product += self._weights[f"{name}/bias"]
        return product.reshape(*x.shape[:-1], width)

    def position_code(self, name: str, position: np.ndarray, width: int) -> np.ndarray:
        return position @ self._weights[f"{name}/directions"]

    def gather(self, values: np.ndarray, index: np.ndarray) -> np.ndarray:
        return values.take(index[0], axis=1)

    def gather_max(self, values: np.ndarray, index: np.ndarray) -> np.ndarray:
        first, *others = np.ascontiguousarray(index[0].T, np.intp)
        most = values.take(first, axis=1)
        for slot in others:
            np.maximum(most, values.take(slot, axis=1), out=most)
        return most
