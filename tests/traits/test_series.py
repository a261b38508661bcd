from datetime import date, timedelta

import pytest

from phenojax.core.flags import SERIES_FLAGS
from phenojax.season.series import measure_series
from phenojax.traits import SERIES_COLUMNS


def scan(day, **cells):
    return {"plant": "a", "date": date(2025, 6, 1) + timedelta(day), "status": "ok"} | cells


def season(totals, step=7):
    """Buds until the last scan, which has only bolls."""
    return [
        scan(step * at, bud_count=total * (not last), flower_count=0, boll_count=total * last)
        for at, total in enumerate(totals)
        for last in [at == len(totals) - 1]
    ]


def measure(rows):
    (row,) = measure_series(rows)
    assert set(row) <= {"plant", "flags", *SERIES_COLUMNS}
    assert set(row["flags"]) <= set(SERIES_FLAGS)
    return row


@pytest.mark.parametrize(
    ("totals", "peak", "flags"),
    [
        ([2, 10, 10, 7, 4], 10, []),
        ([1, 3, 4, 4], 4, []),
        ([2, 7, 10, 8, 4], 10, ["peak_on_one_date"]),
        ([2, 10, 12, 10, 4], 12, ["peak_on_one_date"]),
        ([2, 10, 11, 10, 4], 10, ["peak_spike_ignored"]),
        ([10, 10, 13, 10, 4], 10, ["peak_spike_ignored"]),
        ([2, 9, 25, 10, 4], 10, ["peak_spike_ignored"]),
    ],
)
def test_shedding_and_its_peak(totals, peak, flags):
    row = measure(season(totals)[::-1])
    assert (row["peak_fruit_count"], row["last_fruit_count"], row["flags"]) == (peak, 4, flags)
    assert row["shedding_rate_percent"] == pytest.approx(100 * (peak - 4) / peak)


def test_no_shedding_until_only_bolls_remain():
    rows = season([10, 10, 4])
    for last in ({"bud_count": 1}, {"boll_count": 0}):
        row = measure([*rows[:-1], rows[-1] | last])
        assert "shedding_rate_percent" not in row
        assert "season_unfinished" in row["flags"]
    assert "peak_fruit_count" not in measure(season([0, 0]))


def test_buds_and_flowers_in_one_class():
    counts = ((0, 8, 0), (7, 8, 2), (14, 6, 6))
    rows = [scan(day, fruiting_form_count=total, boll_count=bolls) for day, total, bolls in counts]
    assert measure(rows)["shedding_rate_percent"] == 25
    assert "shedding_rate_percent" not in measure(rows[:2])


def test_a_failed_scan_is_not_a_zero():
    row = measure([*season([10, 10, 4]), scan(21, status="failed", boll_count=0)])
    assert (row["shedding_rate_percent"], row["flags"]) == (60, ["failed_scan"])
    assert "too_few_scans" in measure([scan(0), scan(3, status="failed")])["flags"]


def test_growth_is_per_elapsed_day():
    heights = ((0, 100), (2, 110), (2, 110), (30, 250), (31, ""))
    row = measure([scan(day, plant_height_mm=height) for day, height in heights])
    assert row["height_growth_mm_per_day"] == pytest.approx(5)
    assert (row["span_days"], row["flags"]) == (31, ["repeated_date", "long_gap"])
    shrunk = measure([scan(0, plant_height_mm=300), scan(5, plant_height_mm=200)])
    assert shrunk["flags"] == ["shrinking_plant"]


def test_a_series_needs_a_plant_and_two_dates():
    assert not measure_series([scan(0), scan(0), scan(1, plant=""), scan(2, date=None)])


def test_a_soybean_that_flowered_has_no_shedding_traits():
    flowering = [scan(day, bud_count=0, flower_count=9, boll_count=0) for day in (0, 7)]
    row = measure([*flowering, scan(14, flower_count=0, pod_count=8)])
    assert "last_fruit_count" not in row and row["flags"] == []


@pytest.mark.parametrize("young", [{}, {"bud_count": 1}, {"flower_count": 2}])
def test_no_shedding_rate_if_every_scan_is_after_flowering(young):
    rows = [scan(day, bud_count=0, flower_count=0, boll_count=9) for day in (0, 7, 14)]
    row = measure([rows[0] | young, *rows[1:]])
    assert "shedding_rate_percent" not in row and "season_started_late" in row["flags"]
    assert row["last_fruit_count"] == 9


def test_a_last_scan_that_may_hide_buds_is_flagged():
    rows = season([10, 10, 10, 4])
    rows[-1]["flags"] = "uncertain_bud_count"
    assert measure(rows)["flags"] == ["fruit_uncounted"]


def test_a_date_without_a_fruit_count_is_flagged():
    rows = season([10, 10, 10, 4])
    del rows[1]["bud_count"]
    assert measure(rows)["flags"] == ["fruit_uncounted"]
