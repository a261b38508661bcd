"""The truth against measures taken from the points, by other means than those that made it."""

from functools import cache

import numpy as np
import pytest
from scipy.signal import find_peaks
from scipy.spatial import ConvexHull, KDTree
from scipy.spatial.distance import pdist

from phenojax.core.classes import BACKGROUND, CLASS_NAMES, LEAF, MAIN_STEM, POD, STEM
from phenojax.simulation import simulate_plant
from phenojax.simulation.cotton import grow_cotton
from phenojax.simulation.soybean import grow_soybean
from phenojax.simulation.truth import organ_truth

EVERY_SIDE = {"views": 24, "lowest_view_deg": -80, "highest_view_deg": 80}


@cache
def dense_scan(crop, stage):
    return simulate_plant(
        crop, 4, stage=stage, points=300_000, scanner="ideal", scanner_settings=EVERY_SIDE
    )


def principal(points):
    centred = points - points.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]


def organ_samples(plant, name, count):
    """Each organ's truth, with points and normals from all over its surface."""
    rng = np.random.default_rng(0)
    for row in organ_truth(plant):
        if row["organ"] == name:
            surface = plant.surface.select(plant.patch_instances == row["instance"])
            samples = surface.sample(rng, count)
            yield row, samples.xyz.T.astype(float), samples.normal.T, surface


@pytest.mark.parametrize(("crop", "stage"), [("soybean", "mature"), ("cotton", "boll")])
def test_plant_sizes(crop, stage):
    scan = dense_scan(crop, stage)
    points, truth = scan.cloud.points, scan.plant_truth
    assert points[:, 2].max() == pytest.approx(truth["plant_height_mm"], abs=1.5)
    outline = points[ConvexHull(points[:, :2]).vertices, :2]
    assert pdist(outline).max() == pytest.approx(truth["canopy_width_mm"], rel=0.01)

    stem = points[scan.cloud.classes == MAIN_STEM]
    foot = stem[np.linalg.norm(stem, axis=1) < 25]
    axis = foot.mean(axis=0) / np.linalg.norm(foot.mean(axis=0))
    lowest = foot[foot @ axis < 10]
    section = principal(lowest - np.outer(lowest @ axis, axis))[:, :2]
    design = np.column_stack([2 * section, np.ones(len(section))])
    x, y, rest = np.linalg.lstsq(design, (section**2).sum(axis=1))[0]
    assert 2 * np.sqrt(rest + x * x + y * y) == pytest.approx(truth["stem_diameter_mm"], abs=0.03)

    slab = (stem[:, 2] // 8).astype(int)
    path = [np.zeros(3), *(stem[slab == each].mean(axis=0) for each in np.unique(slab)[2:-2])]
    length = np.linalg.norm(np.diff([*path, stem[stem[:, 2].argmax()]], axis=0), axis=1).sum()
    assert length == pytest.approx(truth["main_stem_length_mm"], rel=0.02)


def test_branch_angles_and_junctions():
    scan = dense_scan("soybean", "mature")
    branches = [row for row in scan.organ_truth if row["organ"] == "branch"]
    assert len(branches) == scan.plant_truth["branch_count"] > 0
    points, classes = scan.cloud.points, scan.cloud.classes
    for row in (row for row in branches if row["length_mm"] > 45):
        offset = points - [row[axis] for axis in "xyz"]
        distance = np.linalg.norm(offset, axis=1)
        assert distance[classes == MAIN_STEM].min() < scan.plant_truth["stem_diameter_mm"]
        shell = np.abs(distance - 40) < 1
        upward = offset[shell & (classes == MAIN_STEM) & (offset[:, 2] > 0)].mean(axis=0)
        cosine = offset[shell & (classes == STEM)] @ upward / np.linalg.norm(upward)
        angles = np.degrees(np.arccos(cosine / distance[shell & (classes == STEM)]))
        assert np.abs(angles - row["angle_deg"]).min() < 1


def test_pod_sizes_volumes_and_seeds():
    plant = grow_soybean(np.random.default_rng(4), "mature")
    for row, points, normals, surface in list(organ_samples(plant, "pod", 30_000))[:10]:
        np.testing.assert_allclose(points.mean(axis=0), [row[axis] for axis in "xyz"], atol=0.05)
        outward = ((points - points.mean(axis=0)) * normals).sum(axis=1)
        volume = outward.mean() * surface.area_mm2.sum() / 3  # the divergence theorem
        assert volume == pytest.approx(row["volume_mm3"], rel=0.015)
        local = principal(points)
        assert np.ptp(local[:, 2]) == pytest.approx(row["thickness_mm"], abs=0.05)

        # Seen flat, the widest section holds the largest circle, which the waists trim a little.
        outline = local[np.abs(local[:, 2]) < 0.25, :2]
        clearance = KDTree(outline).query(local[:, :2])[0]
        assert -0.03 < row["width_mm"] - 2 * clearance.max() < 0.2

        rings = surface.points(0, 0).T.reshape(-1, 6, 3).mean(axis=1)
        tip = surface.points(1, 0)[:, -1]
        length = np.linalg.norm(np.diff([*rings, tip], axis=0), axis=1).sum()
        assert length == pytest.approx(row["length_mm"], abs=0.02)

        millimetre = (local[:, 0] - local[:, 0].min()).astype(int)
        profile = [local[millimetre == each, 2].max() for each in np.unique(millimetre)]
        assert len(find_peaks(profile, prominence=0.15)[0]) == row["seed_count"]


@pytest.mark.parametrize(("grow", "stage"), [(grow_soybean, "vegetative"), (grow_cotton, "bud")])
def test_leaf_areas_and_inclinations(grow, stage):
    misses = []
    for row, points, _, surface in organ_samples(
        grow(np.random.default_rng(1), stage), "leaf", 500
    ):
        steps = np.linspace(0, 1, 7)
        grid = np.array([[surface.points(u, v).T for v in steps] for u in steps], float)
        diagonals = grid[1:, 1:] - grid[:-1, :-1], grid[1:, :-1] - grid[:-1, 1:]
        area = np.linalg.norm(np.cross(*diagonals), axis=-1).sum() / 2
        assert area == pytest.approx(row["area_mm2"], rel=0.01)
        assert 0.5 < area / (row["length_mm"] * row["width_mm"]) < 0.95
        normal = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][2]
        misses.append(np.degrees(np.arccos(abs(normal[2]))) - row["inclination_deg"])
    assert np.median(np.abs(misses)) < 3


def test_boll_volumes_are_those_of_ovoids():
    bolls = [row for row in dense_scan("cotton", "boll").organ_truth if row["organ"] == "boll"]
    assert bolls
    for row in bolls:
        ellipsoid = np.pi / 6 * row["length_mm"] * row["width_mm"] ** 2
        assert 0.6 < row["volume_mm3"] / ellipsoid < 1.05
        assert row["node"] >= 3 and 1 <= row["position"] <= 5


@pytest.mark.parametrize(("crop", "stage"), [("soybean", "pod_fill"), ("cotton", "flower")])
def test_rows_labels_and_counts_agree(crop, stage):
    scan = simulate_plant(crop, 2, stage=stage, points=20_000, pot=True)
    cloud, truth = scan.cloud, scan.plant_truth
    counted = [row for row in scan.organ_truth if row["organ"] != "branch"]
    assert [row["instance"] for row in counted] == list(range(1, len(counted) + 1))
    for row in counted:
        own = cloud.instances == row["instance"]
        assert own.sum() == row["point_count"]
        assert (cloud.classes[own] == CLASS_NAMES.index(row["organ"])).all()
    for name in ("leaf", "pod", "bud", "flower", "boll"):
        assert truth[f"{name}_count"] == sum(row["organ"] == name for row in counted)
    assert (cloud.instances[np.isin(cloud.classes, (LEAF, POD))] > 0).all()
    assert (cloud.instances[np.isin(cloud.classes, (STEM, MAIN_STEM, BACKGROUND))] == 0).all()
    if crop == "soybean":
        assert truth["leaf_count"] / 3 - 2 <= truth["trifoliate_count"] <= truth["leaf_count"] / 2
        assert truth["pod_count"] <= truth["seed_count"] <= 4 * truth["pod_count"]
