from itertools import product

import numpy as np
import pytest
from scipy.spatial import KDTree

from organ_shapes import boll, leaf, touching_pods
from phenojax.core.classes import BOLL, BUD, LEAF, POD, STANDARD_CLASSES, STEM
from phenojax.core.errors import InputError
from phenojax.grouping.choices import GEOMETRIC
from phenojax.grouping.geometric import group_organs
from phenojax.io import find_scans, read_scan
from phenojax.metrics.organs import coverage_and_counts, overlaps


def group(parts, class_id, method="region_growing"):
    truth = np.repeat(np.arange(len(parts)) + 1, [len(part) for part in parts])
    classes = np.full(len(truth), class_id)
    found = group_organs(np.vstack(parts), classes, None, STANDARD_CLASSES, method)
    return coverage_and_counts([overlaps(truth, found, None)])


def sheet(rng, count, size):
    return rng.uniform(0, 1, (count, 3)) * size


def test_given_instances_are_kept_and_made_unique():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(size=(6, 3)), boll(rng).points + 99])
    classes = np.append([STEM, LEAF, LEAF, POD, POD, POD], np.full(2000, BOLL))
    given = np.append([7, 7, 40, 7, 2, -1], np.zeros(2000, int))
    found = group_organs(points, classes, given, STANDARD_CLASSES)
    assert list(found[:6]) == [42, 7, 40, 41, 2, 0]
    assert set(found[6:]) == {43}


@pytest.mark.parametrize("count", [400, 20_000])
def test_leaves_that_touch_part_and_folded_ones_do_not(count):
    rng = np.random.default_rng(1)
    flat, upright = sheet(rng, count, [60, 40, 0]), sheet(rng, count, [0, 40, 60])
    parts = [flat, upright + np.array([59, 37, 0]), leaf(rng, count, kind="lobed").points + 300]
    scores = group(parts, LEAF)
    assert scores["count_rmse"] == 0
    assert scores["mcov"] > 92


@pytest.mark.parametrize("method", GEOMETRIC)
def test_every_method_parts_distant_leaves(method):
    grid = np.mgrid[:20, :20, :1].reshape(3, -1).T.astype(float)
    assert group([grid, grid + 50, grid - 70], LEAF, method)["mcov"] > 99


def test_unknown_method():
    with pytest.raises(InputError, match="kmeans"):
        group([np.ones((9, 3))], LEAF, "k-means")


def test_touching_pods():
    rng = np.random.default_rng(2)
    scores = group([pod + 100 * at for at in range(10) for pod in touching_pods(rng, 3)], POD)
    assert scores["count_rmse"] <= 3
    assert scores["mcov"] > 80


def test_order_unit_and_repeated_points_change_nothing():
    rng = np.random.default_rng(3)
    points = np.vstack([leaf(rng, 300).points + 45 * at for at in range(4)])
    order = np.tile(rng.permutation(len(points)), 2)
    first, second = (
        group_organs(each, np.full(len(each), LEAF), None, STANDARD_CLASSES)
        for each in (points, points[order] / 1000)
    )
    assert np.array_equal(first[order], second)


def test_outliers_are_not_organs_but_a_small_bud_is():
    rng = np.random.default_rng(4)
    blade = sheet(rng, 60_000, [200, 200, 0.2])
    classes = np.full(len(blade), LEAF)
    outliers = KDTree(blade).query([[50, 50, 0], [150, 60, 0], [90, 150, 0]], 50)[1]
    classes[outliers] = [[BUD], [BOLL], [POD]]
    classes[rng.random(len(blade)) < 0.01] = BUD
    bud = rng.normal(size=(75, 3))
    bud = 2 * bud / np.linalg.norm(bud, axis=1, keepdims=True) + [100, 100, 2.5]
    classes = np.append(classes, np.full(len(bud), BUD))
    found = group_organs(np.vstack([blade, bud]), classes, None, STANDARD_CLASSES)
    assert set(found[classes != LEAF]) - {0} == set(found[-75:]) - {0} == {2}


@pytest.mark.parametrize(
    ("class_id", "method", "count"),
    [
        *product([LEAF, BUD, POD], ["region_growing"], [0, 1, 6, 30_000]),
        *product([LEAF], GEOMETRIC[1:], [6, 40]),
    ],
)
def test_a_repeated_point_is_no_organ_and_a_line_is_one(class_id, method, count):
    point, line = (
        group_organs(points, np.full(count, class_id), None, STANDARD_CLASSES, method).tolist()
        for points in (np.ones((count, 3)), np.outer(np.arange(count), [1.0, 0, 0]))
    )
    assert point == [0] * count
    assert line == [1 if count > 1 else 0] * count


def test_real_seedlings(shared):
    found = []
    for scan in find_scans([shared / "data" / "seedlings"]):
        if scan.split == "val":
            cloud = read_scan(scan)
            organs = group_organs(cloud.points, cloud.classes, None, scan.classes)
            leaves = cloud.classes == LEAF
            found.append(overlaps(cloud.instances[leaves], organs[leaves], None))
    assert coverage_and_counts(found)["mcov"] > 86
