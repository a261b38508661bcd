"""Telling whether a file has changed, without reading it where that can be avoided."""

import hashlib
from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    stat: str  # sizes and times; while they stay the same, so does the digest
    digest: str


def stamp_of(path: Path, earlier: Stamp | None = None) -> Stamp | None:
    """Of a file, or of all those in a folder. None if it is missing or cannot be read."""
    try:
        parts = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
        stats = [
            (each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(Path.stat, parts)
        ]
        stat = hashlib.sha256(repr(stats).encode()).hexdigest()[:16]
        if earlier and earlier.stat == stat:
            return earlier
        digest = hashlib.sha256()
        for part in parts:
            with part.open("rb") as stream:
                digest.update(part.relative_to(path).as_posix().encode())
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    except OSError:
        return None
    return Stamp(stat, digest.hexdigest())
