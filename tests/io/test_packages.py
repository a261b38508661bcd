from pathlib import Path

from phenojax.io import formats


def test_formats_import_nothing_of_sheets():
    files = sorted(Path(formats.__file__).parent.glob("*.py"))
    assert files
    assert [file.name for file in files if "io.sheets" in file.read_text("utf-8")] == []
