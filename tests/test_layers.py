"""The packages import one another only as the architecture page says."""

import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
SETTINGS = REPOSITORY / "pyproject.toml"


def test_no_package_imports_from_its_own_row_or_above():
    # In a process of its own, because it turns off every logger that later tests listen to.
    lint = "from importlinter.cli import lint_imports; exit(lint_imports(no_cache=True))"
    assert subprocess.run([sys.executable, "-c", lint], cwd=REPOSITORY).returncode == 0


def test_the_page_has_the_rows_that_are_checked():
    page = (REPOSITORY / "docs" / "developers" / "architecture.md").read_text("utf-8")
    rows = defaultdict(set)
    for row, package in re.findall(r"^\| (\d+) \| `(\w+)` \|", page, re.M):
        rows[int(row)].add(package)
    (contract,) = tomllib.loads(SETTINGS.read_text("utf-8"))["tool"]["importlinter"]["contracts"]
    layers = [set(layer.split(" | ")) for layer in reversed(contract["layers"])]
    assert rows == dict(enumerate(layers, start=1))
