"""Organs touch, but do not pass through each other."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from phenojax.core.classes import LEAF, POD
from phenojax.simulation.axes import Axes
from phenojax.simulation.cotton import grow_cotton
from phenojax.simulation.placement import Leeway, Space
from phenojax.simulation.soybean import grow_soybean


def rods(starts, directions):
    count = len(starts)
    directions = np.array(directions, float)[:, None]
    return Axes(np.array(starts, float), directions, np.full((count, 1), 80.0), np.ones((count, 2)))


@pytest.mark.parametrize(("attempts", "kept"), [(1, [True, False]), (10, [True, True])])
def test_the_later_of_two_crossing_rods_gives_way(attempts, kept):
    crossing = rods([(-40, 0, 99), (0, -40, 99)], [(1, 0, 0), (0, 1, 0)])
    space = Space(np.random.default_rng(0), cell_mm=1.0)
    placed, placement = space.place(crossing.surface(), crossing.start, 0.0, Leeway(attempts, 0.2))
    assert placement.kept.tolist() == kept
    np.testing.assert_array_equal(placement.rotation[0], np.eye(3))
    if all(kept):
        samples = placed.sample(np.random.default_rng(0), 4000)
        first = placed.part[samples.patch] == 0
        assert KDTree(samples.xyz.T[first]).query(samples.xyz.T[~first])[0].min() > 0.2


def test_nothing_grows_into_the_soil():
    rod = rods([(0, 0, 10)], [(0, 0, -1)])
    space = Space(np.random.default_rng(0), cell_mm=1.0)
    assert not space.place(rod.surface(), rod.start, 0.0, Leeway(1, 0.0))[1].kept.any()


def pierced_share_of_leaves(plant):
    """Exact crossings of one leaf's triangles by the edges of another's."""
    leaves = plant.surface.select(plant.surface.label == LEAF)
    a, b, c, d = (leaves.points(u, v).T.astype(float) for u, v in ((0, 0), (0, 1), (1, 1), (1, 0)))
    triangles = np.concatenate([np.stack([a, b, c], 1), np.stack([a, c, d], 1)])
    part = np.tile(leaves.part, 2)
    pairs = KDTree(triangles.mean(axis=1)).query_pairs(12, output_type="ndarray")
    pairs = pairs[part[pairs[:, 0]] != part[pairs[:, 1]]]
    face, other = triangles[pairs[:, 0]], triangles[pairs[:, 1]]
    system = np.stack(
        [face[:, 1] - face[:, 0], face[:, 2] - face[:, 0], other[:, 0] - other[:, 2]], 2
    )
    solvable = np.abs(np.linalg.det(system)) > 1e-9
    x = np.linalg.solve(system[solvable], (other[:, 0] - face[:, 0])[solvable, :, None])[..., 0]
    hits = pairs[solvable][(x >= 0).all(axis=1) & (x[:, 0] + x[:, 1] <= 1) & (x[:, 2] <= 1)]
    # One or two crossing edges are margins that graze each other.
    crossings = np.unique(np.sort(part[hits], axis=1), axis=0, return_counts=True)[1]
    return (crossings > 2).sum() / plant.count(LEAF)


@pytest.mark.parametrize(("grow", "stage"), [(grow_soybean, "flowering"), (grow_cotton, "boll")])
def test_leaves_do_not_cross(grow, stage, monkeypatch):
    def share():
        plants = (grow(np.random.default_rng(seed), stage) for seed in range(4))
        return np.mean([pierced_share_of_leaves(plant) for plant in plants])

    placed = share()
    monkeypatch.setattr(Space, "_settle", lambda self, xyz, part, count: np.zeros(count, bool))
    assert placed < 0.03 < share()


def test_pods_touch_without_sinking_into_each_other():
    depths, gaps = [], []
    for seed in range(3):
        plant = grow_soybean(np.random.default_rng(seed), "mature")
        pods = plant.surface.select(plant.surface.label == POD)
        samples = pods.sample(np.random.default_rng(0), 700 * plant.count(POD))
        points, normals, part = samples.xyz.T, samples.normal.T, pods.part[samples.patch]
        tree = KDTree(points)
        for own in (part == each for each in np.unique(part)):
            near = np.array(tree.query_ball_point(points[own].mean(axis=0), 40))
            others = points[near[~own[near]]]
            pod = KDTree(points[own])
            others = others[pod.query(others, distance_upper_bound=5)[0] < 5]
            distance, index = pod.query(others, k=6)
            offset = others[:, None] - points[own][index]
            inside = ((offset * normals[own][index]).sum(axis=2) < 0).all(axis=1)
            depths.append(distance[inside, 0].max(initial=0))
            gaps.append(distance.min(initial=np.inf))
    assert np.mean(np.array(gaps) < 1) > 0.15
    assert np.percentile(depths, 95) < 1
    assert max(depths) < 2.5
