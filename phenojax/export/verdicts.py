"""What a row's flags add up to, and which rows most need a look."""

import math
from collections import Counter
from collections.abc import Sequence

from phenojax.store import Row

# These say nothing against the scan.
_NOTES = {"no_scale", "uncounted_classes", "corrected", "reviewed"}
# These put one trait in doubt, and are common on sound scans. Any other flag is serious.
_MINOR = {
    "base_unseen",
    "earlier_settings",
    "no_nodes",
    "no_stem_diameter",
    "outsize_organs",
    "partly_labelled",
    "poor_organ_fits",
    "poor_stem_fit",
    "scan_missing",
    "sparse_organs",
    "sparse_stem",
    "stem_gaps",
    "stem_in_pieces",
}
_VERDICTS = ("failed", "check", "minor", "ok")


def severity(flag: str) -> str:
    """The verdict that this flag alone would give."""
    return "ok" if flag in _NOTES else "minor" if flag in _MINOR else "check"


def flags_of(row: Row) -> list[str]:
    return [flag for flag in (row.get("flags") or "").split(";") if flag]


def verdict(row: Row) -> str:
    if row["status"] == "failed":
        return "failed"
    return min(map(severity, flags_of(row)), key=_VERDICTS.index, default="ok")


def worst_first(rows: Sequence[Row]) -> list[Row]:
    """Failed scans, then by serious flags, low confidence and minor flags. Ties stay in order."""

    def badness(row: Row) -> tuple[float, ...]:
        flags = flags_of(row)
        counts = Counter(severity(flag) for flag in flags if flag != "low_confidence")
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
