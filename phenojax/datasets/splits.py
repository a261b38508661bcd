"""Train, val and test, always by plant: two scans of one plant are nearly the same example."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from phenojax.core.errors import InputError
from phenojax.io import Scan, valid_text

SPLITS = ("train", "val", "test")
_log = logging.getLogger(__name__)
_HELD_OUT_SHARE = 0.15


def split_by_plant(scans: Sequence[Scan], make_val: bool = True) -> dict[str, list[Scan]]:
    """Follows the sheet. Makes `val` if it has none, and `test` if it has no splits at all.

    Without `make_val`, plants are held out for `test` unless the sheet holds some out.
    """
    originals = _originals(scans)
    plants = [_plant_of(originals.get(index, scan)) for index, scan in enumerate(scans)]
    split_of: dict[str, str] = {}
    for index, (scan, plant) in enumerate(zip(scans, plants, strict=True)):
        for name in (plant, _plant_of(scan)):
            if scan.split and split_of.setdefault(name, scan.split) != scan.split:
                original = originals.get(index)
                twin = f", which is identical to {original.file}" if original else ""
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
    return scan.plant or valid_text(scan.path.name)


def _originals(scans: Sequence[Scan]) -> dict[int, Scan]:
    """For each scan that repeats an earlier one's bytes, by its index, that earlier one.

    Only files that start alike are read in full. Crops of one file are different scans.
    """
    groups = [[index for index, scan in enumerate(scans) if not scan.missing]]
    for length in (2**16, None):
        alike = defaultdict(list)
        for index in (index for group in groups for index in group):
            alike[_digest(scans[index].path, length) or index, scans[index].crop_box].append(index)
        groups = [group for group in alike.values() if len(group) > 1]
    originals = {index: scans[first] for first, *repeats in groups for index in repeats}
    for index, original in sorted(originals.items()):
        if scans[index].path.samefile(original.path):
            _log.warning("%s is listed more than once", scans[index].file)
        else:
            _log.warning("%s is identical to %s", scans[index].file, original.file)
    return originals


def _digest(path: Path, length: int | None) -> bytes | None:
    """None for a folder, and for an empty or unreadable file, which gets its own message later."""
    try:
        with path.open("rb") as stream:
            if length:
                return (start := stream.read(length)) and hashlib.sha256(start).digest()
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError:
        return None
