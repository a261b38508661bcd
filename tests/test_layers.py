"""The packages import one another only as the architecture page says."""

import re
import tomllib
from collections import defaultdict
from pathlib import Path

from importlinter.cli import lint_imports

REPOSITORY = Path(__file__).parents[1]
SETTINGS = REPOSITORY / "pyproject.toml"


def test_no_package_imports_from_its_own_row_or_above():
    assert lint_imports(str(SETTINGS), no_cache=True) == 0


def test_the_page_has_the_rows_that_are_checked():
    page = (REPOSITORY / "docs" / "architecture.md").read_text("utf-8")
    rows = defaultdict(set)
    for row, package in re.findall(r"^\| (\d+) \| `(\w+)` \|", page, re.M):
        rows[int(row)].add(package)
    (contract,) = tomllib.loads(SETTINGS.read_text("utf-8"))["tool"]["importlinter"]["contracts"]
    layers = [set(layer.split(" | ")) for layer in reversed(contract["layers"])]
    assert rows == dict(enumerate(layers, start=1))
