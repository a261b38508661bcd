"""What a file holds."""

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
