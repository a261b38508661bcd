"""Tells an earlier simulation's files, which may be replaced, from a user's, which may not."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from phenojax.core.errors import InputError
from phenojax.io import atomic_write

_MANIFEST = ".simulated.json"


@contextmanager
def claimed(folder: Path, names: Sequence[str]) -> Iterator[None]:
    """Clears an earlier simulation from the folder, and records the named files afterwards."""
    try:
        for path in _replaceable(folder, names):
            path.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        try:
            yield
        finally:  # an interrupted run can be started again
            digests = {name: _digest(folder / name) for name in names if (folder / name).is_file()}
            with atomic_write(folder / _MANIFEST) as stream:
                stream.write(json.dumps(digests, indent=1).encode())
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}") from error


def _replaceable(folder: Path, names: Sequence[str]) -> list[Path]:
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a new or empty folder")
    try:
        digests = dict(json.loads((folder / _MANIFEST).read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        digests = {}
    wanted = {name.lower() for name in names}
    ours = []
    for path in sorted(folder.iterdir()):
        if path.is_file() and path.name in digests and digests[path.name] == _digest(path):
            ours.append(path)
        elif path.name in digests:
            raise InputError(f"{path} was changed since it was simulated. Give another folder")
        elif path.name.lower() in wanted or not (digests or path.name.startswith(".")):
            raise InputError(
                f"{folder} holds {path.name}, which no simulation wrote. Give a new or empty folder"
            )
    return ours


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
