"""Train, val and test, always by plant: two scans of one plant are nearly the same example."""

import hashlib
from collections.abc import Sequence

from phenojax.errors import InputError
from phenojax.io import Scan

SPLITS = ("train", "val", "test")
_HELD_OUT_SHARE = 0.15


def split_by_plant(scans: Sequence[Scan], make_val: bool = True) -> dict[str, list[Scan]]:
    """Follows the sheet. Makes `val` if it has none, and `test` if it has no splits at all.

    Without `make_val`, plants are held out for `test` unless the sheet holds some out.
    """
    by_file = {scan.file: scan for scan in scans}
    plants = [_plant_of(by_file.get(scan.duplicate_of or "", scan)) for scan in scans]
    split_of: dict[str, str] = {}
    for scan, plant in zip(scans, plants, strict=True):
        for name in (plant, _plant_of(scan)):
            if scan.split and split_of.setdefault(name, scan.split) != scan.split:
                twin = f", which is identical to {scan.duplicate_of}" if scan.duplicate_of else ""
                raise InputError(
                    f"plant '{name}' is in both {split_of[name]} and {scan.split} ({scan.file}"
                    f"{twin}), which would inflate the scores. Give all its scans one split"
                )
    given = set(split_of.values())
    missing = ["test"] if not given or (given == {"train"} and not make_val) else []
    missing += ["val"] if make_val and "val" not in given else []
    # Ordered by a hash, so that the choice depends on neither row order nor naming habits.
    free = sorted(
        {plant for plant in plants if split_of.get(plant, "train") == "train"},
        key=lambda plant: hashlib.sha256(plant.encode()).digest(),
    )
    held_out = max(1, round(_HELD_OUT_SHARE * len(free)))
    for split in missing:
        if len(free) > held_out:
            split_of |= dict.fromkeys(free[:held_out], split)
            free = free[held_out:]
    splits: dict[str, list[Scan]] = {split: [] for split in SPLITS}
    for scan, plant in zip(scans, plants, strict=True):
        splits[split_of.get(plant, "train")].append(scan)
    return splits


def _plant_of(scan: Scan) -> str:
    return scan.plant or scan.path.name
