import csv
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from phenojax.core.classes import LEAF, MAIN_STEM, POD, STANDARD_CLASSES, STEM
from phenojax.core.errors import InputError
from phenojax.io import read
from phenojax.simulation import simulate_plant
from phenojax.traits.stems import measure_stems
from stem_shapes import KINDS, UP, Surfaces, make_shape

shape = cache(lambda kind: make_shape(kind, 7 + KINDS.index(kind), per_mm2=1.2))


def measure(points, classes=None, instances=None, table=STANDARD_CLASSES, scaled=True, **options):
    classes = np.full(len(points), STEM) if classes is None else classes
    instances = np.zeros(len(points), int) if instances is None else instances
    return measure_stems(points, classes, instances, table, scaled=scaled, **options)


def stem(length=300, radius=2.5, lean_deg=0, per_mm2=4):
    surfaces = Surfaces(np.random.default_rng(0), per_mm2)
    direction = surfaces.aside(UP, lean_deg, 1.0)
    surfaces.tube(np.outer([0, length], direction), (radius, radius))
    return surfaces


def scanned(surfaces):
    return surfaces.scan(0.15, hidden=False)


TOO_MANY = pytest.mark.xfail(reason="false nodes and branches on this shape", strict=True)


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[TOO_MANY] * (kind == "bolls")) for kind in KINDS]
)
@pytest.mark.parametrize("labels", ["classes", "classes_without_main_stem"])
def test_plants_of_known_size(kind, labels):
    plant = shape(kind)
    found = measure(plant.points, getattr(plant, labels), plant.instances)
    tolerance = 0.01 if labels == "classes" else 0.02
    assert found.main_stem_length == pytest.approx(plant.length_mm, rel=tolerance)
    assert found.diameter == pytest.approx(plant.diameter_mm, abs=0.1)
    assert np.linalg.norm(found.base - plant.base) < 1.5
    if kind == "bare":  # its joints bend, but neither swell nor bear anything
        assert found.node_count is None and "unclear_nodes" in found.flags
    else:
        assert abs(found.node_count - plant.node_count) <= 1
        assert len(found.internode_lengths) == found.node_count - 1
    for *junction, angle_deg, length in plant.branches:
        branch = min(found.branches, key=lambda each: np.linalg.norm(each.junction - junction))
        assert np.linalg.norm(branch.junction - junction) < 8
        assert branch.angle_deg == pytest.approx(angle_deg, abs=6)
        assert branch.length == pytest.approx(length, rel=0.15)
    assert len(found.branches) == len(plant.branches)


@pytest.mark.parametrize("seed", [106, 109], ids=["into a petiole", "lost below the top"])
def test_an_unlabelled_main_stem_ends_at_its_top_node(seed):
    settings = {"noise_mm": 0.15, "hole_share": 0.03, "gap_share": 0.05}
    options = {"stage": "flowering", "points": 600_000, "scanner": "ideal"}
    scan = simulate_plant("soybean", [seed, 2], scanner_settings=settings, **options)
    classes = np.where(scan.cloud.classes == MAIN_STEM, STEM, scan.cloud.classes)
    found = measure(scan.cloud.points, classes, scan.cloud.instances)
    assert found.main_stem_length == pytest.approx(scan.plant_truth["main_stem_length_mm"], 0.03)


@pytest.mark.parametrize("lean_deg", [0, 20, 60])
@pytest.mark.parametrize(("length", "radius"), [(300, 1.5), (60, 5)])
def test_thin_and_stout_stems_at_any_lean(lean_deg, length, radius):
    found = measure(*scanned(stem(length, radius, lean_deg)))
    assert found.diameter == pytest.approx(2 * radius, abs=0.05)
    assert found.diameter_residual == pytest.approx(0.15, abs=0.03)
    assert found.main_stem_length == pytest.approx(length, rel=0.01)
    assert (found.branches, found.node_count, found.flags) == ([], None, ["no_nodes"])


def test_the_flat_fit_grows_with_lean():
    upright, leaning = (
        measure(*scanned(stem(lean_deg=lean)), diameter_method="flat").diameter for lean in (0, 20)
    )
    assert upright == pytest.approx(5, abs=0.1)
    assert leaning > 5.5
    with pytest.raises(InputError, match="local_axis"):
        measure(np.zeros((0, 3)), diameter_method="calipers")


def test_half_a_stem_with_a_cut_face_and_a_gap():
    points = scanned(stem())[0]
    points = points[(points[:, 0] > 0) & (np.abs(points[:, 2] - 150) > 30)]
    face = np.random.default_rng(0).uniform(-1.7, 1.7, (150, 3)) * [1, 1, 0]
    found = measure(np.vstack([points, face]))
    assert found.diameter == pytest.approx(5, abs=0.1)
    assert found.diameter_arc_deg == pytest.approx(180, abs=15)
    assert found.main_stem_length == pytest.approx(300, rel=0.01)
    assert "stem_gaps" in found.flags


def test_a_side_axis_of_a_bare_stem_is_a_branch_and_a_stub_is_only_a_node():
    surfaces = stem(500, per_mm2=2)
    surfaces.tube(150 * UP + np.outer([0, 14], surfaces.aside(UP, 60, 0)), (1, 1))
    surfaces.tube(300 * UP + np.outer([0, 70], surfaces.aside(UP, 50, 2)), (1.2, 1))
    found = measure(*scanned(surfaces))
    assert [branch.length for branch in found.branches] == pytest.approx([70], abs=4)
    assert found.internode_lengths == pytest.approx([150], abs=5)


@pytest.mark.parametrize(("organ", "stalk_mm"), [(LEAF, 70), (POD, 8)])
def test_one_organs_stalk_is_no_branch(organ, stalk_mm):
    surfaces = stem()
    out = surfaces.aside(UP, 50, 0)
    surfaces.tube(150 * UP + np.outer([0, stalk_mm], out), (1.2, 1))
    surfaces.organ(150 * UP + stalk_mm * out, out, (8, 20, 40), organ)
    found = measure(*scanned(surfaces))
    assert found.branches == []
    assert found.internode_lengths == pytest.approx([150], abs=5)  # from that node to the apex


def test_pods_inside_the_stem_class_are_no_branches():
    scan = simulate_plant("soybean", 2, stage="mature", points=60_000)
    found = measure(scan.cloud.points, table={STEM: ("stem", "main_stem", "pod")})
    assert scan.plant_truth["pod_count"] > 20
    assert abs(len(found.branches) - scan.plant_truth["branch_count"]) <= 1


def test_the_base_is_not_the_tip_of_a_branch_that_hangs_lower():
    surfaces = stem(radius=4)
    surfaces.tube(np.array([[0.0, 0, 60], [70, 0, 80], [130, 0, -15]]), (1.5, 1.2))
    assert np.linalg.norm(measure(*scanned(surfaces)).base) < 1


def test_a_main_stem_label_wins_over_a_thicker_branch():
    surfaces = Surfaces(np.random.default_rng(0), 3)
    surfaces.tube(np.array([[0.0, 0, 0], [0, 0, 150], [60, 0, 230]]), (3, 1.5), MAIN_STEM)
    surfaces.tube(np.array([[0.0, 0, 150], [0, 0, 400]]), (3, 2))
    assert measure(*scanned(surfaces)).main_stem_length == pytest.approx(250, rel=0.01)


@pytest.mark.parametrize(("crop", "stage"), [("soybean", "mature"), ("cotton", "defoliated")])
def test_bare_nodes_are_found_by_their_swelling(crop, stage):
    settings = {"noise_mm": 0.15}
    scan = simulate_plant(
        crop, 1, stage=stage, points=600_000, scanner="ideal", scanner_settings=settings
    )
    found = measure(scan.cloud.points, scan.cloud.classes, scan.cloud.instances)
    assert abs(found.node_count - scan.plant_truth["node_count"]) <= 1


def summary(found, unit=1.0):
    lengths = [
        found.main_stem_length,
        *found.internode_lengths,
        *(b.length for b in found.branches),
    ]
    return [*np.divide(lengths, unit), *(branch.angle_deg for branch in found.branches)]


@pytest.mark.parametrize("kind", ["pods", "trifoliate"])
def test_order_pose_repeats_and_unit_change_nothing(kind):
    plant = shape(kind)
    labels = np.stack([plant.classes_without_main_stem, plant.instances])
    rows = np.random.default_rng(0).permutation(np.tile(np.arange(len(plant.points)), 2))
    turn = Rotation.from_euler("z", 73, degrees=True).as_matrix() * [-1, 1, 1]
    moved = plant.points[rows] @ turn + [300, -20, 55]
    first, second = measure(plant.points, *labels), measure(moved, *labels[:, rows])
    assert summary(second) == pytest.approx(summary(first), rel=1e-6)
    assert second.diameter == pytest.approx(first.diameter, rel=1e-6)
    assert second.base == pytest.approx(first.base @ turn + [300, -20, 55], abs=1e-6)

    small, large = (measure(plant.points * unit, *labels, scaled=False) for unit in (1e-3, 37))
    assert summary(small, 1e-3) == pytest.approx(summary(large, 37), rel=1e-6)
    assert (small.node_count, len(small.branches)) == (first.node_count, len(first.branches))


def test_wrong_labels_and_outliers_change_little():
    plant, rng = shape("trifoliate"), np.random.default_rng(0)
    count = len(plant.points)
    classes = np.where(rng.random(count) < 0.03, rng.integers(-1, 3, count), plant.classes)
    found = measure(
        np.vstack([plant.points, rng.uniform(-400, 700, (200, 3))]),
        np.append(classes, [MAIN_STEM] * 200),
        np.append(plant.instances, [0] * 200),
    )
    assert found.main_stem_length == pytest.approx(plant.length_mm, rel=0.01)
    assert found.diameter == pytest.approx(plant.diameter_mm, abs=0.1)
    assert len(found.branches) == len(plant.branches)


@pytest.mark.parametrize(
    ("points", "label", "flag"),
    [
        (np.zeros((0, 3)), STEM, "no_stem"),
        (np.eye(3).repeat(50, axis=0), LEAF, "no_stem"),
        (np.outer(range(5), UP), STEM, "too_few_stem_points"),
        (np.ones((99, 3)), STEM, "too_few_stem_points"),
    ],
)
def test_nothing_is_guessed_without_a_stem(points, label, flag):
    found = measure(points, np.full(len(points), label))
    assert (found.flags, found.base, found.branches, found.node_count) == ([flag], None, None, None)


def test_a_sparse_stem_has_a_length_but_no_diameter():
    found = measure(*scanned(stem(per_mm2=0.04)))
    assert found.main_stem_length == pytest.approx(300, rel=0.05)
    assert found.diameter is None
    assert found.node_count is None and "no_stem_diameter" in found.flags


@pytest.mark.filterwarnings("error")
def test_clouds_that_are_no_plant_do_not_crash():
    rng = np.random.default_rng(0)
    for count in rng.integers(15, 400, 40):
        points = rng.normal(size=(count, 3)) * rng.random(3) ** 3
        found = measure(points, rng.integers(-1, 4, count), rng.integers(0, 5, count))
        assert found.flags if found.centreline is None else np.isfinite(found.centreline).all()


def test_a_real_stems_junctions_and_angles(shared):
    folder, name = shared / "data" / "soybean-stems", "001B_M.ply"
    with (folder / "branch_angles.csv").open() as stream:
        rows = [row[1:] for row in csv.reader(stream) if row[0] == name]
    branches = measure(read(folder / name).points * 1000).branches
    assert len(branches) == len(rows)
    for *junction, angle_deg in np.array(rows, float) * [1000, 1000, 1000, 1]:
        branch = min(branches, key=lambda each: np.linalg.norm(each.junction - junction))
        assert np.linalg.norm(branch.junction - junction) < 20
        assert branch.angle_deg == pytest.approx(angle_deg, abs=12)
