"""What a file holds."""

import json
from pathlib import Path
from typing import Any

from phenojax import io
from phenojax.core.errors import InputError
from phenojax.scene import describe


def inspect(file: str | Path) -> dict[str, Any]:
    """Points, fields, bounds, spacing, labels and the guessed up, in the file's own unit."""
    scans = io.find_scans([file], unused=set(io.SHEET_COLUMNS) - set(io.LAYOUT_COLUMNS))
    if len(scans) != 1:
        raise InputError(f"{file}: it stands for {len(scans)} scans. Give one")
    return describe(io.read_scan(scans[0]), scans[0].classes)


def main(as_json: bool = False, **arguments: Any) -> int:
    facts = inspect(**arguments)
    lines = (f"{name:18} {value}" for name, value in facts.items() if value is not None)
    print(json.dumps(facts, indent=2) if as_json else "\n".join(lines))
    return 0
