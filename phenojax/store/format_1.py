"""Records of format 1 as today's. That format had a record and a cloud for each crop box."""

import ast
import datetime
import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from phenojax import io
from phenojax.core.errors import InputError
from phenojax.io.review import REVIEWED, is_reviewed
from phenojax.io.sheets.cells import is_blank, names_nothing
from phenojax.io.stamps import Stamp, stamp_of
from phenojax.store.paths import CLOUD_SHEET, Paths
from phenojax.store.records import (
    CloudFile,
    Correction,
    Plant,
    Result,
    Row,
    ScanRecord,
    Settings,
)

INDEX = "roster.json"
_UNREADABLE = (OSError, ValueError, TypeError, KeyError, IndexError, AttributeError, SyntaxError)


@dataclass
class Migrated:
    records: dict[str, ScanRecord] = field(default_factory=dict)
    organs: dict[str, list[Path]] = field(default_factory=dict)  # the file of each plant's
    order: list[tuple[str, Any]] = field(default_factory=list)  # names and crop boxes
    damaged: list[str] = field(default_factory=list)


def migrate(paths: Paths, names: Collection[str], run: Row) -> Migrated:
    """Only reads. The records have no arrays yet: their first task makes those."""
    try:
        index = dict(json.loads((paths.records / INDEX).read_bytes()))
    except _UNREADABLE:
        index = {}
    migrated = Migrated()
    first_of: dict[object, str] = {}
    for name in [*(name for name in index if name in names), *sorted(set(names) - set(index))]:
        try:
            entries = json.loads(paths.record(name).read_bytes().partition(b"\n")[0])
            read_organs(paths.record(name))
            unknown = entries["scan"]["file"], _box_in(entries["scan"]["cells"]), 0
            place, box, repeat = index.get(name, unknown)
            record = ScanRecord(
                quote(place, errors="surrogateescape"), _stamp(entries["source"]), repeat
            )
            plant, cloud = _plant(paths, name, entries, ast.literal_eval(box), run)
            plant = msgspec.json.decode(msgspec.json.encode(plant), type=Plant)  # checks the types
        except _UNREADABLE:
            migrated.damaged.append(name)
            continue
        owner = first_of.setdefault((place, repeat, record.stamp and record.stamp.digest), name)
        if owner != name and any(p.box == plant.box for p in migrated.records[owner].plants):
            owner = name
        record = migrated.records.setdefault(owner, record)
        record.plants.append(plant)
        record.clouds |= {name: cloud} if cloud else {}
        migrated.organs.setdefault(owner, []).append(paths.record(name))
        migrated.order.append((owner, plant.box))
    return migrated


def read_organs(path: Path) -> list[Row]:
    return list(json.loads(path.read_bytes().split(b"\n")[1]))


def _box_in(cells: dict[str, str]) -> str:
    return repr(io.parse_box(cells["crop_box"]) if cells.get("crop_box") else None)


def _plant(
    paths: Paths, name: str, entries: Row, box: Any, run: Row
) -> tuple[Plant, CloudFile | None]:
    scan, made_by, flags = entries["scan"], entries["made_by"], entries["flags"]
    given, added = (
        {int(id_): tuple(names) for id_, names in entries[key].items()}
        for key in ("class_table", "added_classes")
    )
    # It kept the up and the scale that were used, whether given or found.
    cell = scan["cells"].get("up", "")
    up_was_given = str(run.get("up", "auto") if is_blank(cell) else cell).lower() != "auto"
    from_pot = scan["scale_source"] == "pot"
    settings = Settings(
        crop_box=box,
        up=scan["up"] if up_was_given else None,
        mm_per_unit=None if from_pot else scan["mm_per_unit"],
        scale_source="" if from_pot else scan["scale_source"],
        pot_diameter_mm=scan["pot_diameter_mm"],
        period=scan["period"],
        base_offset_mm=scan["base_offset_mm"],
        classes=None if "model" in made_by else given,
    )
    plant = Plant(
        io.valid_text(scan["file"]),
        settings,
        scan["cells"],
        None if names_nothing(scan["plant"] or "") else scan["plant"],
        scan["date"] and datetime.date.fromisoformat(scan["date"]),
        failure=io.valid_text(entries["failure"]),
    )
    cloud = None
    if entries["written"]:
        plant.cloud, stamp = name, _stamp(entries["cloud"])
        if (now := stamp_of(paths.cloud(name), stamp)) and now.digest in entries["written"]:
            stamp = now
        is_saved = stamp is None or stamp.digest not in entries["written"]
        is_ticked = bool(plant.failure) and _is_ticked(paths, name)
        cloud = CloudFile(stamp or Stamp("", ""), saved=is_saved)
        if is_saved or is_ticked or "reviewed" in flags:
            period = None if scan["period"] else entries["traits"].get("growth_period")
            mark = "yes" if is_ticked or "reviewed" in flags else ""
            plant.correction = Correction(name, made_by, given, period, "", is_saved, mark)
    if not plant.failure:
        marks = [flag for flag in flags if flag in ("corrected", "reviewed")]
        plant.result = Result(
            name,
            settings,
            made_by,
            added | given,
            scan["up"],
            scan["mm_per_unit"],
            scan["scale_source"],
            [flag for flag in flags if flag != "scan_changed"],
            entries["traits"],
            entries["internodes_mm"],
            correction=f"{marks[0]} " if marks else "",
            outdated=True,
        )
    return plant, cloud


def _is_ticked(paths: Paths, name: str) -> bool:
    """A record that failed lost its flags, but its mark stayed in the sheet."""
    with suppress(InputError):
        rows = io.read_table(paths.folder / CLOUD_SHEET, ["file"], [REVIEWED]).rows
        return any(row["file"] == f"{name}.ply" and is_reviewed(name, row) for row in rows)
    return False


def _stamp(entry: list[str] | None) -> Stamp | None:
    return Stamp(*entry) if entry else None
