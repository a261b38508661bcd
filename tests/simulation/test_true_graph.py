import numpy as np
import pytest

from phenojax.core.classes import MAIN_STEM, STEM
from phenojax.simulation import STAGES, simulate_plant
from phenojax.structure.graph import Kind
from phenojax.structure.segments import Segments


@pytest.mark.parametrize(("crop", "stage"), [(c, s) for c in STAGES for s in STAGES[c]])
def test_the_graph_is_the_plant_that_was_scanned(crop, stage):
    options = {"points": 3000, "scanner": "ideal", "pose": "random", "mm_per_unit": 10.0}
    scan = simulate_plant(crop, 3, stage=stage, **options)
    graph, truth, cloud = scan.graph, scan.plant_truth, scan.cloud
    assert 10 * graph.main_stem.length == pytest.approx(truth["main_stem_length_mm"])
    assert graph.main_stem.line[0] == pytest.approx(scan.stem_base)
    assert len(graph.main_stem.nodes) == truth["node_count"]
    for index, axis in enumerate(graph.axes[1:], start=1):
        parent = graph.axes[axis.parent]
        assert axis.parent < index and axis.kind != Kind.MAIN_STEM
        assert np.linalg.norm(parent.at(axis.junction) - axis.line[0]) <= 1.5 * parent.radii.max()
    assert set(graph.attachments) == {organ["instance"] for organ in scan.organ_truth} - {None}

    on_axis = scan.point_axes >= 0
    assert np.array_equal(on_axis, np.isin(cloud.classes, (STEM, MAIN_STEM)))
    assert np.array_equal(scan.point_axes == 0, cloud.classes == MAIN_STEM)
    feet = Segments(graph.axes).feet_on(cloud.points[on_axis], scan.point_axes[on_axis])
    assert np.median(feet.distance / feet.radius) == pytest.approx(1, abs=0.1)


def test_field_cotton_is_bushy_and_its_branches_branch_again():
    truths = [simulate_plant("field_cotton", seed, points=10).plant_truth for seed in range(12)]
    assert 80 < max(truth["boll_count"] for truth in truths) <= 120
    assert max(truth["canopy_width_mm"] / truth["plant_height_mm"] for truth in truths) > 1
    assert any(truth["branch_count"] > 2 * truth["primary_branch_count"] for truth in truths)


def test_breaks_take_stretches_out_of_a_thick_stem():
    def longest_gap(share, seed):
        settings = {"scanner": "ideal", "scanner_settings": {"break_share": share}}
        scan = simulate_plant("cotton", seed, stage="defoliated", **settings)
        return np.diff(np.sort(scan.cloud.points[scan.point_axes == 0, 2])).max()

    assert np.median([longest_gap(0.4, seed) / longest_gap(0, seed) for seed in range(5)]) > 4
