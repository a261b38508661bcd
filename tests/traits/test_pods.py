import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from organ_shapes import POD_ENDS, pod, touching_pods
from phenojax.traits.methods import with_defaults
from phenojax.traits.organs import measure_organs

SIZES = ("length_mm", "width_mm", "thickness_mm")


def measure(points, **methods):
    (row,) = measure_organs(points, np.ones(len(points), int), ("pod",), with_defaults(methods))
    return row


def errors(shapes, trait):
    return np.array([measure(shape.points)[trait] - shape.truth[trait] for shape in shapes])


@pytest.mark.parametrize("view", ["whole", "patch", "flank"])
@pytest.mark.slow
def test_sizes_and_seeds_of_partly_hidden_pods(view):
    rng = np.random.default_rng(0)
    shapes = [pod(rng, 6000, end=end, view=view) for end in POD_ENDS * 6]
    assert np.sqrt(np.mean(errors(shapes, "length_mm") ** 2)) < 0.3
    assert np.sqrt(np.mean(errors(shapes, "width_mm") ** 2)) < 0.1
    assert np.sqrt(np.mean(errors(shapes, "thickness_mm") ** 2)) < 0.15
    assert np.mean(errors(shapes, "seed_count") == 0) >= 0.9


def test_an_ellipsoid_on_a_regular_mesh():
    polar, turn = np.meshgrid(np.linspace(0, np.pi, 90), np.linspace(0, 2 * np.pi, 32))
    ball = [np.cos(polar), np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn)]
    row = measure(np.reshape(ball, (3, -1)).T * [20, 5, 3])
    assert [row[size] for size in SIZES] == pytest.approx([40, 10, 6], abs=0.15)
    assert row["seed_count"] == 1


@pytest.mark.parametrize("seeds", [2, 3, 4])
def test_end_seeds_of_a_spindle_are_only_shoulders(seeds):
    t, turn = np.meshgrid(np.linspace(0, 1, 150), np.linspace(0, 2 * np.pi, 32))
    radius = np.sqrt(t * (1 - t)) * (1 - 0.14 * np.cos(np.pi * seeds * t) ** 2)
    spindle = [15 * seeds * t, 10 * radius * np.cos(turn), 7 * radius * np.sin(turn)]
    assert measure(np.reshape(spindle, (3, -1)).T)["seed_count"] == seeds


def test_order_pose_mirroring_repeats_and_unit_change_nothing():
    rng = np.random.default_rng(1)
    points = pod(rng, 5000, end="beaked", view="flank").points
    turned = Rotation.random(rng=rng).apply(rng.permutation(points) * [-1, 1, 1]) + 500
    first, second = measure(points), measure(np.vstack([turned, turned]) / 1000)
    assert [1000 * second[size] for size in SIZES] == pytest.approx(
        [first[size] for size in SIZES], abs=0.01
    )
    assert second["seed_count"] == first["seed_count"]


@pytest.mark.parametrize(
    ("centre", "spread", "count"),
    [((0, 0, 0), 200, 30), ((-4, 0, 0), 0.4, 15), ((200, 0, 0), 2, 450)],
    ids=["scattered", "beyond the base", "a far clump"],
)
def test_strays_do_not_stretch_a_pod(centre, spread, count):
    rng = np.random.default_rng(2)
    points = pod(rng, posed=False).points
    clean, row = (
        measure(points),
        measure(np.vstack([points, rng.normal(centre, spread, (count, 3))])),
    )
    assert [row[size] for size in SIZES] == pytest.approx([clean[size] for size in SIZES], abs=0.1)
    assert ("stray_points" in row["flags"]) == (count == 450)


def test_a_hidden_stretch_is_bridged_and_a_hidden_end_is_flagged():
    shape = pod(np.random.default_rng(3), posed=False)
    along = shape.points[:, 0]
    row = measure(shape.points[np.abs(along - np.median(along)) > 3])
    assert row["length_mm"] == pytest.approx(shape.truth["length_mm"], abs=0.5)
    assert "end_hidden" in measure(shape.points[along > 4])["flags"]


def test_two_pods_under_one_label_are_flagged():
    rng = np.random.default_rng(4)
    assert "poor_fit" in measure(np.vstack(touching_pods(rng, 2)))["flags"]
    points = pod(rng, 600, posed=False).points
    cloud = np.vstack([points] * 4 + [2 * points])
    rows = measure_organs(cloud, np.repeat(np.arange(1, 6), 600), ("pod",), with_defaults({}))
    assert ["outsize" in row["flags"] for row in rows] == [False] * 4 + [True]


def test_the_papers_paths_go_round_the_surface():
    rng = np.random.default_rng(5)
    turn = rng.uniform(0, 2 * np.pi, 3000)
    cylinder = np.column_stack([rng.uniform(0, 40, 3000), 4 * np.cos(turn), 4 * np.sin(turn)])
    row = measure(cylinder, pod_length="shortest_path", pod_width="shortest_path")
    assert 40 < row["length_mm"] < 44
    assert 4 * np.pi * 0.95 < row["width_mm"] < 15.5
    assert measure(cylinder, pod_length="shortest_path")["width_mm"] == pytest.approx(8, abs=0.1)
