"""What a row's flags add up to, and which rows most need a look."""

import math
from collections import Counter
from collections.abc import Sequence

from phenojax.core.flags import plant_flag
from phenojax.store import Row

_VERDICTS = ("failed", "check", "minor", "ok")


def flags_of(row: Row) -> list[str]:
    return [flag for flag in (row.get("flags") or "").split(";") if flag]


def verdict(row: Row) -> str:
    if row["status"] == "failed":
        return "failed"
    severities = (plant_flag(flag).severity for flag in flags_of(row))
    return min(severities, key=_VERDICTS.index, default="ok")


def worst_first(rows: Sequence[Row]) -> list[Row]:
    """Failed scans, then by serious flags, low confidence and minor flags. Ties stay in order."""

    def badness(row: Row) -> tuple[float, ...]:
        flags = flags_of(row)
        counts = Counter(plant_flag(flag).severity for flag in flags if flag != "low_confidence")
        doubt = 1 - float(row.get("confidence", math.nan))
        doubt = 0 if math.isnan(doubt) else doubt
        is_low = "low_confidence" in flags
        return (
            row["status"] == "failed",
            counts["check"],
            is_low * (1 + doubt),
            counts["minor"],
            doubt,
        )

    return sorted(rows, key=badness, reverse=True)
