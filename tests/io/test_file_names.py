"""Finding the files that a command line or a sheet names."""

import os
import sys
from pathlib import Path

import pytest

from phenojax.core.errors import InputError
from phenojax.io import find_scans, read_scan

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems merge such names")


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(*names, sheet=()):
        for path in map(Path, names):
            path.parent.mkdir(exist_ok=True)
            path.write_text("1 2 3\n")
        if sheet:
            Path("samples.csv").write_text("\n".join(["file", *sheet]), encoding="utf-8")

    return make


def test_wildcards(make):
    make("trial [2]/b.xyz", "trial [2]/a.xyz", "trial [2]/c.txt")
    assert [scan.path.name for scan in find_scans(["trial [2]/*.xyz"])] == ["a.xyz", "b.xyz"]
    (scan,) = find_scans(["*.ply"])
    assert scan.problem is None
    with pytest.raises(InputError, match=r"\*\.ply: no such file"):
        read_scan(scan)


def test_other_unicode_forms_and_letter_cases(make, caplog):
    listed = ["Öl/Müller.xyz", "b.XYZ", "e\u0301.xyz"]
    make("O\u0308l/Mu\u0308ller.xyz", "B.xyz", "é.xyz", sheet=listed)
    scans = find_scans(["."])
    assert [(scan.file, len(read_scan(scan))) for scan in scans] == [(name, 1) for name in listed]
    assert not caplog.text


@on_linux
def test_another_file_never_stands_in(make):
    make("A.xyz", "Bb.xyz", "bB.xyz", sheet=["a.xyz", "A.xyz", "bb.xyz", "x" * 300])
    assert [bool(scan.missing) for scan in find_scans(["."])] == [True, False, True, True]


@on_linux
def test_names_that_are_not_utf8(make):
    make(os.fsdecode(b"M\xfcller.xyz"), os.fsdecode(b"M\xf6ller.xyz"))
    scans = find_scans(["."])
    assert [scan.file for scan in scans] == ["M%F6ller.xyz", "M%FCller.xyz"]
    assert [len(read_scan(scan)) for scan in scans] == [1, 1]


@pytest.mark.parametrize("sheet", [False, True])
def test_no_scan_is_opened_and_no_folder_is_listed_for_each_row(make, monkeypatch, sheet):
    names = [f"{number}.{suffix}" for number in range(30) for suffix in ("ply", "txt")]
    make(*names, sheet=sheet and names + [f"gone_{name}" for name in names])
    calls = []
    for method, original in {"open": Path.open, "iterdir": Path.iterdir}.items():

        def spy(path, *args, real=original, **options):
            calls.append(path.name)
            return real(path, *args, **options)

        monkeypatch.setattr(Path, method, spy)
    assert len(find_scans(["."], is_scan=lambda path: not sheet)) == 60 * (1 + sheet)
    assert not set(calls) & set(names)
    assert len(calls) < 10
