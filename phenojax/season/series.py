"""Traits of one plant over several dates."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from statistics import median_low
from typing import Any

import numpy as np

from phenojax.core.flags import uncertain

Row = Mapping[str, Any]

_GROWTH_RATES = {
    "plant_height_mm": "height_growth_mm_per_day",
    "main_stem_length_mm": "main_stem_growth_mm_per_day",
    "leaf_area_mm2": "leaf_area_growth_mm2_per_day",
    "leaf_count": "leaves_per_day",
}
_LONG_GAP_DAYS = 14  # a bud can appear and drop unseen within two weeks
_NEVER_SHRINK = ("plant_height_mm", "main_stem_length_mm")
_SPIKE = 1.5
_LEAST_YOUNG_SHARE = 1 / 3  # buds and flowers, on some date; a false bud among bolls is less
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
    sizes = (np.array(list(_course(usable, column).values())) for column in _NEVER_SHRINK)
    if any((size < (1 - _SHRINKAGE) * np.maximum.accumulate(size)).any() for size in sizes):
        flags.append("shrinking_plant")
    shedding, doubts = _shedding(usable)
    return {**traits, **shedding, "flags": flags + doubts}


def _shedding(scans: list[Row]) -> tuple[dict[str, float], list[str]]:
    pod_counts, boll_counts = (_course(scans, f"{name}_count").values() for name in ("pod", "boll"))
    if any(pod_counts) and not any(boll_counts):  # shedding is counted on cotton only
        return {}, []
    counted = [{**scan, "fruit": _fruit_count(scan)} for scan in scans]
    course, boll_course = _course(counted, "fruit"), _course(counted, "boll_count")
    if len(course) < 2 or not max(course.values()):
        return {}, []
    peak, flags = _peak(course)
    last_date, last = list(course.items())[-1]
    traits: dict[str, float] = {"peak_fruit_count": round(peak), "last_fruit_count": round(last)}
    last_flags = (scan.get("flags") or () for scan in scans if scan["date"] == last_date)
    may_hide_buds = any(uncertain("bud_count") in each for each in last_flags)
    if may_hide_buds or len(course) < len({scan["date"] for scan in scans}):
        flags.append("fruit_uncounted")
    bolls = boll_course.get(last_date, 0)
    # Where buds and flowers are one class, all that is not a boll may be a bud.
    buds = _course(counted, "bud_count").get(last_date, last - bolls)
    if buds or not bolls:
        return traits, [*flags, "season_unfinished"]
    young_shares = (1 - boll_course.get(day, n) / n for day, n in course.items() if n)
    if max(young_shares) < _LEAST_YOUNG_SHARE:
        return traits, [*flags, "season_started_late"]
    return {"shedding_rate_percent": 100 * (peak - last) / peak, **traits}, flags


def _fruit_count(scan: Row) -> float | None:
    counts = [_number(scan.get(f"{name}_count")) for name in ("bud", "flower", "boll")]
    if all(count is not None for count in counts):
        return sum(count or 0 for count in counts)
    return _number(scan.get("fruiting_form_count"))


def _peak(course: dict[date, float]) -> tuple[float, list[str]]:
    """The highest count, unless one date alone shows it and the others speak against it.

    They do when three agree on the next count; or, if it comes and goes within two weeks, when two
    agree on one less or it soars. Other lone peaks are common in true counts, so they are
    kept, and flagged.
    """
    days, counts = [day.toordinal() for day in course], list(course.values())
    at = int(np.argmax(counts))
    others = counts[:at] + counts[at + 1 :]
    peak, runner_up = counts[at], max(others)
    if peak in (runner_up, counts[-1]):
        return peak, []
    level_dates = others.count(runner_up)
    is_brief = days[at + 1] - days[max(at - 1, 0)] <= _LONG_GAP_DAYS
    one_extra = level_dates == 2 and peak == runner_up + 1
    soars = at > 0 and peak > _SPIKE * runner_up
    if runner_up and (level_dates >= 3 or (is_brief and (one_extra or soars))):
        return runner_up, ["peak_spike_ignored"]
    return peak, ["peak_on_one_date"]


def _course(scans: Iterable[Row], column: str) -> dict[date, float]:
    """The column's value on each date that has one, in order; the lower median of repeats."""
    values: dict[date, list[float]] = defaultdict(list)
    for scan in scans:
        if (value := _number(scan.get(column))) is not None:
            values[scan["date"]].append(value)
    return {day: median_low(values[day]) for day in sorted(values)}


def _number(cell: Any) -> float | None:
    return None if cell in (None, "") or not np.isfinite(float(cell)) else float(cell)
