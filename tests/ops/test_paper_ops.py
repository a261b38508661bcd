import itertools
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.spatial.distance import cdist

from phenojax import io, ops

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
POINTS = RNG.normal(size=(2, 600, 3)).astype(np.float32) * np.float32([1, 1, 0.2])
MASK = np.arange(600) < np.array([[600], [450]])
build_grid = jax.jit(ops.build_grid, static_argnums=2)


def test_ball_query_back_ends_agree_and_stay_in_the_ball():
    centres = np.tile(np.arange(0, 450, 9), (2, 1))
    balls, tiled = (
        np.asarray(
            jax.jit(partial(ops.ball_query, radius=0.8, k=8, backend=backend))(
                POINTS, MASK, centres
            )
        )
        for backend in ("kdtree", "tiled")
    )
    np.testing.assert_array_equal(balls, tiled)
    for points, mask, cloud in zip(POINTS, MASK, balls, strict=True):
        inside = (cdist(points[cloud[:, 0]], points) <= 0.8) & mask
        assert np.take_along_axis(inside, cloud, 1).all()
        assert [len(set(ball)) for ball in cloud] == np.minimum(inside.sum(1), 8).tolist()
    np.testing.assert_array_equal(balls[..., 0], centres)


@pytest.mark.parametrize("count", [30, 600])
def test_feature_neighbours_match_brute_force(count):
    features, mask = RNG.normal(size=(2, count, 12)).astype(np.float32), MASK[:, -count:].copy()
    mask[:, :25] = True
    found = np.asarray(jax.jit(partial(ops.feature_knn, k=20))(features, mask))
    for rows, valid, index in zip(features, mask, found, strict=True):
        distance = np.where(valid, cdist(rows, rows), np.inf)[valid]
        ours = np.take_along_axis(distance, index[valid], 1)
        np.testing.assert_allclose(ours, np.sort(distance)[:, :20], rtol=1e-4)


def test_octants_match_brute_force():
    points = POINTS[:1, :60]
    nearest = ops.knn(points, MASK[:1, :60], points, 60)
    found = jax.jit(partial(ops.octant_neighbours, radius=0.9))(points, nearest)[0].tolist()
    for centre, octant in itertools.product(range(60), range(8)):
        offsets = points[0] - points[0, centre]
        length = np.linalg.norm(offsets, axis=1)
        fits = ((offsets > 0) @ [4, 2, 1] == octant) & (length > 0) & (length <= 0.9)
        assert found[centre][octant] == (
            np.where(fits, length, 9).argmin() if fits.any() else centre
        )


def test_slot_max_matches_the_plain_form():
    values = RNG.normal(size=(3, 20, 5)).astype(np.float32)
    np.testing.assert_array_equal(jax.jit(ops.winning_slots)(values), values.argmax(1))
    fast, plain = (
        jax.jit(jax.grad(lambda x, pool=pool: jnp.square(pool(x)).sum()))(values)
        for pool in (ops.slot_max, lambda x: x.max(1))
    )
    np.testing.assert_allclose(fast, plain, rtol=1e-5)


def positions(points, resolution):
    centred = points - points.mean(0)
    scaled = centred / (2 * np.linalg.norm(centred, axis=1).max()) + 0.5
    return np.clip(scaled * resolution, 0, resolution - 1)


def test_voxelize_then_devoxelize_matches_a_dense_grid():
    features = RNG.normal(size=(2, 600, 1)).astype(np.float32)
    grid = build_grid(POINTS, MASK, 8)
    ours = jax.jit(lambda x, grid: ops.devoxelize(ops.voxelize(x, grid), grid))(features, grid)
    position, sums = positions(POINTS[1, :450], 8), np.zeros((8, 8, 8, 2))
    np.add.at(sums, tuple(np.round(position).astype(int).T), np.c_[features[1, :450], np.ones(450)])
    means = sums[..., 0] / np.maximum(sums[..., 1], 1)
    np.testing.assert_allclose(
        ours[1, :450, 0], map_coordinates(means, position.T, order=1), atol=1e-4
    )


def assert_no_cell_is_left_out(points, resolution):
    grid = jax.device_get(build_grid(points[None], np.ones((1, len(points)), bool), resolution))
    needed = grid.corners[grid.corner_weights > 0]
    assert max(needed.max(), grid.cell.max()) < grid.used.sum()
    corners = grid.coordinates[0].take(grid.corners[0], axis=0, mode="clip")
    interpolated = (corners * grid.corner_weights[0, ..., None]).sum(1)
    np.testing.assert_allclose(interpolated, positions(points.astype(float), resolution), atol=0.01)


@pytest.mark.parametrize("resolution", [2, 8, 11, 16, 32])
@pytest.mark.parametrize("count", [16, 200_000])
def test_a_solid_ball_keeps_all_its_cells(resolution, count):
    cube = np.random.default_rng(0).uniform(-1, 1, (3 * count, 3)).astype(np.float32)
    assert_no_cell_is_left_out(cube[np.linalg.norm(cube, axis=1) < 1][:count], resolution)


@pytest.mark.parametrize("resolution", [8, 16, 32])
def test_real_soybeans_keep_all_their_cells(shared, resolution):
    for path in sorted((shared / "data" / "soybean-season").glob("*.ply")):
        assert_no_cell_is_left_out(io.read(path).points.astype(np.float32), resolution)


@pytest.mark.parametrize("side", [8, 24])  # one tile of cells, and several
def test_sparse_convolution_matches_the_dense_one_in_value_and_gradient(side):
    grid = jax.device_get(build_grid(POINTS, MASK, side))
    capacity = grid.used.shape[1]
    cells, kernel, weights = (
        RNG.normal(size=shape).astype(np.float32)
        for shape in ((2, capacity, 3), (81, 4), (2, capacity, 4))
    )
    used, where = (
        grid.used[..., None],
        (np.arange(2)[:, None], *np.moveaxis(grid.coordinates, -1, 0)),
    )

    def dense(cells, kernel):
        full = jnp.zeros((2, side, side, side, 3)).at[where].add(cells * used)
        layout = ("NXYZC", "XYZIO", "NXYZC")
        convolved = jax.lax.conv_general_dilated(
            *(full, kernel.reshape(3, 3, 3, 3, 4), (1, 1, 1), "SAME"),
            dimension_numbers=layout,
            precision="highest",
        )
        return convolved[where] * used

    def value_and_gradients(form):
        value, pull_back = jax.vjp(form, cells, kernel)
        return value, pull_back(weights)

    sparse = partial(ops.convolve, stencil=grid.stencil)
    fast, plain = (jax.jit(partial(value_and_gradients, form))() for form in (sparse, dense))
    jax.tree.map(partial(np.testing.assert_allclose, atol=2e-4), fast, plain)
