from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from phenojax import ops

each_backend = pytest.mark.parametrize("backend", ["kdtree", "tiled"])
eager_and_jitted = pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])


def clouds(points=200, valid=(200, 137)):
    rng = np.random.default_rng(0)
    mask = np.stack([rng.permutation(points) < count for count in valid])
    return rng.normal(size=(len(valid), points, 3)).astype(np.float32), mask


@each_backend
@eager_and_jitted
def test_knn_matches_brute_force(backend, wrap):
    points, mask = clouds()
    queries, _ = clouds(1100)  # more than one tile
    found = wrap(partial(ops.knn, k=7, backend=backend))(points, mask, queries + 0.01)
    for cloud in range(2):
        distance = np.where(mask[cloud], cdist(queries[cloud] + 0.01, points[cloud]), np.inf)
        np.testing.assert_array_equal(found[cloud], distance.argsort(1)[:, :7])


@each_backend
@pytest.mark.parametrize("size", [4, 20])
def test_knn_fills_spare_slots_with_the_nearest(backend, size):
    points, mask = clouds(size, valid=(3,))
    found = np.asarray(ops.knn(points, mask, points, 6, backend))[0]
    assert (np.sort(found[:, :3]) == np.flatnonzero(mask[0])).all()
    assert (found[:, 3:] == found[:, :1]).all()


@each_backend
def test_gradients_pass_around_a_search(backend):
    points, mask = clouds(30, valid=(30,))

    def spread(points, index=None):
        index = ops.knn(points, mask, points, 3, backend) if index is None else index
        return jnp.square(ops.gather(points, index) - points[:, :, None]).sum()

    fixed = cdist(points[0], points[0]).argsort(1)[None, :, :3]
    np.testing.assert_allclose(jax.grad(spread)(points), jax.grad(spread)(points, fixed), atol=1e-5)


@each_backend
@eager_and_jitted
def test_each_farthest_point_is_the_farthest(backend, wrap):
    points, mask = clouds(700, valid=(700, 40))
    picks = np.asarray(wrap(partial(ops.farthest_points, count=60, backend=backend))(points, mask))
    for cloud, valid, order in zip(points, mask, picks, strict=True):
        assert valid[order].all()
        for done in range(1, min(60, valid.sum())):
            gaps = np.where(valid, cdist(cloud, cloud[order[:done]]).min(1), -1)
            assert order[done] == gaps.argmax()


@pytest.mark.parametrize("k", [1, 5, 16])
def test_gather_max_matches_the_plain_form_in_value_and_gradient(k):
    rng = np.random.default_rng(k)
    features = rng.normal(size=(2, 50, 9)).astype(np.float32)
    index = rng.integers(50, size=(2, 31, k))
    weights = rng.normal(size=(2, 31, 9))

    def plain(features, index):
        return features[np.arange(2)[:, None, None], index].max(2)

    np.testing.assert_array_equal(ops.gather_max(features, index), plain(features, index))
    fast, slow = (
        jax.value_and_grad(lambda x, pool=pool: (pool(x, index) * weights).sum())(features)
        for pool in (ops.gather_max, plain)
    )
    np.testing.assert_allclose(fast[0], slow[0], atol=1e-3)
    np.testing.assert_allclose(fast[1], slow[1], atol=1e-5)


def test_gather_max_gradient_finds_a_winning_zero():
    features = jnp.array([[[-1.0], [-2.0], [0.0]]])
    gradient = ops.tuned_jit(jax.grad(lambda x: ops.gather_max(x, np.array([[[0, 1, 2]]])).sum()))
    assert gradient(features).ravel().tolist() == [0, 0, 1]


def test_means_ignore_padding_and_empty_segments():
    values = jnp.array([[[1.0], [3.0], [np.nan]]])
    mask = jnp.array([[True, True, False]])
    assert ops.masked_mean(values, mask).item() == 2
    gradient = jax.grad(lambda x: ops.masked_mean(x, mask).sum())(values)
    assert gradient.ravel().tolist() == [0.5, 0.5, 0]

    values, segment = jnp.array([[[1.0], [3.0], [7.0]]]), jnp.array([[2, 2, 0]])
    means, sizes = ops.segment_mean(values, segment, 3)
    assert (means.ravel().tolist(), sizes.ravel().tolist()) == ([7, 0, 2], [1, 0, 2])
    gradient = jax.grad(lambda x: ops.segment_mean(x, segment, 3)[0].sum())(values)
    assert gradient.ravel().tolist() == [0.5, 0.5, 1]
