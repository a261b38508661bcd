"""Writing a folder so that a failure or a kill leaves the old one or the new one, whole."""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """An empty folder, which takes the place of `folder` once the block has ended well."""
    folder = folder.resolve()
    draft, previous = _beside(folder, "draft"), _beside(folder, "previous")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        _flush(draft)
        if folder.exists():
            shutil.rmtree(previous, ignore_errors=True)
            folder.rename(previous)
        draft.rename(folder)
        if previous.exists():
            previous.rename(draft)  # first, so that a half-deleted one never stands in
    finally:
        if previous.exists() and not folder.exists():
            previous.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)


def whole_version(folder: Path) -> Path:
    """The folder, or the old one if a kill came between the two renames that swap them."""
    previous = _beside(folder.resolve(), "previous")
    return previous if not folder.exists() and previous.exists() else folder


def _beside(folder: Path, purpose: str) -> Path:
    """Its name is short, since the folder's own may be as long as a name can be."""
    checksum = zlib.crc32(os.fsencode(folder.name))
    return folder.parent / f".{folder.name[:32]}.{checksum:08x}.{purpose}"


def _flush(folder: Path) -> None:
    """Or a power cut could keep the rename and lose the bytes."""
    for path in filter(Path.is_file, folder.rglob("*")):
        if os.access(path, os.W_OK):  # Windows flushes only what is open for writing
            with path.open("ab") as stream:
                os.fsync(stream.fileno())
