"""Writes simulated scans as a labelled folder, with their truth beside them."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from phenojax.core.classes import STANDARD_CLASSES
from phenojax.core.errors import InputError
from phenojax.io import MM_PER_UNIT, SHEET_NAME, write_class_table, write_ply, write_table
from phenojax.io.sheets.class_tables import CLASS_TABLE_NAME
from phenojax.simulation.ownership import claimed
from phenojax.simulation.plant import Row
from phenojax.simulation.scans import (
    DEFAULT_POINTS,
    Capture,
    Seed,
    SimulatedScan,
    check_count,
    check_season,
    check_stage,
    seed_numbers,
    simulate_plant,
    simulate_season,
)
from phenojax.simulation.truth import ORGAN_COLUMNS, PLANT_COLUMNS, SERIES_COLUMNS

_EMERGENCE = datetime.date(2025, 5, 1)
_MOST_PLANTS = 100_000
_PLANTS_NAME, _ORGANS_NAME, _SERIES_NAME = (
    f"truth_{of}.csv" for of in ("plants", "organs", "series")
)


def simulate(
    crop: str,
    count: int,
    seed: Seed,
    out: str | Path,
    stage: str | None = None,
    points: int = DEFAULT_POINTS,
    scanner: str | None = None,
    pot: bool = False,
    *,
    dates: int | None = None,
    shedding_percent: float | None = None,
    pose: str = "upright",
    mm_per_unit: float = 1.0,
    scanner_settings: Mapping[str, float] | None = None,
) -> Path:
    """Writes `count` plants to the folder `out`, and returns it.

    Plant n, counted from 0, is `simulate_plant(crop, [seed, n], ...)`. With `dates`, each is a
    cotton season of that many scans. `out` must be new, empty or an unchanged earlier simulation.
    """
    check_stage(crop, stage)
    check_count("count", count, 1, _MOST_PLANTS)
    numbers = seed_numbers(seed)
    options = vars(Capture(points, scanner, scanner_settings or {}, pot, pose, mm_per_unit))
    if dates is not None:
        check_season(dates, shedding_percent)
        if crop != "cotton" or stage is not None:
            raise InputError(
                "dates follow a cotton plant through its stages; give cotton, no stage"
            )
    elif shedding_percent is not None:
        raise InputError("shedding_percent applies to a season; give dates as well")

    folder = Path(out)
    visits = [f"_{visit:02d}" for visit in range(dates)] if dates else [""]
    plants = [f"{crop}_{index:04d}" for index in range(count)]
    files = [f"{plant}{visit}.ply" for plant in plants for visit in visits]
    tables = [SHEET_NAME, CLASS_TABLE_NAME, _PLANTS_NAME, _ORGANS_NAME, _SERIES_NAME]
    with claimed(folder, files + tables):
        writer = _Writer(folder, files)
        for index, plant in enumerate(plants):
            if dates is None:
                writer.add(simulate_plant(crop, [*numbers, index], stage=stage, **options), plant)
                continue
            season = simulate_season(
                [*numbers, index], dates=dates, shedding_percent=shedding_percent, **options
            )
            for scan, day in zip(season.scans, season.days, strict=True):
                writer.add(scan, plant, date=(_EMERGENCE + datetime.timedelta(day)).isoformat())
            writer.series.append({"plant": plant} | season.series_truth)
        writer.finish()
    return folder


class _Writer:
    """Writes each scan at once, under the next file name, and keeps only its rows."""

    def __init__(self, folder: Path, files: Sequence[str]) -> None:
        self._folder, self._files = folder, iter(files)
        self._sheet: list[Row] = []
        self._plants: list[Row] = []
        self._organs: list[Row] = []
        self.series: list[Row] = []

    def add(self, scan: SimulatedScan, plant: str, **cells: str) -> None:
        file = {"file": next(self._files)}
        # Single precision halves the file, and is finer than a micrometre at a plant's size.
        points = scan.cloud.points.astype(np.float32).astype(float)
        write_ply(self._folder / file["file"], replace(scan.cloud, points=points))
        row: Row = file | {"plant": plant} | cells | _frame_cells(scan)
        row |= {"stage": scan.stage, "scanner": scan.scanner}
        self._sheet.append(row | ({"period": scan.period} if scan.period else {}))
        self._plants.append(file | scan.plant_truth)
        self._organs += [file | organ for organ in scan.organ_truth]

    def finish(self) -> None:
        write_class_table(self._folder, STANDARD_CLASSES)
        write_table(self._folder / _PLANTS_NAME, PLANT_COLUMNS, self._plants)
        write_table(self._folder / _ORGANS_NAME, ORGAN_COLUMNS, self._organs)
        if self.series:
            write_table(self._folder / _SERIES_NAME, SERIES_COLUMNS, self.series)
        write_table(self._folder / SHEET_NAME, list(self._sheet[0]), self._sheet)


def _frame_cells(scan: SimulatedScan) -> Row:
    units = [name for name, mm in MM_PER_UNIT.items() if mm == scan.mm_per_unit]
    size = {"unit": units[0]} if units else {"scale": repr(scan.mm_per_unit)}
    return size | {"up": "z" if scan.up[2] == 1 else ",".join(f"{each:.9f}" for each in scan.up)}
