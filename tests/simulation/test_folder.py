"""The labelled folder that `simulate` writes, read back as any other."""

import numpy as np
import pytest

from phenojax import io
from phenojax.core.classes import STANDARD_CLASSES
from phenojax.core.errors import InputError
from phenojax.simulation import simulate, simulate_plant


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("frame", [{}, {"pose": "random", "mm_per_unit": 1 / 3}])
def test_the_folder_reads_back_with_its_truth(tmp_path, frame):
    simulate("cotton", 2, 7, tmp_path, points=500, **frame)
    scans = io.find_scans([tmp_path])
    heights = io.read_table(tmp_path / "truth_plants.csv").numbers("plant_height_mm")
    organs = io.read_table(tmp_path / "truth_organs.csv").rows
    assert len(scans) == 2
    for index, scan in enumerate(scans):
        expected, cloud = (
            simulate_plant("cotton", [7, index], points=500, **frame),
            io.read_scan(scan),
        )
        np.testing.assert_allclose(cloud.points, expected.cloud.points, atol=1e-3)
        np.testing.assert_array_equal(cloud.classes, expected.cloud.classes)
        np.testing.assert_array_equal(cloud.instances, expected.cloud.instances)
        np.testing.assert_allclose(scan.up, expected.up, atol=1e-6)
        assert (scan.mm_per_unit, scan.period) == (expected.mm_per_unit, expected.period)
        assert scan.classes == STANDARD_CLASSES
        assert heights[index] == pytest.approx(expected.plant_truth["plant_height_mm"])
        assert sum(row["file"] == scan.file for row in organs) == len(expected.organ_truth)


def test_a_season_has_dates_and_a_series(tmp_path):
    simulate("cotton", 1, 0, tmp_path, points=100, dates=3, shedding_percent=50)
    scans = io.find_scans([tmp_path])
    assert {scan.plant for scan in scans} == {"cotton_0000"}
    assert scans[0].date < scans[1].date < scans[2].date
    lost = io.read_table(tmp_path / "truth_series.csv").numbers("fruit_lost_percent")
    assert lost == [pytest.approx(50, abs=5)]


def test_a_second_run_replaces_the_first_and_gives_the_same_bytes(tmp_path):
    simulate("cotton", 2, 0, tmp_path / "used", points=200)
    (tmp_path / "used/results").mkdir()
    for name in ("used", "new"):
        simulate("soybean", 1, 3, tmp_path / name, points=200, pot=True)
    assert contents(tmp_path / "used") == contents(tmp_path / "new")
    assert (tmp_path / "used/results").is_dir()


@pytest.mark.parametrize("name", ["samples.csv", "cotton_0000.ply", "my_plant.ply"])
def test_a_folder_of_other_files_is_left_alone(tmp_path, name):
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(InputError, match=name):
        simulate("cotton", 1, 0, tmp_path, points=100)
    assert contents(tmp_path) == {name: b"mine"}


def test_an_edited_simulation_is_left_alone(tmp_path):
    simulate("cotton", 1, 0, tmp_path, points=100)
    (tmp_path / "samples.csv").write_text("file\nmine.ply\n")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="was changed"):
        simulate("cotton", 1, 0, tmp_path, points=100)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "arguments",
    [
        {"count": 0},
        {"points": -1},
        {"seed": "a"},
        {"dates": 1},
        {"dates": 5, "crop": "soybean"},
        {"dates": 5, "stage": "bud"},
        {"dates": 5, "shedding_percent": 100},
        {"shedding_percent": 50},
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, arguments):
    with pytest.raises(InputError):
        simulate(**{"crop": "cotton", "count": 1, "seed": 0, "out": tmp_path / "out"} | arguments)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("out", ["file", "file/below"])
def test_a_file_is_no_folder(tmp_path, out):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="file"):
        simulate("cotton", 1, 0, tmp_path / out, points=100)
