import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from phenojax.core.classes import BACKGROUND, BOLL, LEAF, POD, STANDARD_CLASSES
from phenojax.core.errors import InputError
from phenojax.core.flags import ORGAN_FLAGS, PLANT_FLAGS, uncertain
from phenojax.simulation import simulate_plant
from phenojax.traits import ORGAN_COLUMNS, PLANT_COLUMNS, measure_plant, parse_methods
from phenojax.traits.canopy import canopy_traits
from phenojax.traits.dictionary import renewed


@pytest.fixture(scope="module")
def scan():
    settings = {"noise_mm": 0.15}
    return simulate_plant(
        "soybean", 8, stage="pod_fill", points=50_000, scanner="ideal", scanner_settings=settings
    )


@pytest.fixture(scope="module")
def measured(scan):
    return measure(scan)


def measure(scan, points=None, classes=None, instances=None, table=STANDARD_CLASSES, **options):
    cloud = scan.cloud
    return measure_plant(
        cloud.points if points is None else points,
        cloud.classes if classes is None else classes,
        cloud.instances if instances is None else instances,
        table,
        **{"scaled": True} | options,
    )


def test_a_simulated_plant(scan, measured):
    for name, tolerance in {
        "plant_height_mm": 0.01,
        "canopy_width_mm": 0.01,
        "mean_pod_width_mm": 0.02,
        "mean_pod_length_mm": 0.06,
        "leaf_area_mm2": 0.05,
        "lowest_pod_height_mm": 0.05,
    }.items():
        assert measured.plant[name] == pytest.approx(scan.plant_truth[name], rel=tolerance), name
    for name, id_ in (("leaf", LEAF), ("pod", POD)):
        seen = np.unique(scan.cloud.instances[scan.cloud.classes == id_])
        assert measured.plant[f"{name}_count"] == len(seen)
    assert "trifoliate_count" in measured.plant


def test_rows_hold_only_known_columns_and_flags(measured):
    assert set(measured.plant) <= set(PLANT_COLUMNS)
    assert set(measured.flags) <= {*PLANT_FLAGS, *map(uncertain, measured.plant)}
    for organ in measured.organs:
        assert set(organ) <= {"instance", "organ", "x", "y", "z", "flags", *ORGAN_COLUMNS}
        assert set(organ["flags"]) <= set(ORGAN_FLAGS)
    assert len({organ["instance"] for organ in measured.organs}) == len(measured.organs)


def test_order_turning_and_mirroring_change_nothing(scan, measured):
    order = np.random.default_rng(0).permutation(len(scan.cloud))
    cloud = scan.cloud.select(order)
    points = Rotation.from_euler("z", 77, degrees=True).apply(cloud.points * [1, -1, 1]) + 40
    moved = measure(scan, points, cloud.classes, cloud.instances)
    assert moved.plant == pytest.approx(measured.plant, rel=1e-3)


@pytest.mark.slow
def test_without_a_scale_only_counts_and_angles_remain(scan, measured):
    small, large = (measure(scan, scan.cloud.points * unit, scaled=False) for unit in (1e-3, 40))
    assert "no_scale" in small.flags
    assert not [name for row in (small.plant, *small.organs) for name in row if "_mm" in name]
    assert small.plant == pytest.approx(large.plant, rel=1e-3)
    assert small.plant["seed_count"] == measured.plant["seed_count"]


@pytest.mark.slow
def test_background_and_outliers_add_no_height(scan, measured):
    extra = np.array([[0, 0, 3000], [900, 0, 100], [0, 0, -200.0]])
    points = np.vstack([scan.cloud.points, extra])
    classes = np.append(scan.cloud.classes, [LEAF, LEAF, BACKGROUND])
    instances = np.append(scan.cloud.instances, [0, 0, 0])
    plant = measure(scan, points, classes, instances, base_offset_mm=12).plant
    for name, offset in {
        "plant_height_mm": 12,
        "main_stem_length_mm": 12,
        "canopy_width_mm": 0,
    }.items():
        assert plant[name] == pytest.approx(measured.plant[name] + offset, rel=2e-3)
    paper = measure(scan, points, classes, instances, methods={"plant_height": "z_range"})
    assert paper.plant["plant_height_mm"] == pytest.approx(3000, abs=2)


def test_a_merged_or_ungrouped_class_has_no_count(scan):
    table = {0: ("leaf",), 1: ("stem", "main_stem", "pod"), 3: ("bud", "flower"), 4: ("boll",)}
    classes = np.minimum(scan.cloud.classes, 1)
    result = measure(scan, classes=classes, instances=np.zeros_like(classes), table=table)
    counts = {name for name in result.plant if name.endswith("_count")}
    assert counts - {"node_count", "branch_count", "primary_branch_count"} == {
        "boll_count",
        "fruiting_form_count",
    }
    assert {"uncounted_classes", "ungrouped_points"} <= set(result.flags)


def test_a_plant_has_no_traits_of_the_other_crop(scan, measured):
    pods, bolls = {"pod_count", "seed_count"}, {"bud_count", "boll_count", "fruiting_form_count"}
    assert measured.plant.keys() & (pods | bolls) == pods
    cotton = measure(scan, classes=np.where(scan.cloud.classes == POD, BOLL, scan.cloud.classes))
    assert cotton.plant.keys() & (pods | bolls) == bolls
    assert (cotton.plant["bud_count"], cotton.plant["flower_count"]) == (0, 0)
    assert "uncounted_classes" not in cotton.flags + measured.flags


def test_a_plant_without_fruit_has_no_seeds_only_if_it_is_soybean(scan):
    classes = np.where(scan.cloud.classes == POD, BACKGROUND, scan.cloud.classes)
    unknown = measure(scan, classes=classes).plant
    assert (unknown["pod_count"], unknown["boll_count"]) == (0, 0)
    assert "seed_count" not in unknown
    table = {id_: STANDARD_CLASSES[id_] for id_ in (0, 1, 2, POD, BACKGROUND)}
    assert measure(scan, classes=classes, table=table).plant["seed_count"] == 0


def test_no_plant_and_no_stem(scan):
    nothing = measure(scan, classes=np.full(len(scan.cloud), BACKGROUND))
    assert (nothing.plant, nothing.organs, nothing.flags) == ({}, [], ["no_plant"])
    leaves = measure(scan, classes=np.where(scan.cloud.classes == LEAF, LEAF, -1))
    assert {"no_stem_base", "partly_labelled"} <= set(leaves.flags)
    assert "main_stem_length_mm" not in leaves.plant


def test_the_hull_of_many_points_is_exact():
    points = np.random.default_rng(0).normal(0, [50, 80, 200], (100_000, 3))
    hull = ConvexHull(points)
    assert canopy_traits(points) == pytest.approx(
        {"hull_volume_mm3": hull.volume, "canopy_width_mm": pdist(points[hull.vertices, :2]).max()}
    )
    assert canopy_traits(points * [1, 1, 0]) == {}


def test_methods():
    assert parse_methods(["pod_width_mm:shortest_path", "stem_diameter:flat"]) == {
        "pod_width": "shortest_path",
        "stem_diameter": "flat",
    }
    for wrong in ("pod_width", "pod_width:guess", "colour:z_range"):
        with pytest.raises(InputError, match="plant_height:z_range"):
            parse_methods([wrong])
    with pytest.raises(InputError, match="Two methods"):
        parse_methods(["plant_height:z_range", "plant_height:stem_base"])


def test_the_dictionary_is_current():
    page = (Path(__file__).parents[2] / "docs" / "traits.md").read_text(encoding="utf-8")
    assert page == renewed(page), "run: python -m phenojax.traits.dictionary docs/traits.md"


def test_measuring_imports_nothing_heavy():
    code = (
        "import sys, phenojax.traits, phenojax.grouping.geometric, phenojax.commands.validate;"
        "assert not {'jax', 'open3d', 'matplotlib', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
