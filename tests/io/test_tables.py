"""Tables as R, pandas, spreadsheets and people save them."""

import shutil
import subprocess
from zipfile import ZipFile

import openpyxl
import pytest

from phenojax.core.errors import InputError
from phenojax.io import read_table, write_table


@pytest.fixture
def table_of(tmp_path):
    def table_of(text, known=()):
        (tmp_path / "a.csv").write_bytes(text.encode())
        return read_table(tmp_path / "a.csv", ["file"], known)

    return table_of


@pytest.mark.parametrize(
    "text",
    [
        '"","file","size"\n"1","a",1.234\n"2","b",1e+05\n"3","c",NA\n',  # R's write.csv
        '"";"file";"size"\n"1";"a";1,234\n"2";"b";1e+05\n"3";"c";NA\n',  # write.csv2
        '"file" "size"\n"1" "a" 1.234\n"2" "b" 1e+05\n"3" "c" NA\n',  # write.table
        '"file"\t"size"\n"1"\t"a"\t1.234\n"2"\t"b"\t1e+05\n"3"\t"c"\tNA\n',
        '"X...file","size"\n"a",1.234\n"b",1e+05\n"c",NA\n',  # R took the byte-order mark in
        ",file,size\n0,a,1.234\n1,b,100000.0\n2,c,\n",  # pandas
        'file,size,rows\na,1.234,"1,2"\nb,100000,\nc,,\n',
        'file,size\na,1.234\nb,"100,000.0"\nc,#N/A\n',
    ],
)
def test_what_programs_write(table_of, text):
    table = table_of(text)
    assert [row["file"] for row in table.rows] == ["a", "b", "c"]
    assert table.numbers("size") == [1.234, 100_000, None]


@pytest.mark.parametrize(
    "text", ['file,area\na,"23,000"\nb,"4,500.25"\n', "file;area\na;23.000\nb;4.500,25\n"]
)
def test_one_cell_shows_how_the_column_groups_digits(table_of, text):
    assert table_of(text).numbers("area") == [23000, 4500.25]


@pytest.mark.parametrize(
    ("column", "cell", "number"),
    [
        ("length_mm", "12.5 cm", 125),
        ("length_mm", "1e-1m", 100),
        ("length_mm", "2 in", 50.8),
        ("area_mm2", "1.5 cm²", 150),
        ("area_mm2", "1.5 sq cm", 150),
        ("volume_mm3", "2 ml", 2000),
    ],
)
def test_a_cells_unit_is_converted(table_of, column, cell, number):
    assert table_of(f"file,{column}\na,{cell}\n").numbers(column) == [number]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a,12 cm2", "cannot be converted to mm"),
        ("a,12 g", "is not a number"),
        ("a,1 m 20 cm", "is not a number"),
        (",cm\na,12", "its name gives another"),
        ('a,"12\nb,13\nc,14', "line 2 has a quote"),
    ],
)
def test_what_cannot_be_read_names_its_cause(table_of, body, cause):
    with pytest.raises(InputError, match=cause):
        table_of(f"file,length_mm\n{body}\n").numbers("length_mm")


def test_a_row_that_is_taken_for_a_comment_is_pointed_out(table_of, caplog):
    table = table_of('plant,file\n# 1,a\n"# 2",b\n# the end\n')
    assert table.rows == [{"plant": "# 2", "file": "b"}]
    assert caplog.text.endswith("are skipped: 2\n")


def workbook(path, rows, edits=()):
    """`edits` change its XML to what other programs write."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    with ZipFile(path) as archive:
        parts = {name: archive.read(name).replace(b" />", b"/>") for name in archive.namelist()}
    for old, new in edits:
        parts = {name: part.replace(b"<v></v>", b"<v/>") for name, part in parts.items()}
        assert any(old in part for part in parts.values())
        parts = {name: part.replace(old, new) for name, part in parts.items()}
    with ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return read_table(path, ["file"])


CALCULATED = (b'fullCalcOnLoad="1"', b"")
AS_TEXT = (b'<c r="B2"', b'<c r="B2" t="str"')


@pytest.mark.parametrize(
    "edits",
    [[], [CALCULATED], [(b"<v/>", b"<v>0</v>")], [CALCULATED, AS_TEXT, (b"<v/>", b"")]],
)
def test_a_formula_without_a_result(tmp_path, edits):
    table = workbook(tmp_path / "a.xlsx", [["file", "size"], ["a", "=1+1"]], edits)
    with pytest.raises(InputError, match="line 2, column size: the workbook holds a formula"):
        table.numbers("size")


@pytest.mark.parametrize(("edit", "number"), [((b"<v/>", b"<v>0</v>"), 0), (AS_TEXT, None)])
def test_a_formula_with_a_result(tmp_path, edit, number):
    table = workbook(tmp_path / "a.xlsx", [["file", "size"], ["a", "=C2"]], [CALCULATED, edit])
    assert table.numbers("size") == [number]


def test_a_workbooks_number_is_never_ambiguous(tmp_path):
    table = workbook(tmp_path / "a.xlsx", [["file", "size"], ["a", 1.234], ["b", "5.678,9"]])
    assert table.numbers("size") == [1.234, 5678.9]


def test_a_worksheet_that_explains_the_columns_is_not_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["file", "The scan's name"])
    for title in ("2024", "2025"):
        sheet = book.create_sheet(title)
        sheet.append(["file", "plant"])
        sheet.append(["a", title])
        book.save(tmp_path / f"{title}.xlsx")
    assert read_table(tmp_path / "2024.xlsx", ["file"], ["plant"]).rows[0]["plant"] == "2024"
    with pytest.raises(InputError, match="worksheets hold such a table"):
        read_table(tmp_path / "2025.xlsx", ["file"], ["plant"])


TEXTS = ["Müller 大豆", "# 3", "a#1", 'say "hi", O\'Brien', "two\nlines"]


def test_written_tables_tell_excel_their_encoding(tmp_path):
    write_table(tmp_path / "a.csv", ["file"], [{"file": text} for text in [*TEXTS, "M\udcfc"]])
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbffile\nM\xc3\xbcller")
    rows = read_table(tmp_path / "a.csv", ["file"]).rows
    assert [row["file"] for row in rows] == [*TEXTS, "M%FC"]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize("writer", ["write.csv", "write.csv2", "write.table"])
def test_through_r_and_back(tmp_path, monkeypatch, writer):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    write_table(tmp_path / "a.csv", ["file", "size"], [{"file": t, "size": 0.617} for t in TEXTS])
    script = f'd <- read.csv("a.csv"); d$size <- 2 * d$size; {writer}(d, "b.csv")'
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True)
    table = read_table(tmp_path / "b.csv", ["file"])
    assert [row["file"] for row in table.rows] == TEXTS
    assert table.numbers("size") == [1.234] * len(TEXTS)
