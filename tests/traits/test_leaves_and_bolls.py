import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from organ_shapes import LEAF_KINDS, boll, leaf, pose
from phenojax.io import read, read_table
from phenojax.metrics.agreement import agreement
from phenojax.traits.bolls import measure_boll
from phenojax.traits.leaves.blade import measure_leaf
from phenojax.traits.leaves.silhouette import _dilated
from phenojax.traits.methods import with_defaults
from phenojax.traits.organs import measure_organs


def mean_error(measure, shapes, trait):
    return np.mean([abs(measure(each.points)[0][trait] / each.truth[trait] - 1) for each in shapes])


@pytest.mark.parametrize("kind", LEAF_KINDS)
@pytest.mark.parametrize(
    ("settings", "limit"), [({}, 0.015), ({"thickness": 0.1}, 0.04), ({"count": 300}, 0.06)]
)
@pytest.mark.slow
def test_one_sided_area_of_sheets_shells_and_sparse_leaves(kind, settings, limit):
    rng = np.random.default_rng(0)
    shapes = [leaf(rng, kind=kind, **settings) for _ in range(6)]
    assert mean_error(measure_leaf, shapes, "area_mm2") < limit
    assert mean_error(measure_leaf, shapes, "length_mm") < 0.06
    assert mean_error(measure_leaf, shapes, "width_mm") < 0.04 + limit


def test_a_filled_fold_is_pressed_flat():
    rng = np.random.default_rng(1)
    shapes = [leaf(rng, kind="strap", filled_fold=True) for _ in range(5)]
    assert mean_error(measure_leaf, shapes, "area_mm2") < 0.12


@pytest.mark.parametrize("tilt", [0, 35, 90])
def test_a_tilted_rectangle_with_a_hole(tilt):
    sheet = np.random.default_rng(2).uniform(-1, 1, (5000, 3)) * [40, 20, 0]
    sheet = sheet[np.linalg.norm(sheet - [15, 0, 0], axis=1) > 9]
    traits, flags = measure_leaf(Rotation.from_euler("xz", [tilt, 70], degrees=True).apply(sheet))
    assert traits["inclination_deg"] == pytest.approx(tilt, abs=0.1)
    assert [traits[name] for name in ("length_mm", "width_mm", "area_mm2")] == pytest.approx(
        [80, 40, 3200], rel=0.03
    )
    assert not flags


def test_leaves_and_bolls_ignore_order_pose_mirroring_and_unit():
    rng = np.random.default_rng(3)
    cases = [(measure_leaf, leaf(rng, kind=kind)) for kind in LEAF_KINDS]
    for measure, shape in [*cases, (measure_boll, boll(rng, view="flank"))]:
        first = measure(shape.points)[0]
        second = measure(pose(rng, rng.permutation(shape.points) * [-1, 1, 1]) / 10)[0]
        for name in shape.truth:
            power = int(name[-1]) if name[-1].isdigit() else 1
            assert second[name] * 10**power == pytest.approx(first[name], rel=2e-3)


@pytest.mark.parametrize("view", ["whole", "patch", "flank"])
def test_bolls(view):
    rng = np.random.default_rng(4)
    shapes = [boll(rng, view=view) for _ in range(6)]
    for trait in ("length_mm", "width_mm", "volume_mm3"):
        assert mean_error(measure_boll, shapes, trait) < 0.03


def test_a_bract_adds_little_to_a_boll():
    rng = np.random.default_rng(5)
    body = rng.normal(size=(2000, 3))
    body *= [15, 15, 20] / np.linalg.norm(body, axis=1, keepdims=True)
    bract = rng.uniform([15, 0, -15], [30, 0.2, 0], (200, 3))
    traits, _ = measure_boll(np.vstack([body, bract]))
    assert traits["volume_mm3"] == pytest.approx(4 / 3 * np.pi * 15 * 15 * 20, rel=0.05)


@pytest.mark.parametrize("name", ["leaf", "pod", "boll"])
@pytest.mark.parametrize(
    "points",
    [np.zeros((1, 3)), np.eye(3), np.ones((500, 3)), np.outer(np.arange(500.0), [1, 2, 3])],
    ids=["one point", "three points", "one place", "a line"],
)
def test_a_degenerate_organ_has_a_place_and_a_flag_but_no_size(name, points):
    (row,) = measure_organs(points, np.ones(len(points), int), (name,), with_defaults({}))
    assert row["flags"]
    assert set(row) == {"instance", "organ", "x", "y", "z", "flags"}


def test_real_maize_leaves(shared):
    folder = shared / "data" / "maize-leaves"
    rows = read_table(folder / "leaf_areas.csv").rows
    clouds = {name: read(folder / name) for name in {row["file"] for row in rows}}
    measured = []
    for row in rows:
        cloud = clouds[row["file"]]
        points = 1000 * cloud.points[cloud.instances == int(row["instance"])]
        measured.append(measure_leaf(points)[0]["area_mm2"])
    assert agreement(measured, [float(row["area_mm2"]) for row in rows]).r2 > 0.88


@pytest.mark.parametrize("radius", [1, 7])
def test_dilation_equals_ndimage(radius):
    image = np.random.default_rng(0).random((31, 45)) < 0.01
    disc = np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]) <= radius + 0.4
    assert np.array_equal(_dilated(image, radius), ndimage.binary_dilation(image, disc))
