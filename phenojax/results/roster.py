"""Which scans a results folder holds, in which order, and under which names."""

import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from phenojax import io
from phenojax.errors import InputError

# A scan's path from the results folder, its crop box, and which such row it is.
Key = tuple[str, str, int]


def enrol(
    path: Path, scans: Sequence[io.Scan], is_same: Callable[[str, io.Scan], bool]
) -> tuple[dict[str, Key], list[str]]:
    """The roster in the file `path` with the scans added, and each scan's name.

    `is_same` tells whether a name's scan had these bytes: one that was moved keeps its row.
    """
    roster, folder = _read(path), path.parent.parent.resolve()
    keys, known = _keys(scans, folder), {key: name for name, key in roster.items()}
    gone: dict[tuple[str, str], list[str]] = {}
    for name, (place, box, _) in roster.items():
        if not (folder / place).exists():
            gone.setdefault((Path(place).name, box), []).append(name)
    recropped: dict[str, list[str]] = {}  # rows that this run gives another crop box
    for key in sorted(known.keys() - set(keys)):
        if (folder / key[0]).exists():
            recropped.setdefault(key[0], []).append(known[key])
    taken = {name.casefold() for name in roster}
    reserved = {scan.path.stem.casefold() for scan in scans}
    names: list[str] = []
    for scan, key in zip(scans, keys, strict=True):
        moved = gone.get((scan.path.name, key[1]), [])
        name = known.get(key) or next((each for each in moved if is_same(each, scan)), "")
        if name in moved:
            moved.remove(name)
        if not name and recropped.get(key[0]):
            name = recropped[key[0]].pop(0)
        names.append(name or _free_name(scan.path.stem, taken, reserved))
    # Earlier scans keep their places; those of this run fill theirs in the order given.
    ours, in_turn = dict(zip(names, keys, strict=True)), iter(names)
    order = [next(in_turn) if name in ours else name for name in roster | ours]
    return {name: ours.get(name) or roster[name] for name in order}, names


def write_roster(path: Path, roster: dict[str, Key]) -> None:
    with io.atomic_write(path) as stream:
        stream.write(json.dumps(roster, indent=0).encode())


def _read(path: Path) -> dict[str, Key]:
    try:
        entries = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path}: it is damaged. Give another --out") from error
    if any(Path(name).name != name for name in entries):
        raise InputError(f"{path}: it names a cloud outside the folder. Give another --out")
    return {name: (place, box, repeat) for name, (place, box, repeat) in entries.items()}


def _keys(scans: Sequence[io.Scan], folder: Path) -> list[Key]:
    seen: Counter[tuple[str, str]] = Counter()
    keys = []
    for scan in scans:
        place = scan.path.parent.resolve() / scan.path.name
        if place.drive == folder.drive:  # so that scans and results can move together
            place = Path(os.path.relpath(place, folder))
        row = (place.as_posix(), repr(scan.crop_box))
        keys.append((*row, seen[row]))
        seen[row] += 1
    return keys


def _free_name(stem: str, taken: set[str], reserved: set[str]) -> str:
    """Numbered only where two collide. Letter case does not tell files apart."""
    name, number = stem or "scan", 1
    while name.casefold() in taken or (number > 1 and name.casefold() in reserved):
        number += 1
        name = f"{stem}_{number}"
    taken.add(name.casefold())
    return name
