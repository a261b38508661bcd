"""Moving features between points."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Shaped

_EXPONENT_BITS = 0x7F800000  # of a float32
_SMALLEST_NORMAL = 0x00800000


def gather(
    values: Shaped[Array, "batch points *channels"], index: Int[Array, "batch *picks"]
) -> Shaped[Array, "batch ..."]:
    """The rows of each cloud that `index` names."""
    return _rows(values.reshape(-1, *values.shape[2:]), _flat_index(index, values.shape[1]))


def gather_max(
    features: Float[Array, "batch points channels"], neighbours: Int[Array, "batch queries k"]
) -> Float[Array, "batch queries channels"]:
    """Largest value of each channel among the neighbours, without a per-edge buffer."""
    index = _flat_index(neighbours, features.shape[1]).reshape(-1, neighbours.shape[-1])
    pooled = _gather_max(features.reshape(-1, features.shape[-1]), index)
    return pooled.reshape(*neighbours.shape[:2], -1)


def masked_mean(
    values: Float[Array, "batch points channels"], mask: Bool[Array, "batch points"]
) -> Float[Array, "batch 1 channels"]:
    total = jnp.where(mask[..., None], values, 0).sum(1, keepdims=True)
    return total / jnp.maximum(mask.sum(1), 1)[:, None, None]


def segment_mean(
    values: Float[Array, "batch points channels"], segment: Int[Array, "batch points"], count: int
) -> tuple[Float[Array, "batch count channels"], Float[Array, "batch count"]]:
    """Mean and size of each segment; empty segments are zero."""
    with_ones = jnp.concatenate([values, jnp.ones_like(values[..., :1])], -1)
    sums = jax.vmap(lambda rows, ids: jax.ops.segment_sum(rows, ids, count))(with_ones, segment)
    return sums[..., :-1] / jnp.maximum(sums[..., -1:], 1), sums[..., -1]


def _flat_index(index: Int[Array, "batch *picks"], points: int) -> Int[Array, "batch *picks"]:
    first_row = jnp.arange(len(index)) * points
    return index + first_row.reshape(-1, *[1] * (index.ndim - 1))


def _rows(values: Array, index: Array) -> Array:
    rows = jnp.asarray(values).at[index]
    return rows.get(mode="promise_in_bounds", wrap_negative_indices=False)


@jax.custom_vjp
def slot_max(values: Float[Array, "*points slots channels"]) -> Float[Array, "*points channels"]:
    """The maximum over slots. Its gradient goes to one winner, without a second look at them."""
    return values.max(-2)


def winning_slots(values: Float[Array, "*points slots channels"]) -> Int[Array, "*points channels"]:
    """As `argmax`, but that values which differ in their last log2(slots) bits count as tied."""
    return _tagged_max(values)[1]


def _tagged_max(values: Float[Array, "*points slots channels"]) -> tuple[Array, Array]:
    """Carries each value's slot in its lowest bits, as XLA's argmax is many times slower."""
    slots = values.shape[-2]
    slot_bits = (1 << (slots - 1).bit_length()) - 1
    bits = values.astype(jnp.float32).view(jnp.int32)
    # Zero with a slot in it would be subnormal, and be flushed: lift the least values past that.
    bits = jnp.where(bits & _EXPONENT_BITS == 0, _SMALLEST_NORMAL, bits)
    tagged = ((bits & ~slot_bits) | jnp.arange(slots)[:, None]).view(jnp.float32).max(-2)
    return tagged.astype(values.dtype), jnp.minimum(tagged.view(jnp.int32) & slot_bits, slots - 1)


def _slot_max_forward(values: Array) -> tuple[Array, tuple[Array, Array]]:
    pooled, slot = _tagged_max(values)
    return pooled, (slot, jnp.arange(values.shape[-2])[:, None])


def _slot_max_backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array]:
    winner, slots = saved
    return (jnp.where(winner[..., None, :] == slots, cotangent[..., None, :], 0),)


@jax.custom_vjp
def _gather_max(
    features: Float[Array, "points channels"], index: Int[Array, "queries k"]
) -> Float[Array, "queries channels"]:
    return _rows(features, index).max(1)


def _gather_max_forward(features: Array, index: Array) -> tuple[Array, tuple[Array, ...]]:
    pooled, slot = _tagged_max(_rows(features, index))
    return pooled, (features[:, :0], index, slot)


def _gather_max_backward(saved: tuple[Array, ...], cotangent: Array) -> tuple[Array, None]:
    """Only the winning neighbour gets a gradient: k times fewer additions."""
    no_channels, index, slot = saved
    winner = jnp.take_along_axis(index, slot, axis=1, mode="clip")
    points, channels = len(no_channels), slot.shape[1]
    cell = (winner * channels + jnp.arange(channels)).ravel()
    gradient = jnp.zeros(points * channels, cotangent.dtype).at[cell]
    flat = gradient.add(cotangent.ravel(), mode="promise_in_bounds", wrap_negative_indices=False)
    return flat.reshape(points, channels), None


slot_max.defvjp(_slot_max_forward, _slot_max_backward)
_gather_max.defvjp(_gather_max_forward, _gather_max_backward)
