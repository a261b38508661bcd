"""The graph that is found, against the simulator's and on real plants."""

import csv
from functools import cache

import numpy as np
import pytest

import phenojax
from phenojax.core.classes import MAIN_STEM, STANDARD_CLASSES, STEM
from phenojax.geometry.neighbours import components, nearest
from phenojax.simulation import simulate_plant
from phenojax.structure.find import find_structure
from phenojax.structure.graph import Kind
from phenojax.traits.stems import measure_stems


@cache
def scan_of(crop, stage, points=60_000):
    return simulate_plant(crop, 11, stage=stage, points=points)


def without_main_stem(scan):
    return np.where(scan.cloud.classes == MAIN_STEM, STEM, scan.cloud.classes)


def found_in(scan, classes):
    return find_structure(scan.cloud.points, classes, scan.cloud.instances, STANDARD_CLASSES)


@pytest.mark.parametrize(
    ("crop", "stage"),
    [("cotton", "boll"), ("soybean", "mature"), ("field_cotton", None), ("maize", "vegetative")],
)
def test_it_is_the_simulators_graph(crop, stage):
    scan = scan_of(crop, stage)
    graph, true = found_in(scan, without_main_stem(scan)).graph, scan.graph
    assert graph.main_stem.length == pytest.approx(true.main_stem.length, rel=0.04)
    assert np.linalg.norm(graph.main_stem.line[0]) < 4
    assert len(graph.main_stem.nodes) == pytest.approx(len(true.main_stem.nodes), rel=0.2, abs=1)
    assert abs(len(graph.primary_branches) - len(true.primary_branches)) <= 1
    for index, axis in enumerate(graph.axes[1:], start=1):
        assert axis.parent < index
        assert graph.axes[axis.parent].at(axis.junction) == pytest.approx(axis.line[0], abs=1e-6)


def test_leaves_hang_on_petioles_where_they_truly_do():
    scan = scan_of("cotton", "bud")
    graph, true = found_in(scan, without_main_stem(scan)).graph, scan.graph
    leaves = [organ["instance"] for organ in scan.organ_truth if organ["organ"] == "leaf"]
    places = [
        [each.axes[at.axis].at(at.along) for at in map(each.attachments.get, leaves)]
        for each in (graph, true)
    ]
    assert np.median(np.linalg.norm(np.subtract(*places), axis=1)) < 8
    kinds = [graph.axes[graph.attachments[leaf].axis].kind for leaf in leaves]
    assert kinds.count(Kind.PETIOLE) > 0.75 * len(leaves)


def test_its_own_main_stem_gives_the_same_graph_again():
    scan = scan_of("cotton", "boll")
    first = found_in(scan, without_main_stem(scan))
    again = found_in(scan, np.where(first.on_main_stem, MAIN_STEM, without_main_stem(scan)))
    assert np.array_equal(again.graph.main_stem.line, first.graph.main_stem.line)
    assert len(again.graph.branches) == len(first.graph.branches)


def test_a_persons_labels_bind_the_main_stem():
    scan = scan_of("soybean", "mature")
    true, points = scan.graph.main_stem, scan.cloud.points
    end = true.at(0.7 * true.length)[2]
    patchy = (scan.cloud.classes == MAIN_STEM) & (points[:, 2] < end)
    patchy &= np.abs(points[:, 2] - end / 2) > 25
    classes = np.where(patchy, MAIN_STEM, without_main_stem(scan))
    found = measure_stems(points, classes, scan.cloud.instances, STANDARD_CLASSES, scaled=True)
    assert found.main_stem_length == pytest.approx(0.7 * true.length, rel=0.02)
    assert "short_main_stem_labels" in found.flags


def test_labels_on_the_upper_half_do_not_raise_the_base():
    scan = scan_of("cotton", "boll")
    true = scan.graph.main_stem
    upper = (scan.cloud.classes == MAIN_STEM) & (scan.cloud.points[:, 2] > true.line[-1, 2] / 2)
    found = found_in(scan, np.where(upper, MAIN_STEM, without_main_stem(scan))).graph.main_stem
    assert np.linalg.norm(found.line[0]) < 4
    assert found.length == pytest.approx(true.length, rel=0.02)


def test_labels_on_a_side_shoot_are_continued_down_to_the_base():
    scan = scan_of("soybean", "mature")
    index = max(
        (n for n, axis in enumerate(scan.graph.axes) if axis.kind == Kind.BRANCH),
        key=lambda n: scan.graph.axes[n].length,
    )
    shoot = scan.graph.axes[index]
    classes = np.where(scan.point_axes == index, MAIN_STEM, without_main_stem(scan))
    found = found_in(scan, classes).graph.main_stem
    assert np.linalg.norm(found.line[0]) < 4
    assert found.length == pytest.approx(shoot.junction + shoot.length, rel=0.05)


@pytest.mark.parametrize(
    ("labels", "flags"),
    [("true", set()), ("short", {"short_main_stem_labels"}), ("all", {"stray_main_stem_labels"})],
)
def test_labels_that_change_the_main_stem_put_it_in_doubt(labels, flags):
    scan = scan_of("cotton", "boll")
    points, classes = scan.cloud.points, scan.cloud.classes.copy()
    if labels == "short":
        classes[(classes == MAIN_STEM) & (points[:, 2] > 0.87 * scan.graph.main_stem.length)] = STEM
    if labels == "all":
        classes[classes == STEM] = MAIN_STEM
    found = measure_stems(points, classes, scan.cloud.instances, STANDARD_CLASSES, scaled=True)
    assert {flag for flag in found.flags if flag.endswith("_labels")} == flags


def test_a_bare_tip_is_no_node_with_labels_either():
    scan = scan_of("soybean_stem", None, points=8000)
    stem = found_in(scan, scan.cloud.classes).graph.main_stem
    assert stem.nodes[-1] < stem.length - 1


def test_nodes_that_the_spacing_cannot_show_are_empty_and_the_flag_says_what_it_takes():
    scan = scan_of("soybean", "pod_fill", points=1500)
    arguments = scan.cloud.points, without_main_stem(scan), scan.cloud.instances, STANDARD_CLASSES
    stems = measure_stems(*arguments, scaled=True)
    assert (stems.node_count, stems.internode_lengths) == (None, None)
    (needs,) = (flag for flag in stems.flags if flag.startswith("needs_"))
    assert int(needs.split("_")[1]) > 1500 and "sparse_stem" in stems.flags


@pytest.mark.slow
@pytest.mark.parametrize(("crop", "model"), [("cotton", "cotton"), ("tomato", "seedling")])
def test_analyze_stores_the_graph_and_writes_one_main_stem(crop, model, tmp_path):
    scans = phenojax.simulate(crop, 1, 4, tmp_path / "scans", points=30_000, pose="random")
    results = phenojax.analyze(scans, model, tmp_path / "out", workers=1)
    (row,), (graph,) = results.plants, results.graphs
    assert row["main_stem_length_mm"] == pytest.approx(graph.main_stem.length)
    assert row["node_count"] == len(graph.main_stem.nodes)
    assert row["primary_branch_count"] == len(graph.primary_branches)
    organs = {organ["instance"] for organ in results.organs if organ["organ"] != "branch"}
    assert set(graph.attachments) == organs

    cloud = phenojax.read(results.folder / row["cloud"])
    stem = cloud.points[cloud.classes == MAIN_STEM]
    assert nearest(graph.main_stem.line, stem, 1)[0].max() < 4 * graph.main_stem.radii.max()
    neighbours = nearest(stem, stem, 30)[1]
    assert not components(len(stem), np.arange(len(stem)).repeat(30), neighbours.ravel()).any()

    (measured,) = phenojax.measure(results.folder / "clouds", tmp_path / "again", workers=1).plants
    for column in ("main_stem_length_mm", "node_count", "branch_count"):
        assert measured[column] == pytest.approx(row[column], rel=1e-3)

    (file,) = (results.folder / "records" / "arrays").glob("*.graph.npz")
    file.unlink()
    (restored,) = phenojax.analyze(scans, model, tmp_path / "out", workers=1).graphs
    assert restored.main_stem.line == pytest.approx(graph.main_stem.line)


def analyzed(shared, tmp_path, folder, model, files):
    with (shared / "data" / folder / "samples.csv").open() as stream:
        cells = next(row for row in csv.DictReader(stream) if row["file"] == files[0])
    scans = [shared / "data" / folder / file for file in files]
    frame = {key: cells[key] for key in ("unit", "up") if key in cells}
    return phenojax.analyze(scans, model, tmp_path, workers=1, **frame).plants


@pytest.mark.slow
def test_real_bare_stems_are_whole(shared, tmp_path):
    lengths = {"04_A278_W.ply": 569, "07_B117_M.ply": 602, "027B_E.ply": 430}
    rows = analyzed(shared, tmp_path, "soybean-stems", "soybean", list(lengths))
    # At the top fork, either shoot may be taken for the main stem, and one is longer.
    for row, length in zip(rows, lengths.values(), strict=True):
        assert 0.95 < row["main_stem_length_mm"] / length < 1.15


@pytest.mark.slow
def test_a_real_cotton_at_harvest(shared, tmp_path):
    (row,) = analyzed(shared, tmp_path, "cotton-harvest", "cotton", ["harvest_1b.ply"])
    assert 13 <= row["primary_branch_count"] <= 15 and 35 <= row["boll_count"] <= 39
    assert (row["leaf_count"], row["bud_count"]) == (0, 0)
    assert row["main_stem_length_mm"] > 0.97 * row["plant_height_mm"]


@pytest.mark.slow
def test_a_model_without_a_main_stem_class_is_not_scored_on_one(tmp_path):
    scans = phenojax.simulate("tomato", 1, 4, tmp_path, points=4000)
    scores = phenojax.evaluate(scans, "seedling", split="all")["classes"]
    assert "main_stem" not in scores and scores["stem|main_stem"]["iou"] > 60


def test_a_damaged_graph_costs_no_other(tmp_path, caplog):
    scans = phenojax.simulate("tomato", 2, 4, tmp_path / "scans", points=2000)
    results = phenojax.measure(scans, tmp_path / "out", workers=1)
    next((results.folder / "records" / "arrays").glob("*.graph.npz")).write_bytes(b"PK")
    assert sorted(graph is None for graph in results.graphs) == [False, True]
    assert "lost or damaged" in caplog.text
