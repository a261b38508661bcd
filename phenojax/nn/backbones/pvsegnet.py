"""PVSegNet, reconstructed: PointNet++ with point-voxel convolutions and orientation encoding."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from phenojax import ops
from phenojax.nn.backbones.base import NEIGHBOURS
from phenojax.nn.backbones.pointnet import PointNet2
from phenojax.nn.layers.batch_norm import SharedMLP, batch_norm
from phenojax.nn.layers.blocks import Pointwise
from phenojax.nn.layers.pyramid import Level
from phenojax.nn.layers.set_abstraction import Abstraction, Ball

# By depth: width, count and resolution of the PVConv blocks; radius and width of the encoding.
_VOXELS_DOWN = ((32, 2, 32), (64, 3, 16), (128, 3, 8), (0, 0, 8))
_VOXELS_UP = ((64, 1, 32), (128, 2, 16), (256, 1, 8), (256, 1, 8))
_ORIENTATION = ((0.1, 64), (0.25, 128), (0.5, 256), (0.5, 512))
_OCTANT_CANDIDATES = 32


class PVConv(nn.Module):
    """Two voxel convolutions and a squeeze-and-excitation gate, added to a pointwise layer."""

    features: int

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "batch points channels"],
        grid: ops.Grid,
        mask: Bool[Array, "batch points"],
    ) -> Float[Array, "batch points features"]:
        cells = ops.voxelize(x, grid)
        for layer in range(2):
            shape = (27 * cells.shape[-1], self.features)
            kernel = self.param(f"kernel_{layer}", nn.initializers.lecun_normal(), shape)
            cells = ops.convolve(cells, kernel, grid.stencil)
            cells = nn.leaky_relu(batch_norm(cells, grid.used, f"norm_{layer}"), 0.1)
        squeezed = Pointwise(max(2, self.features // 8), use_bias=False, name="squeeze")(
            ops.masked_mean(cells, grid.used)
        )
        excited = Pointwise(self.features, use_bias=False, name="excite")(nn.relu(squeezed))
        cells *= nn.sigmoid(excited)
        return ops.devoxelize(cells, grid) + SharedMLP((self.features,), name="points")(x, mask)


class OctantConv(nn.Module):
    """Three convolutions that each merge the two sides of one axis: 8 octants to 4, 2, 1."""

    features: int

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "batch points channels"],
        place: Float[Array, "batch points 3"],
        octants: Int[Array, "batch points 8"],
        mask: Bool[Array, "batch points"],
    ) -> Float[Array, "batch points features"]:
        pairs = []
        for side in range(2):  # projected before it is gathered: twice for a point, not 8 times
            code = Pointwise(
                self.features, use_bias=False, precision="highest", name=f"offset_{side}"
            )(place)
            source = Pointwise(self.features, use_bias=False, name=f"side_{side}")(x) + code
            pairs.append(ops.gather(source, octants[..., side::2]) - code[:, :, None])
        x = batch_norm(pairs[0] + pairs[1], mask, "norm_4")
        for slots in (2, 1):
            paired = nn.relu(x).reshape(*mask.shape, slots, -1)
            x = Pointwise(self.features, use_bias=False, name=f"merge_{slots}")(paired)
            x = batch_norm(x, mask, f"norm_{slots}")
        return x[:, :, 0]


class OrientationEncoding(nn.Module):
    """The residual unit: two octant convolutions on one search, added to the projected input."""

    radius: float
    features: int

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "batch points channels"],
        place: Float[Array, "batch points 3"],
        level: Level,
    ) -> Float[Array, "batch points features"]:
        mask, octants = level.mask, ops.octant_neighbours(place, level.neighbours, self.radius)
        # In point spacings, or the offsets would vanish beside the features at the start.
        step = jnp.linalg.norm(
            ops.gather(place, level.neighbours[..., 3]) - place, axis=-1, keepdims=True
        )
        place = (place - ops.masked_mean(place, mask)) / (ops.masked_mean(step, mask) + 1e-6)
        encoded = nn.relu(OctantConv(self.features, name="first")(x, place, octants, mask))
        encoded = OctantConv(self.features, name="second")(encoded, place, octants, mask)
        shortcut = Pointwise(self.features, use_bias=False, name="shortcut")(x)
        return nn.relu(encoded + batch_norm(shortcut, mask, "shortcut_norm"))


class PVSegNet(PointNet2):
    pvconv: bool = True
    orientation: bool = True

    abstractions = (
        Abstraction(1024, (Ball(0.1, 32, (32, 64)),)),
        Abstraction(256, (Ball(0.2, 32, (64, 128)),)),
        Abstraction(64, (Ball(0.4, 32, (128, 256)),)),
        Abstraction(16, (Ball(0.8, 32, (256, 256, 512)),)),
    )
    decoder = ((128, 128, 64), (256, 128), (256, 256), (256, 256))

    @nn.nowrap
    def searched_neighbours(self) -> int:
        return _OCTANT_CANDIDATES if self.orientation else NEIGHBOURS

    def before_abstraction(self, x: Array, place: Array, level: Level, depth: int) -> Array:
        x = self.convolve(x, place, level, f"down_{depth}", *_VOXELS_DOWN[depth])
        radius, width = _ORIENTATION[depth]
        name = f"down_{depth}_orientation"
        return (
            OrientationEncoding(radius, self.wide(width)[0], name=name)(x, place, level)
            if self.orientation
            else x
        )

    def after_propagation(self, x: Array, place: Array, level: Level, depth: int) -> Array:
        return self.convolve(x, place, level, f"up_{depth}", *_VOXELS_UP[depth])

    def convolve(
        self,
        x: Array,
        place: Array,
        level: Level,
        name: str,
        width: int,
        count: int,
        resolution: int,
    ) -> Array:
        if self.pvconv and count:
            grid = ops.build_grid(place, level.mask, resolution)
            for number in range(count):
                x = PVConv(self.wide(width)[0], name=f"{name}_pvconv_{number}")(x, grid, level.mask)
        return x
