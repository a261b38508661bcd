import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import phenojax
from phenojax import InputError, io
from phenojax.commands.main import main
from toy_plants import BOLLS, HEIGHT_MM, LEAVES, toy_plant, write_toy_folder


@pytest.fixture
def scans(tmp_path):
    return write_toy_folder(tmp_path / "scans", ["train"] * 2)


def test_measure_keeps_instances_groups_the_rest_and_never_imports_jax(scans, tmp_path):
    program = (
        "import sys; from phenojax.commands.main import main;"
        "assert not main() and 'jax' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", program, "measure", scans, f"--out={tmp_path / 'o'}"], check=True
    )
    organs = io.read_table(tmp_path / "o" / "organs.csv").rows
    organs = [row for row in organs if row["file"] == "toy_0.ply"]
    assert [row["instance"] for row in organs if row["organ"] == "leaf"] == ["1", "3", "4", "6"]
    assert sum(row["organ"] == "boll" for row in organs) == BOLLS


def test_measuring_the_clouds_again_gives_the_same_traits(scans, tmp_path):
    plant = toy_plant(0)
    io.write_ply(scans / "toy_0.ply", replace(plant, points=-plant.points[:, ::-1] / 1.234))
    (scans / "samples.csv").write_text("file,scale,up,line\ntoy_0.ply,1.2340,-x,=A1\n")
    first = phenojax.measure(scans, tmp_path / "first").plants[0]
    second = phenojax.measure(tmp_path / "first" / "clouds", tmp_path / "second").plants[0]
    assert first["plant_height_mm"] == pytest.approx(HEIGHT_MM, rel=0.02)
    blank = dict.fromkeys(("scale", "unit", "reviewed"), "")
    assert second | blank == first | blank


def test_a_filled_cell_wins_and_sheet_columns_never_pass_for_results(scans, tmp_path):
    (scans / "samples.csv").write_text("file,unit,leaf_count\ntoy_0.ply,cm,99\ntoy_1.ply,,98\n")
    in_cm, in_mm = phenojax.measure(scans, tmp_path / "out", unit="mm", up="z").plants
    heights = [row["plant_height_mm"] for row in (in_cm, in_mm)]
    assert heights == pytest.approx([10 * HEIGHT_MM, HEIGHT_MM], rel=0.02)
    assert (in_cm["sheet_leaf_count"], in_cm["leaf_count"]) == ("99", LEAVES)


def test_other_class_ids_are_written_as_the_standard_ones(tmp_path):
    plant = toy_plant(0)
    io.write_ply(tmp_path / "in" / "a.ply", replace(plant, classes=(plant.classes + 1) % 5))
    io.write_class_table(tmp_path / "in", {0: ("boll",), 1: ("leaf",), 2: ("stem",)})
    phenojax.measure(tmp_path / "in", tmp_path / "out")
    np.testing.assert_array_equal(io.read(tmp_path / "out/clouds/a.ply").classes, plant.classes)


def test_inputs_with_one_name_get_a_cloud_each(tmp_path):
    files = [tmp_path / "x" / "a.ply", tmp_path / "y" / "A.ply", tmp_path / "y" / "a_2.ply"]
    for seed, file in enumerate(files):
        io.write_ply(file, toy_plant(seed))
    plants = phenojax.measure(files, tmp_path / "out").plants
    assert [row["cloud"] for row in plants] == ["clouds/a.ply", "clouds/A_3.ply", "clouds/a_2.ply"]


def test_no_input_or_foreign_file_is_overwritten(scans, tmp_path):
    out = tmp_path / "out"
    phenojax.measure(scans, out)
    phenojax.measure(scans, out)
    with pytest.raises(InputError, match="this input lies among the results"):
        phenojax.measure(out / "clouds", out)
    io.write_ply(out / "clouds" / "mine.ply", toy_plant(8))
    io.write_ply(tmp_path / "mine.ply", toy_plant(9))
    with pytest.raises(InputError, match=r"mine\.ply: not from an earlier run"):
        phenojax.measure(tmp_path / "mine.ply", out)
    (tmp_path / "plants.csv").write_text("my field book")
    with pytest.raises(InputError, match="not from an earlier run"):
        phenojax.measure(scans, tmp_path)
    assert (tmp_path / "plants.csv").read_text() == "my field book"


def test_dated_scans_of_a_plant_make_a_series(scans, tmp_path):
    sheet = "file,plant,date,scale\ntoy_0.ply,007,2026-06-01,1\ntoy_1.ply,007,2026-06-11,2\n"
    (scans / "samples.csv").write_text(sheet)
    phenojax.measure(scans, tmp_path / "out", up="z")
    (row,) = io.read_table(tmp_path / "out" / "series.csv").rows
    assert row["plant"] == "007"
    assert float(row["height_growth_mm_per_day"]) == pytest.approx(HEIGHT_MM / 10, rel=0.05)


@pytest.mark.parametrize("option", ["--unit=inch", "--scale=-1", "--up=w", "--method=height:none"])
def test_a_wrong_option_is_named_before_any_work(scans, tmp_path, option, capsys):
    assert main(["measure", str(scans), f"--out={tmp_path / 'out'}", option]) == 2
    assert option.partition("=")[2].partition(":")[0] in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_each_internode_is_listed(tmp_path):
    scans = phenojax.simulate("soybean", 1, 4, tmp_path / "scans", "mature", 60_000, "ideal")
    (plant,) = phenojax.measure(scans, tmp_path / "out").plants
    lengths = io.read_table(tmp_path / "out" / "internodes.csv").numbers("length_mm")
    assert len(lengths) == plant["node_count"] - 1
    truth = io.read_table(scans / "truth_plants.csv").numbers("internode_length_mm")[0]
    assert np.mean(lengths) == pytest.approx(truth, rel=0.15)


def test_unlabelled_parts_leave_totals_empty_but_scattered_points_do_not(tmp_path):
    plant = toy_plant(0)
    gaps = {"bolls": plant.classes == 4, "scattered": np.arange(len(plant)) % 10 == 0}
    for name, gap in gaps.items():
        io.write_ply(
            tmp_path / "in" / f"{name}.ply",
            replace(plant, classes=np.where(gap, -1, plant.classes)),
        )
    bolls, scattered = phenojax.measure(tmp_path / "in", tmp_path / "out", up="z").plants
    assert "boll_count" not in bolls and "unlabelled_parts" in bolls["flags"]
    assert (scattered["leaf_count"], scattered["boll_count"]) == (LEAVES, BOLLS)


def test_a_sheet_of_numbers_with_an_empty_last_column_is_no_cloud(scans, tmp_path):
    (scans / "trial.csv").write_text("file,plant,rep,block,scale,notes\ntoy_0.ply,P1,1,2,1.0,\n")
    assert (
        phenojax.measure(scans / "trial.csv", tmp_path / "out", up="z").plants[0]["plant"] == "P1"
    )


def test_columns_that_measure_does_not_use_pass_through(scans, tmp_path):
    sheet = "file,plant,split,period,line,water\n"
    sheet += "toy_0.ply,NA,main,am,L1,dry\ntoy_1.ply,#N/A,sub,2,L1,wet\n"
    (scans / "samples.csv").write_text(sheet)
    call = ["measure", str(scans), f"--out={tmp_path / 'o'}", "--up=z"]
    assert main([*call, "--group-by=line", "--group-by=water"]) == 0
    rows = io.read_table(tmp_path / "o" / "plants.csv").rows
    assert [(row["plant"], row["split"], row["growth_period"]) for row in rows] == [
        ("", "main", ""),
        ("", "sub", "2"),
    ]
    groups = io.read_table(tmp_path / "o" / "groups.csv").rows
    assert [(row["line"], row["water"]) for row in groups] == [("L1", "dry"), ("L1", "wet")]


def test_organs_name_their_plant_and_date(scans, tmp_path):
    (scans / "samples.csv").write_text("file,plant,date\ntoy_0.ply,007,13 Jun 2026\n")
    phenojax.measure(scans, tmp_path / "out", up="z")
    organs = io.read_table(tmp_path / "out" / "organs.csv").rows
    assert {(row["plant"], row["date"], row["plant_in_scan"]) for row in organs} == {
        ("007", "2026-06-13", "1")
    }


def test_python_may_give_numbers_and_sequences(scans, tmp_path):
    scan, methods = scans / "toy_0.ply", "plant_height:z_range"
    typed = {"scale": 2, "up": "z", "crop_box": "-99,-99,-1,99,99,150", "methods": [methods]}
    box = np.array([[-99, -99, -1], [99, 99, 150]])
    given = {"scale": np.float32(2), "up": (0, 0, 1), "crop_box": box, "methods": methods}
    expected = phenojax.measure(scan, tmp_path / "a", **typed).plants
    assert phenojax.measure(scan, tmp_path / "b", workers=np.int64(1), **given).plants == expected


@pytest.mark.parametrize(
    "option",
    [
        {"scale": "big"},
        {"up": (0, 1)},
        {"up": 3},
        {"crop_box": [0, 0, 0, 1]},
        {"unit": 10},
        {"workers": 1.5},
        {"group_by": 3},
        {"methods": [None]},
        {"units": "mm"},
    ],
)
def test_a_wrong_keyword_is_an_input_error_before_any_work(scans, tmp_path, option):
    with pytest.raises(InputError):
        phenojax.measure(scans, tmp_path / "out", **option)
    assert not (tmp_path / "out").exists()
