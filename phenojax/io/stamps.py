"""Telling whether a file has changed, without reading it where that can be avoided."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

_LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")


class Stamp(NamedTuple):
    stat: str  # while it stays the same, so does the digest
    digest: str


def stat_of(path: Path) -> str | None:
    """Stands for the size, times and number of a file, or of all those in a folder."""
    try:
        stats = [
            (each.st_size, each.st_mtime_ns, each.st_ctime_ns, each.st_ino)
            for each in map(Path.stat, _parts(path))
        ]
    except (OSError, ValueError):
        return None
    return hashlib.sha256(repr(stats).encode()).hexdigest()[:16]


def stamp_of(path: Path, earlier: Stamp | None = None) -> Stamp | None:
    """Of a file, or of all those in a folder. None if it is missing or cannot be read."""
    if not (stat := stat_of(path)):
        return None
    if earlier and earlier.stat == stat:
        return earlier
    digest = hashlib.sha256()
    try:
        for part in _parts(path):
            with part.open("rb") as stream:
                digest.update(part.relative_to(path).as_posix().encode(errors="surrogateescape"))
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    except OSError:
        return None
    return Stamp(stat, digest.hexdigest())


def _parts(path: Path) -> list[Path]:
    """Without the files that a desktop leaves in any folder that it shows."""
    if not path.is_dir():
        return [path]
    files = filter(Path.is_file, path.rglob("*"))
    return sorted(each for each in files if not _LITTER.fullmatch(each.name))
