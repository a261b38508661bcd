"""Traits of one plant over several dates."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import numpy as np

Row = Mapping[str, Any]

_GROWTH_RATES = {
    "plant_height_mm": "height_growth_mm_per_day",
    "main_stem_length_mm": "main_stem_growth_mm_per_day",
    "leaf_area_mm2": "leaf_area_growth_mm2_per_day",
    "leaf_count": "leaves_per_day",
}
_LONG_GAP_DAYS = 14  # a bud can appear and drop unseen within two weeks
_SHRINKAGE = 0.1  # leaves move by less than this share of the height


def measure_series(rows: Iterable[Row]) -> list[dict[str, Any]]:
    """One row (`plant`, `flags` as a list, traits) per plant that was scanned on several dates.

    The input rows are those of `plants.csv`, with `date` as a date and traits as numbers.
    """
    scans: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.get("plant") and row.get("date"):
            scans[row["plant"]].append(row)
    return [
        {"plant": plant, **_measure_season(season)}
        for plant, season in scans.items()
        if len({scan["date"] for scan in season}) > 1
    ]


def _measure_season(season: list[Row]) -> dict[str, Any]:
    usable = [scan for scan in season if scan.get("status", "ok") == "ok"]
    dates = sorted({scan["date"] for scan in usable})
    flags = []
    if len(usable) < len(season):
        flags.append("failed_scan")
    if len(dates) < len(usable):
        flags.append("repeated_date")
    if len(dates) < 2:
        return {"scan_count": len(dates), "flags": [*flags, "too_few_scans"]}
    if np.diff([day.toordinal() for day in dates]).max() > _LONG_GAP_DAYS:
        flags.append("long_gap")

    traits: dict[str, Any] = {"scan_count": len(dates), "span_days": (dates[-1] - dates[0]).days}
    for column, rate in _GROWTH_RATES.items():
        course = _course(usable, column)
        if len(course) > 1:
            days = [(day - dates[0]).days for day in course]
            traits[rate] = float(np.polyfit(days, list(course.values()), 1)[0])
    heights = np.array(list(_course(usable, "plant_height_mm").values()))
    if (heights < (1 - _SHRINKAGE) * np.maximum.accumulate(heights)).any():
        flags.append("shrinking_plant")
    return {**traits, "flags": flags}


def _course(scans: list[Row], column: str) -> dict[date, float]:
    """The column's value on each date that has one, in order; the median of repeated scans."""
    values: dict[date, list[float]] = defaultdict(list)
    for scan in scans:
        value = scan.get(column)
        if value is not None and value != "" and np.isfinite(float(value)):
            values[scan["date"]].append(float(value))
    return {day: float(np.median(values[day])) for day in sorted(values)}
