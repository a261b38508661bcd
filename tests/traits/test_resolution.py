"""The tables say only what the scan can show."""

import importlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import phenojax
from phenojax import io
from phenojax.core.classes import BOLL, LEAF, POD, STANDARD_CLASSES
from phenojax.core.flags import with_one_need
from phenojax.simulation import simulate_plant
from phenojax.traits import PLANT_COLUMNS, doubts, measure_plant
from phenojax.traits.resolution import Resolution, resolved_instances
from phenojax.traits.totals import organ_totals
from toy_plants import BOLLS, HEIGHT_MM, LEAVES, TOY_CLASSES, toy_plant


def with_clump(cloud, place, count, spread=1.0, instance=0, organ_class=LEAF):
    clump = np.random.default_rng(0).normal(place, spread, (count, 3))
    return io.Cloud(
        np.vstack([cloud.points, clump]),
        np.append(cloud.classes, np.full(count, organ_class, np.int32)),
        np.append(cloud.instances, np.full(count, instance, np.int32)),
    )


def resolved(cloud, **options):
    labelled = (cloud.points, cloud.classes, cloud.instances, TOY_CLASSES)
    return resolved_instances(*labelled, scaled=True, **options)


def measured(cloud, table=TOY_CLASSES):
    return measure_plant(cloud.points, cloud.classes, cloud.instances, table, scaled=True)


def run(tmp_path, cloud, **options):
    io.write_ply(tmp_path / "a.ply", cloud)
    return phenojax.measure(tmp_path / "a.ply", tmp_path / "out", up="z", workers=1, **options)


def pod_cells(row):
    return [column for column in row if "pod" in column or "seed" in column]


@pytest.fixture(scope="module")
def sparse_soybean():
    return simulate_plant("soybean", 8, stage="pod_fill", points=4096).cloud


@pytest.mark.parametrize(
    ("points", "count", "score", "stays"),
    [
        (2000, 4, 0.9, False),
        (40_000, 30, 0.9, False),
        (40_000, 150, 0.5, False),
        (40_000, 150, 0.9, True),
        (40_000, 400, 0.5, True),
    ],
)
def test_a_speck_is_no_organ(points, count, score, stays):
    plant = toy_plant(0, points)
    cloud = with_clump(plant, (0, 0, 20), count, instance=9)
    instances = resolved(cloud, scores=np.append(np.ones(9), score))
    np.testing.assert_array_equal(instances[: len(plant)], plant.instances)
    assert set(instances[len(plant) :]) == {9 * stays}


def test_a_speck_joins_the_leaf_that_it_touches():
    plant = toy_plant(0)
    instances = plant.instances.copy()
    instances[np.flatnonzero(instances == 3)[:3]] = 9
    np.testing.assert_array_equal(resolved(replace(plant, instances=instances)), plant.instances)


@pytest.mark.parametrize("number", [9, 2_000_000_000])
def test_a_speck_that_a_person_numbered_is_counted(tmp_path, number):
    cloud = with_clump(toy_plant(0), (0, 0, 20), 3, instance=number)
    (row,) = run(tmp_path, cloud).plants
    assert (row["leaf_count"], row["boll_count"]) == (LEAVES + 1, BOLLS)


@pytest.mark.parametrize("unit", ["mm", None])
def test_pods_that_the_scan_cannot_show_are_empty(tmp_path, sparse_soybean, unit):
    is_pod = sparse_soybean.classes == POD
    cloud = replace(sparse_soybean, instances=sparse_soybean.instances * ~is_pod)
    results = run(tmp_path, cloud, unit=unit)
    (row,) = results.plants
    assert row["leaf_count"] and not pod_cells(row) and "ungrouped_points" not in row["flags"]
    assert 10_000 < int(re.search(r"needs_(\d+)_points", row["flags"])[1]) <= 200_000
    assert "pod" not in {organ["organ"] for organ in results.organs}
    saved = io.read(results.folder / row["cloud"])
    assert is_pod.any() and not saved.instances[saved.classes == POD].any()


def test_no_pod_in_a_coarse_scan_is_not_a_zero(sparse_soybean):
    result = measured(sparse_soybean.select(sparse_soybean.classes != POD), STANDARD_CLASSES)
    assert not pod_cells(result.plant) and any(f.startswith("needs_") for f in result.flags)


def test_pods_that_a_person_numbered_are_counted_but_not_sized(tmp_path, sparse_soybean):
    (row,) = run(tmp_path, sparse_soybean, unit="mm").plants
    assert row["pod_count"] == len(set(sparse_soybean.instances[sparse_soybean.classes == POD]))
    assert pod_cells(row) == ["pod_count", "lowest_pod_height_mm"] and "needs_" in row["flags"]


def test_no_buds_beside_bolls_is_a_zero_in_doubt():
    cloud = simulate_plant("cotton", 0, stage="boll", points=2048).cloud
    result = measured(cloud.select(cloud.classes != 3), STANDARD_CLASSES)
    assert result.plant["bud_count"] == 0 and "uncertain_bud_count" in result.flags


@pytest.mark.slow
def test_measure_repeats_analyze_on_a_sparse_scan(tmp_path, sparse_soybean):
    io.write_ply(tmp_path / "a.ply", io.Cloud(sparse_soybean.points))
    first = phenojax.analyze(tmp_path / "a.ply", "soybean", tmp_path / "a", unit="mm", up="z")
    again = phenojax.measure(first.folder / "clouds", tmp_path / "b")
    (one,), (other,) = first.plants, again.plants
    columns = [column for column in PLANT_COLUMNS if column != "confidence"]
    assert [one.get(c) for c in columns] == pytest.approx([other.get(c) for c in columns])
    assert not pod_cells(one) and set(other["flags"].split(";")) <= set(one["flags"].split(";"))
    cloud = io.read(first.folder / one["cloud"])
    rows = {organ["instance"] for organ in first.organs if organ["organ"] != "branch"}
    assert rows == set(cloud.instances) - {0}


@pytest.mark.parametrize(
    ("sound", "poor", "has_mean"),
    [(1, 0, True), (3, 1, True), (6, 14, True), (0, 3, False), (1, 1, False), (6, 40, False)],
)
def test_a_mean_rests_on_enough_sound_pods(sound, poor, has_mean):
    pod = {"organ": "pod", "height_mm": 50, "width_mm": 10, "seed_count": 2, "flags": []}
    bad = [pod | {"width_mm": 48, "flags": [("poor_fit", "outsize")[n % 2]]} for n in range(poor)]
    totals = organ_totals([pod] * sound + bad, STANDARD_CLASSES, [], "soybean")
    assert totals["pod_count"] == sound + poor
    assert totals.get("mean_pod_width_mm") == (10 if has_mean else None)
    assert totals.get("seed_count") == (2 * (sound + poor) if has_mean else None)


@pytest.mark.parametrize(
    ("points", "count", "spread", "place"),
    [
        (8000, 10, 5, (0, 0, 1500)),
        (8000, 200, 5, (0, 0, 450)),
        (8000, 30, 2, (0, 0, 370)),
        (8000, 60, 100, (0, 0, 1500)),
        (8000, 30, 5, (1e5, 0, 100)),
        (100_000, 500, 5, (400, 0, 600)),
    ],
)
def test_far_points_set_no_size(points, count, spread, place):
    plant = toy_plant(0, points)
    clean, result = measured(plant), measured(with_clump(plant, place, count, spread))
    for column in ("plant_height_mm", "canopy_width_mm", "hull_volume_mm3"):
        assert result.plant[column] == pytest.approx(clean.plant[column], rel=0.01)
    assert "far_points" not in clean.flags
    assert "far_points" in result.flags or spread > 5  # single points are dropped in silence


def test_a_far_clump_is_no_organ_but_a_boll_without_its_stalk_is():
    plant = toy_plant(0, 8000)
    near, far = (with_clump(plant, (0, 0, z), 300, 7, 9, BOLL) for z in (HEIGHT_MM + 55, 900))
    assert 9 in resolved(near) and 9 not in resolved(far)
    assert measured(near).plant["plant_height_mm"] > HEIGHT_MM + 55


def test_doubt_is_flagged_by_name(monkeypatch):
    limits = {"leaf_count": {"points_per_leaf": 300}, "pod_count": {"leaf_count": 1}}
    monkeypatch.setattr(doubts, "_limits", lambda: limits)
    sparse, dense = (measured(toy_plant(0, points)).flags for points in (2000, 4000))
    assert [flag for flag in sparse + dense if "uncertain_leaf" in flag] == ["uncertain_leaf_count"]
    assert doubts.with_doubts([], ["seed_count"], {"leaf_count": 2}) == ["uncertain_seed_count"]


def test_a_doubt_reaches_derived_columns_and_no_empty_one():
    flags = ["uncertain_bud_count", "no_scale", "uncertain_main_stem_length_mm"]
    found = doubts.with_doubts(flags, ["bud_count", "fruiting_form_count", "boll_count"], {})
    assert found == ["no_scale", "uncertain_bud_count", "uncertain_fruiting_form_count"]


def test_a_row_asks_for_one_number_of_points():
    flags = ["needs_100000_points", "sparse_stem", "needs_20000_points"]
    assert with_one_need(flags) == flags[:2]


def test_the_shipped_limits_name_known_cues():
    limits = doubts._limits()
    assert limits and all(set(limits[c]) <= set(doubts.cues_for(c)) for c in limits)


def test_the_fit_finds_where_cells_go_wrong(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    benchmark = importlib.import_module("resolution")
    truth, rows = {"leaf_count": 20}, [{"leaf_count": 15}] * 4 + [{"leaf_count": 21}] * 4
    scans = [
        benchmark.Case("cotton", 4096, truth, row, [], {"points_per_leaf": 10 * at})
        for at, row in enumerate(rows)
    ]
    assert benchmark.fitted_limits(scans) == {"leaf_count": {"points_per_leaf": 40}}
    assert benchmark.scores(scans, ["leaf_count"]) == (8, 100, 50)


@pytest.mark.parametrize("scaled", [True, False])
@pytest.mark.parametrize("copies", [2, 12])
def test_points_that_are_given_again_do_not_make_a_scan_denser(copies, scaled):
    cloud = simulate_plant("soybean", 3, stage="pod_fill", points=3000).cloud
    once, again = (
        Resolution.of(each.points, each.classes, each.instances, STANDARD_CLASSES, scaled)
        for each in (cloud, cloud.select(np.arange(3000).repeat(copies)))
    )
    assert again.point_count == pytest.approx(once.point_count, rel=0.01)
    assert again.shortfall(("pod",)) == pytest.approx(once.shortfall(("pod",)), rel=0.5)
    assert again.shortfall(("pod",)) > 1
