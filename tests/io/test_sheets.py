"""Tables, sample sheets and folders."""

import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenojax.core.errors import InputError
from phenojax.io import (
    LABEL_COLUMNS,
    Scan,
    find_scans,
    is_missing,
    parse_up,
    read_class_table,
    read_scan,
    read_table,
    write_class_table,
    write_table,
)

JUNE_13 = datetime.date(2024, 6, 13)


@pytest.fixture
def scans_of(tmp_path):
    (tmp_path / "a.xyz").write_text("1 2 3\n")
    (tmp_path / "b.xyz").write_text("4 5 6\n")

    def scans_of(sheet):
        (tmp_path / "samples.csv").write_bytes(sheet.encode())
        return find_scans([tmp_path])

    return scans_of


@pytest.mark.parametrize(
    "sheet",
    [
        "file,plant,date,scale,up,Note\na.xyz,007,2024-06-13,2.5,-y,Öl\n",
        "\ufeffFile;PLANT;Date;Scale;Up;Note\r\na.xyz;007;13.06.2024;2,5;-Y;Öl\r\n;;;;;\r\n",
        "Trial, 4\n\nfile\tplant\tdate\tscale\tup\tNote\na.xyz\t007\t6/13/2024\t2.5\t0,-2,0\tÖl",
        'sep=,\nfile, plant,date,scale,up,Note,,\na.xyz ,="007","June 13th, 2024","2,5",=-y,Öl,,\n',
        "File:,trial.csv\nfile,plant,date,scale,up,Note\na.xyz,007,20240613,\uff12.5,-y,Öl\n",
        "# file,plant,date,scale,up,Note\n# a remark\na.xyz,007,2024-06-13,2.5,-y,Öl\n",
        "file,plant,date,scale,up,Note\na.xyz,007,13-Jun-24 00:00,2.5E+00,'-y,Öl\n",
    ],
)
def test_spellings_of_one_sheet(scans_of, sheet, caplog):
    (scan,) = scans_of(sheet)
    assert (scan.file, scan.plant, scan.date, scan.up) == ("a.xyz", "007", JUNE_13, (0, -1, 0))
    assert (scan.mm_per_unit, scan.scale_source, scan.problem) == (2.5, "scale", None)
    assert list(scan.cells) == ["plant", "date", "scale", "up", "Note"]
    assert (scan.cells["Note"], scan.cells["date"]) == ("Öl", "2024-06-13")
    assert "left out: b.xyz" in caplog.text


def test_a_workbook(tmp_path):
    (tmp_path / "a.xyz").write_text("1 2 3\n")
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet()
    for row in (["Trial"], [], ["File", "Plant", "Date", "Scale"], ["a.xyz", 7, JUNE_13, 1.234]):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    book.save(tmp_path / "samples.xlsx")
    (scan,) = find_scans([tmp_path])
    assert (scan.plant, scan.date, scan.mm_per_unit) == ("007", JUNE_13, 1.234)


@pytest.mark.parametrize(
    ("columns", "cells", "cause"),
    [
        ("date", "01/02/2024", "may mean 2024-01-02 or 2024-02-01"),
        ("date", "45456", "is not a date.*date format"),
        ("scale", "1,234", "may mean 1.234 or 1234"),
        ("scale", "0", "above 0"),
        ("unit;scale", "m;2", "disagree"),
        ("unit", "inch", "Use mm, cm or m"),
        ("up", "#NAME?", "apostrophe"),
        ("split", "dev", "train, val, test"),
        ("period", "5", "1, 2, 3, 4"),
        ("point_a;distance_mm", "0 0 0;5", "two different points"),
        ("crop_box", "0 0 0 1 -1 1", "is not a box"),
    ],
)
def test_a_bad_cell_fails_only_its_row(scans_of, columns, cells, cause):
    good, bad = scans_of(f"file;{columns}\na.xyz\nb.xyz;{cells}\n")
    assert good.problem is None
    assert "samples.csv, line 3" in bad.problem
    with pytest.raises(InputError, match=cause):
        read_scan(bad)


def test_other_rows_settle_dates_and_decimal_marks(scans_of):
    scan, _ = scans_of("file;date;scale\na.xyz;01/02/2024;1,234\nb.xyz;13/02/2024;0,5\n")
    assert (scan.date, scan.mm_per_unit) == (datetime.date(2024, 2, 1), 1.234)


def test_scale_and_scene_cells(scans_of):
    first, second = scans_of(
        "file;point_a;point_b;distance_mm;Pot diameter (mm);base_offset_mm;up;crop_box\n"
        "a.xyz;0,5 0 0;3,5 4 0;100\nb.xyz;;;;250;12,5;Auto;0,0,0,1,2,3\n"
    )
    assert (first.mm_per_unit, first.scale_source) == (20, "points")
    assert (second.mm_per_unit, second.pot_diameter_mm, second.base_offset_mm) == (None, 250, 12.5)
    assert (second.up, second.auto_up, second.crop_box) == (None, True, ((0, 0, 0), (1, 2, 3)))


def test_a_row_keeps_its_good_cells(scans_of, caplog):
    bad, gone = scans_of(
        "file;date;unit;crop_box\na.xyz;soon;cm;0 0 0 1 1 1\ngone.xyz;;m;0 0 0 2 2 2\n"
    )
    assert "'soon' is not a date" in bad.problem
    assert (bad.missing, bad.mm_per_unit, bad.crop_box[1]) == (None, 10, (1, 1, 1))
    assert (gone.problem, gone.mm_per_unit, gone.crop_box[1]) == (None, 1000, (2, 2, 2))
    with pytest.raises(InputError, match=r"line 3, column file: 'gone\.xyz' does not exist"):
        read_scan(gone)
    assert "exist: gone.xyz" in caplog.text


def test_unused_columns_only_pass_through(scans_of, tmp_path):
    scans_of("file,split,class_names\na.xyz,whole plot,?\n")
    (tmp_path / "classes.csv").write_text("id,name\n0,leaf\n0,stem\n")
    (scan,) = find_scans([tmp_path], unused=("split", *LABEL_COLUMNS))
    assert (scan.problem, scan.split, scan.classes) == (None, None, None)
    assert scan.cells == {"split": "whole plot", "class_names": "?"}


def test_tables_and_notes_are_not_scans(tmp_path):
    classes = {0: ("leaf",), 1: ("stem", "main_stem"), 9: ("tassel",)}
    write_class_table(tmp_path, classes)
    (tmp_path / "angles.csv").write_text("file,x,y,z\na.ply,1,2,3\n")
    (tmp_path / "notes.txt").write_text("Scanned on a windy day\n")
    (tmp_path / "cloud.csv").write_text("x,y,z\n1,2,3\n")
    (tmp_path / "damaged.txt").write_text("1 2")
    (tmp_path / "._cloud.csv").write_text("1 2 3")
    assert [scan.path.name for scan in find_scans([tmp_path])] == ["cloud.csv", "damaged.txt"]
    assert find_scans([tmp_path / "cloud.csv"])[0].classes == classes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"id,name\n0,leaf\n0,stem\n", "line 3.*twice"),
        (b"id,name\n0,backgroud\n", "Write 'background'"),
        (b"id,name\n0,\n", "not a class name"),
        (b"id,name\n0,leaf,stem\n", "line 2 has 3 cells"),
        (b"id,name,Name\n", "two columns"),
        (b"class\n", "no header row with the columns id, name"),
        (b"id,name\n0,Bl\xfcte\n", "CSV UTF-8"),
    ],
)
def test_faulty_tables_name_the_cause(tmp_path, content, cause):
    (tmp_path / "classes.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_class_table(tmp_path / "classes.csv")


def test_numbers_with_thousands_separators(tmp_path):
    (tmp_path / "a.csv").write_text("Ruler values\nplant;area\na;1.234,5\nb;1 234\nc;NA\n")
    assert read_table(tmp_path / "a.csv").numbers("area") == [1234.5, 1234, None]


def test_written_cells(tmp_path):
    values = [5648349.89503, 1 / 3, 2.0, float("nan"), None, -4, "-y", "=1+1", "-1.5"]
    write_table(
        tmp_path / "a.csv", list("abcdefghi"), [dict(zip("abcdefghi", values, strict=True))]
    )
    row = (tmp_path / "a.csv").read_text().splitlines()[1]
    assert row == "5648349.895,0.3333333,2,,,-4,'-y,'=1+1,-1.5"


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text("'\"=+-@#;,| \n0a.é").map(str.strip), min_size=1, max_size=4))
def test_text_survives_writing_and_reading(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    rows = [{"file": f"{text}f", "note": text} for text in texts]
    write_table(path, ["file", "note"], rows)
    assert read_table(path, ["file"]).rows == rows


def test_up_is_a_unit_vector():
    assert parse_up("0,3,4") == (0, 0.6, 0.8)
    for text in ("0,0,0", "1,nan,0", "north"):
        with pytest.raises(InputError, match="not a direction"):
            parse_up(text)


@pytest.mark.parametrize(
    "body", ["A 1;12,5;40", "-;(mm);°\nA\N{NO-BREAK SPACE}1;12,5;40", "A 1;12,5 mm;40°"]
)
def test_cells_may_repeat_their_columns_unit(tmp_path, body):
    (tmp_path / "ruler.csv").write_bytes(f"plant;length_mm;angle_deg\n{body}\n".encode())
    table = read_table(tmp_path / "ruler.csv", ["plant"])
    assert [row["plant"] for row in table.rows] == ["A 1"]
    assert (table.numbers("length_mm"), table.numbers("angle_deg")) == ([12.5], [40])


@pytest.mark.parametrize("cell", ["NA", "#N/A", "#NV", "nan", "<NA>", "#REF!", "-", "NULL"])
def test_a_missing_value_names_no_plant(scans_of, cell):
    (scan,) = scans_of(f"file,plant\na.xyz,{cell}\n")
    assert (scan.plant, scan.problem) == (None, None)


def test_labels_that_only_look_missing():
    assert all(map(is_missing, ["", "NA", "#N/A", "NaN", "#DIV/0!"]))
    assert not any(map(is_missing, ["none", "null", "-", "Na", "#3", "0"]))


def test_one_plant_in_two_unicode_forms(scans_of):
    scans = scans_of("file,plant\na.xyz,Müller\nb.xyz,Mu\u0308ller\u200b\n")
    assert [scan.plant for scan in scans] == ["Müller", "Müller"]


def test_near_misses_with_a_sure_meaning_are_used(scans_of):
    first, second = scans_of(
        "Filename,units,up_axis,Base offset (cm),PotDiameter,crop\n"
        "a.xyz,cm,Y-up,5,20 cm,0 0 0 1 1 1\nb.xyz,NA,auto,3 mm,,\n"
    )
    assert (first.file, first.mm_per_unit, first.up) == ("a.xyz", 10, (0, 1, 0))
    assert (first.base_offset_mm, first.pot_diameter_mm, first.crop_box[1]) == (50, 200, (1, 1, 1))
    assert (second.mm_per_unit, second.base_offset_mm, second.problem) == (None, 3, None)
    assert (first.cells["base_offset_mm"], first.cells["unit"]) == ("50", "cm")


@pytest.mark.parametrize(
    ("column", "cells", "meant"),
    [
        ("base_offset", ("50", "3"), "base_offset_mm"),
        ("base_ofset_mm", ("50", "3"), "base_offset_mm"),
        ("pot_diameter", ("20", "20"), "pot_diameter_mm"),
        ("units", ("cm", "kg/ha"), "unit"),
        ("scale_factor", ("2", "3"), "scale"),
        ("Plant ID", ("a", "b"), "plant"),
        ("Date (YYYY-MM-DD)", ("2024-06-13", ""), "date"),
    ],
)
def test_doubtful_near_misses_get_a_warning(scans_of, caplog, column, cells, meant):
    scan, _ = scans_of(f"file,{column}\na.xyz,{cells[0]}\nb.xyz,{cells[1]}\n")
    assert scan == Scan(scan.path, "a.xyz", {column: cells[0]})
    assert f"{column!r} is not used. If you mean {meant!r}" in caplog.text


def test_ordinary_columns_pass_in_silence(scans_of, caplog):
    cells = {"crop": "soybean", "units": "kg/ha", "distance_cm": "30", "box": "4", "note": "x"}
    row = ",".join(cells.values())
    scan, _ = scans_of(f"file,{','.join(cells)},note\na.xyz,{row},y\nb.xyz,{row},y\n")
    assert scan == Scan(scan.path, "a.xyz", cells | {"note_2": "y"})
    assert not caplog.text


def test_our_own_name_wins_over_a_near_miss(scans_of):
    scan, _ = scans_of("file,unit,units\na.xyz,m,cm\nb.xyz,m,cm\n")
    assert (scan.mm_per_unit, scan.cells["units"]) == (1000, "cm")


def test_a_formula_without_a_result_fails_only_where_it_is_used(tmp_path, caplog):
    book = openpyxl.Workbook()
    for row in (["file", "scale", "note"], ["a.xyz", "=200/8", 1], ["b.xyz", 25, "=1+1"]):
        book.active.append(row)
    book.save(tmp_path / "samples.xlsx")
    first, second = find_scans([tmp_path])
    assert "line 2, column scale: the workbook holds a formula but not its result" in first.problem
    assert (second.problem, second.mm_per_unit) == (None, 25)
    assert "line 2, 3: the workbook holds a formula" in caplog.text


def test_a_misnamed_sheet_is_pointed_out(tmp_path, caplog):
    (tmp_path / "a.ply").touch()
    (tmp_path / "samples.csv.csv").write_text("file,unit\na.ply,cm\n")
    (tmp_path / "samples.ods").write_bytes(b"PK")
    assert [scan.path.name for scan in find_scans([tmp_path])] == ["a.ply"]
    assert caplog.text.count("is not used. If it is the sample sheet") == 2
    with pytest.raises(InputError, match=r"Save it as \.xlsx"):
        find_scans([tmp_path / "samples.ods"])


def test_a_class_table_may_list_unlabelled(tmp_path):
    (tmp_path / "classes.csv").write_text("id,name\n-1,Unlabeled\n0,leaf\n")
    assert read_class_table(tmp_path / "classes.csv") == {0: ("leaf",)}
