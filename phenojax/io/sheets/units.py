"""Units of measure, as people write them in a column's name or beside a number."""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize


class Unit(NamedTuple):
    base: str  # the unit that our own columns use for this quantity
    factor: float  # how many of those it is


_MM = {"um": 1e-3, "μm": 1e-3, "mm": 1.0, "cm": 10.0, "dm": 100.0, "m": 1000.0, "ft": 304.8}
_MM |= dict.fromkeys(("in", "inch", "inches"), 25.4)
_MM |= {
    f"{prefix}{metre}": mm
    for prefix, mm in (("milli", 1.0), ("centi", 10.0), ("", 1000.0))
    for metre in ("metre", "metres", "meter", "meters")
}
_UNITS = {name: Unit("mm", mm) for name, mm in _MM.items()}
_UNITS |= {f"{name}{n}": Unit(f"mm{n}", mm**n) for name, mm in _MM.items() for n in (2, 3)}
_UNITS |= {f"{sq}{name}": _UNITS[f"{name}2"] for name in _MM for sq in ("sq", "square")}
_UNITS |= {"ml": _UNITS["cm3"], "cc": _UNITS["cm3"], "l": _UNITS["dm3"]}
_UNITS |= dict.fromkeys(("deg", "degree", "degrees"), Unit("deg", 1.0))
_UNITS |= {"percent": Unit("percent", 1.0)}


def unit_named(text: str) -> Unit | None:
    """`cm`, `(cm²)` or `sq cm`, with nothing else."""
    return _UNITS.get("".join(_words(text)))


@lru_cache(maxsize=1024)
def split_name(column: str) -> tuple[str, Unit | None]:
    """`Leaf area (cm²)` is `leafarea` and its unit."""
    words = _words(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", column))
    for start in range(max(1, len(words) - 3), len(words)):
        if unit := _UNITS.get("".join(words[start:])):
            return "".join(words[: start - (words[start - 1] == "in")]), unit
    return "".join(words), None


def split_cell(cell: str) -> tuple[str, Unit | None]:
    """`12,5 cm` is `12,5` and its unit. Any other text comes back whole."""
    parts = re.fullmatch(r"([\W\d]*\d(?:[eE][+-]?\d+)?)\s*([^\d.,].*)", cell)
    if parts and (unit := unit_named(parts[2])) and not re.search(r"[-+?*<>~]", parts[2]):
        return parts[1], unit
    return cell, None


def _words(text: str) -> list[str]:
    text = normalize("NFKC", text).casefold().replace("°", " deg").replace("%", " percent")
    return re.findall(r"[^\W_]+", text)
