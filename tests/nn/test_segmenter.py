import sys

import jax
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from phenojax import InputError, ops
from phenojax.geometry.sampling import even_sample, in_plant_radii
from phenojax.inference.inputs import network_inputs
from phenojax.nn import build_backbone
from phenojax.nn.layers.pyramid import build_pyramid
from phenojax.nn.layers.shape_features import local_shape
from toy_plants import toy_plant

pytestmark = pytest.mark.slow

SAMPLE = even_sample(in_plant_radii(toy_plant(9).points), 400, 0)[0]


@pytest.mark.parametrize("backend", ["kdtree", "tiled"])
def test_pyramid_levels_link_nearest_points(backend, monkeypatch):
    for module in ("neighbours", "farthest"):
        monkeypatch.setattr(
            sys.modules[f"phenojax.ops.{module}"], "default_backend", lambda: backend
        )
    points = np.pad(SAMPLE, ((0, 112), (0, 0))).astype(np.float32)
    search = jax.jit(lambda points, mask: build_pyramid(points, mask, 3, 8))
    levels = jax.tree.map(
        lambda x: np.asarray(x[0]), search(points[None], np.arange(512)[None] < 400)
    )
    assert [level.mask.sum() for level in levels] == [400, 100, 25]
    finer = points[:400]
    for level in levels[1:]:
        coarse = finer[level.children[level.mask, 0]]
        assert len(np.unique(coarse, axis=0)) == len(coarse)
        np.testing.assert_array_equal(
            level.parents[: len(finer), 0], cdist(finer, coarse).argmin(1)
        )
        np.testing.assert_array_equal(
            level.neighbours[level.mask], cdist(coarse, coarse).argsort(1)[:, :8]
        )
        finer = coarse


def test_normals_of_a_tilted_sheet():
    flat = np.random.default_rng(0).random((300, 2))
    points = np.c_[flat, flat[:, 0]].astype(np.float32)[None]  # its normal is (1, 0, -1) / sqrt 2
    mask = np.ones((1, 300), bool)
    shape = jax.jit(local_shape)(points, mask, ops.knn(points, mask, points, 16))
    np.testing.assert_allclose(
        shape.normal[0], np.tile([0.5, 0, 0.5, 0, -0.5, 0], (300, 1)), atol=0.01
    )


def test_outputs_ignore_padding_place_unit_and_batch_mates(toy_model):
    apply = jax.jit(lambda inputs: toy_model.network.apply(toy_model.weights, *inputs))
    inputs = network_inputs(SAMPLE, 512, toy_model.network)
    points = np.where(inputs.mask[..., None], inputs.points * 50 + 30, -999).astype(np.float32)
    both = jax.tree.map(lambda *x: np.concatenate(x), inputs, inputs._replace(points=points))
    logits = np.asarray(apply(both).classes)[:, :400]
    np.testing.assert_allclose(logits[0], logits[1], atol=0.05)


def test_search_inside_the_call_gives_the_same_outputs(toy_model):
    apply = jax.jit(lambda inputs: toy_model.network.apply(toy_model.weights, *inputs))
    inputs = network_inputs(SAMPLE, 512, toy_model.network)
    ahead, inside = (apply(each).classes for each in (inputs, inputs._replace(pyramid=None)))
    np.testing.assert_allclose(ahead, inside, atol=1e-3)


def test_unknown_network_lists_the_choices():
    with pytest.raises(InputError, match="point_unet"):
        build_backbone({"name": "nonesuch"})
