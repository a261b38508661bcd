import json

import numpy as np
import pytest
from scipy.stats import spearmanr

from phenojax.commands.validate import validate
from phenojax.core.errors import InputError
from phenojax.metrics.agreement import agreement


@pytest.fixture
def compare(tmp_path):
    (tmp_path / "plants.csv").write_text(
        "file,plant,date,status,flags,plant_height_mm,seed_count\n"
        "scans/a.ply,007,2025-06-01,ok,,100,5\n"
        "scans/b.ply,007,2025-06-08,ok,,210,9\n"
        "scans/c.ply,c,2025-06-01,ok,no_scale,,7\n"
        "scans/d.ply,d,2025-06-01,failed,,,\n"
    )
    (tmp_path / "organs.csv").write_text(
        "file,instance,organ,length_mm,seed_count\n"
        "scans/a.ply,1,pod,41,2\nscans/a.ply,2,pod,52,3\nscans/a.ply,3,leaf,80,\n"
    )

    def run(text, plot=False):
        (tmp_path / "manual.csv").write_text(text)
        return validate(tmp_path, tmp_path / "manual.csv", plot=plot)

    return run


def test_scores():
    reference = np.array([0.0, 10, 20, 20, 50])
    measured = np.array([1.0, 22, 18, 25, 55])
    scores, error = agreement(measured, reference), measured - reference
    assert scores.bias == pytest.approx(error.mean())
    assert scores.mape_percent == pytest.approx(100 * (1.2 + 0.1 + 0.25 + 0.1) / 4)
    assert scores.r2 == pytest.approx(1 - (error**2).sum() / ((reference - 20) ** 2).sum())
    assert scores.spearman == pytest.approx(spearmanr(measured, reference).statistic)
    assert agreement(2 * reference, reference).r2 < 0
    assert agreement([1.0], [0.0]).r2 is agreement([1.0], [0.0]).mape_percent is None


def test_by_file_with_what_did_not_match(compare):
    report = compare(
        "File;Plant height (mm);who\nscans/a.ply;101,5;x\n"
        "b;208,5;x\nc.ply;300;x\nd.ply;1;x\ne.ply;1;x\n",
        plot=True,
    )
    scores = report.traits["plant_height_mm"]
    assert (scores.n, scores.bias, scores.rmse) == (2, 0, 1.5)
    assert [miss.line for miss in report.unmatched] == [4, 5, 6]
    for words in ("no_scale", "failed", "no file e.ply", "name no trait: who"):
        assert words in str(report)
    assert report.plot.read_bytes().startswith(b"\x89PNG")
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["unmatched"][2]["row"] == {
        "file": "e.ply"
    }


def test_a_plant_scanned_twice_needs_its_date(compare):
    report = compare("plant,date,plant_height_mm\n007,2025-06-08,200\n007,,100\n7,,100\n")
    assert report.traits["plant_height_mm"].bias == 10
    assert ["2 scans" in miss.reason for miss in report.unmatched] == [True, False]


def test_organs_are_scored_by_kind_and_a_plants_value_once(compare):
    report = compare(
        "file,instance,length_mm,seed_count,plant_height_mm\n"
        "a.ply,1,40,2,99\na.ply,2,51,2,99\na.ply,3,70,,99\na.ply,9,1,,\na.ply,1,45,,\n"
    )
    assert {name: (each.n, each.bias) for name, each in report.traits.items()} == {
        "length_mm": (3, 4),
        "pod length_mm": (2, 1),
        "leaf length_mm": (1, 10),
        "seed_count": (2, 0.5),
        "plant_height_mm": (1, 1),
    }
    assert [miss.line for miss in report.unmatched] == [5, 6]


def test_nothing_matches(compare):
    report = compare("file,length_mm\na.ply,40\n", plot=True)
    assert (report.traits, report.plot) == ({}, None)
    assert "names no instance" in str(report)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,plant_height_mm\na,1\n", "file or plant"),
        ("file,height_cm\na.ply,1\n", "names a trait"),
        ("file,Plant height\na.ply,10\n", "states no unit"),
        ("file,plant_height_mm\n", "no rows"),
        ("file,plant_height_mm\na.ply,tall\n", "line 2"),
    ],
)
def test_unusable_tables(compare, text, message):
    with pytest.raises(InputError, match=message):
        compare(text)


@pytest.mark.parametrize(
    "text",
    [
        "file,plant_height_cm\na,9.9\nb,20.9\n",
        "File name;Plant height [m]\na;0,099\nb;0,209\n",
        "file,plant_height\n,cm\na,9.9\nb,20.9\n",
        "file,plant_height\na,9.9 cm\nb,209mm\n",
        "plant,file,date,plant_height_mm\nNA,a,NA,9.9 cm\n007,NA,2025-06-08,0.209 m\n",
    ],
)
def test_units_are_converted(compare, text):
    report = compare(text)
    assert (report.traits["plant_height_mm"].n, report.traits["plant_height_mm"].rmse) == (2, 1)
    assert (report.ignored_columns, report.notes) == ([], [])
    assert str(report).isascii()


def test_a_column_without_a_unit_is_not_guessed(compare):
    report = compare("file,plant_height,seed_count\na,10,5\n")
    assert list(report.traits) == ["seed_count"]
    assert "plant_height states no unit" in str(report)


def results(folder, plants, organs, ruler):
    for name, text in {"plants": plants, "organs": organs, "ruler": ruler}.items():
        (folder / f"{name}.csv").write_text(text)
    return validate(folder, folder / "ruler.csv", plot=False)


@pytest.mark.parametrize(
    ("plant_keys", "organ_keys", "ruler"),
    [
        ("plant,plant_in_scan", "plant,plant_in_scan", "plant,instance,length_mm\nB,1,70"),
        ("plant,plant_in_scan", "plant,plant_in_scan", "file,plant,instance,length_mm\nt,B,1,70"),
        ("plant_in_scan", "plant_in_scan", "file,plant_in_scan,instance,length_mm\nt,2,1,70"),
        ("plant,cloud", "cloud", "plant,instance,length_mm\nB,1,70"),
    ],
)
def test_plants_of_one_scan_are_told_apart(tmp_path, plant_keys, organ_keys, ruler):
    def cells(keys, n):
        plant = {"plant": "ABC"[n], "plant_in_scan": str(n + 1), "cloud": f"t_{n}.ply"}
        return ",".join(plant[key] for key in keys.split(","))

    plants = f"file,{plant_keys}\n" + "".join(f"t.ply,{cells(plant_keys, n)}\n" for n in range(3))
    organs = f"file,{organ_keys},instance,length_mm\n"
    organs += "".join(f"t.ply,{cells(organ_keys, n)},1,{40 + 30 * n}\n" for n in range(3))
    assert results(tmp_path, plants, organs, ruler).traits["length_mm"].bias == 0
    vague = results(tmp_path, plants, organs, "file,instance,length_mm\nt.ply,1,70\n")
    assert "3 plants fit file t.ply; give its plant" in vague.unmatched[0].reason


def test_a_plant_is_not_compared_with_its_neighbour(tmp_path):
    ruler = "file,plant,leaf_count\nt.ply,B,9\nt.ply,A,4\n"
    report = results(tmp_path, "file,plant,leaf_count\nt.ply,A,4\n", "", ruler)
    assert (report.traits["leaf_count"].bias, report.unmatched[0].line) == (0, 2)


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    plants = "file,leaf_count\nscans/a/fused.ply,4\nscans/b/fused.ply,9\n"
    report = results(tmp_path, plants, "", "file,leaf_count\nb\\fused.ply,9\na/fused,4\n")
    assert (report.traits["leaf_count"].n, report.traits["leaf_count"].rmse) == (2, 0)


@pytest.mark.parametrize(
    ("command", "own_numbers", "column", "scored", "note"),
    [
        ("analyze", True, "", False, "seems to hold your own numbers"),
        ("analyze", True, "cloud", True, "paired at random"),
        ("analyze", False, "", True, "numbered the organs itself"),
        ("measure", True, "", True, "paired at random"),
        ("measure", False, "", True, None),
    ],
)
def test_a_ruler_tables_own_leaf_numbers(tmp_path, command, own_numbers, column, scored, note):
    rng = np.random.default_rng(0)
    areas = rng.uniform(500, 9000, (4, 6))
    taped = 1.1 * (rng.permuted(areas, axis=1) if own_numbers else areas) + 300
    (tmp_path / "run.json").write_text(json.dumps({"command": command}))
    report = results(
        tmp_path,
        "file,leaf_count\n" + "".join(f"{plant}.ply,6\n" for plant in range(4)),
        "file,instance,organ,area_mm2\n"
        + "".join(f"{p}.ply,{n + 1},leaf,{area}\n" for (p, n), area in np.ndenumerate(areas)),
        f"file,instance,area_cm2,leaf_count,{column}\n"
        + "".join(f"{p},{n + 1},{area / 100},6\n" for (p, n), area in np.ndenumerate(taped)),
    )
    assert report.traits["leaf_count"].n == 4
    assert ("area_mm2" in report.traits) == scored
    assert note in str(report) if note else not report.notes
