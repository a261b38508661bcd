import csv

import numpy as np
import pytest

from phenojax import io
from phenojax.export.publishing import brapi_observations, group_summary, miappe_variables
from phenojax.traits import ORGAN_COLUMNS, PLANT_COLUMNS, SERIES_COLUMNS


def scan(file="a.ply", status="ok", **cells):
    return {"file": file, "status": status, "flags": "", **cells}


def test_groups_agree_with_numpy():
    heights = np.random.default_rng(0).normal(500, 50, (3, 7))
    plants = [
        scan(line=line, plant_height_mm=height)
        for line, row in zip(("L10", "L2", "007"), heights, strict=True)
        for height in row
    ]
    columns, rows = group_summary(plants, ["line"])
    statistics = ["plant_height_mm_n", "plant_height_mm_mean", "plant_height_mm_sd"]
    assert columns == ["line", "n_scans", "n_failed", "n_check", *statistics]
    assert [row["line"] for row in rows] == ["007", "L2", "L10"]
    expected = [(7, row.mean(), row.std(ddof=1)) for row in heights[::-1]]
    np.testing.assert_allclose([[row[name] for name in statistics] for row in rows], expected)


def test_failed_scans_and_empty_cells_are_not_zeros_but_zeros_are():
    plants = [
        scan(line="A", pod_count=4, plant_height_mm=100.0),
        scan(line="A", pod_count=0, plant_height_mm=float("nan")),
        scan(line="A", pod_count=""),
        scan(line="A", status="failed"),
        scan(line="B", status="failed"),
        scan(pod_count=np.int64(3)),
    ]
    blank, a, b = group_summary(plants, ["line"])[1]
    assert (a["n_scans"], a["n_failed"], a["pod_count_n"], a["pod_count_mean"]) == (4, 1, 2, 2)
    assert (a["plant_height_mm_n"], a["plant_height_mm_mean"]) == (1, 100)
    assert "plant_height_mm_sd" not in a
    assert b["pod_count_n"] == 0 and "pod_count_mean" not in b
    assert (blank["line"], blank["pod_count_mean"]) == ("", 3)


def test_repeated_scans_are_not_replicates():
    days = [("p", 1, 2), ("p", 1, 4), ("q", 1, 7), ("p", 2, 10), ("q", 2, 20)]
    plants = [scan(line="A", plant=p, date=f"2025-06-0{d}", leaf_count=n) for p, d, n in days]
    columns, rows = group_summary(plants, ["line"])
    assert columns[:2] == ["line", "date"]
    assert [(row["leaf_count_n"], row["leaf_count_mean"]) for row in rows] == [(2, 5), (2, 15)]
    assert group_summary(plants, ["date"])[0].count("date") == 1


def test_rows_to_check_are_counted_and_left_out():
    flags = ("", "stem_gaps", "up_doubtful")
    plants = [
        scan(line="A", flags=flag, leaf_count=n) for flag, n in zip(flags, (2, 4, 90), strict=True)
    ]
    (row,) = group_summary(plants, ["line"])[1]
    assert (row["n_scans"], row["n_check"], row["leaf_count_n"], row["leaf_count_mean"]) == (
        3,
        1,
        2,
        3,
    )


def test_miappe_has_every_trait_with_its_required_fields():
    columns, rows = miappe_variables()
    ids = [row["variableId"] for row in rows]
    expected = [*PLANT_COLUMNS, *SERIES_COLUMNS, *(f"organ_{name}" for name in ORGAN_COLUMNS)]
    assert ids == [name for name in expected if not name.endswith("confidence")]
    assert len(set(ids)) == len(ids)
    for required in ("variableId", "traitName", "methodName", "scaleName"):
        assert required in columns and all(row[required] for row in rows)


def test_miappe_follows_the_crop_and_the_method():
    def height(**settings):
        rows = miappe_variables(**settings)[1]
        return next(row for row in rows if row["variableId"] == "plant_height_mm")

    assert (height()["traitName"], height()["scaleName"]) == ("plant height", "mm")
    assert height(crop="cotton")["traitAccNumber"] == "CO_358:0000032"
    assert height(methods={"plant_height": "stem_base"}) == height()
    assert "z_range" in height(methods={"plant_height": "z_range"})["methodName"]


def test_brapi_has_one_row_for_each_measured_value():
    plants = [
        scan("b.ply", plant="p", Genotype="007", date="2025-07-01", boll_count=0, confidence=0.9),
        scan("a.ply", plant="p", Genotype="007", date="2025-06-01", plant_height_mm=120.5),
        scan("c.ply", "failed", plant="p", Genotype="007", date="2025-08-01"),
        scan("d.ply", date="NA", leaf_count=3),
    ]
    columns, rows = brapi_observations(plants, [{"plant": "p", "shedding_rate_percent": 40.0}])
    assert [[row[name] for name in columns[:5]] for row in rows] == [
        ["p", "007", "boll_count", "2025-07-01T12:00:00Z", 0],
        ["p", "007", "plant_height_mm", "2025-06-01T12:00:00Z", 120.5],
        ["d.ply", "", "leaf_count", "", 3],
        ["p", "007", "shedding_rate_percent", "2025-07-01T12:00:00Z", 40],
    ]
    variables = {row["variableId"] for row in miappe_variables()[1]}
    assert {row["observationVariableName"] for row in rows} <= variables


@pytest.mark.parametrize("text", ["=1+1", "@x", "+a", "-a", "-1+1", "\t=1+1", "\r=1+1", " =A1"])
def test_no_cell_becomes_a_formula_and_numbers_stay_numbers(tmp_path, text):
    plants = [scan(text, plant=text, line=text, lowest_pod_height_mm=-2.5) | {text: text}]
    for table in (group_summary(plants, [text]), brapi_observations(plants)):
        io.write_table(tmp_path / "table.csv", *table)
        with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as stream:
            cells = [cell for row in csv.reader(stream) for cell in row]
        assert "'" + text.strip() in cells
        assert {cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))} == {"-2.5"}
