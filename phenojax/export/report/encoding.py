"""Values as JSON that is safe inside a script element."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def script_json(value: Any) -> bytes:
    """ASCII without `<`, so that no text can end the element or open a comment in it."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False, default=str)
    return text.replace("<", "\\u003c").encode("ascii")


def plain(value: Any) -> Any:
    """NumPy's numbers as Python's, to six digits, and NaN as None, at any depth."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | np.floating):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each) for each in value]
    return value
