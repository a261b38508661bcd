"""A file of any format: finding it by name, replacing it whole, and saying why it is unusable."""

import csv
import glob
import re
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from unicodedata import normalize

from phenojax.core.errors import InputError


def valid_text(text: str) -> str:
    """A byte of a file's name that is not UTF-8 becomes `%FC`, so that two names stay apart."""
    return re.sub("[\ud800-\udfff]", lambda found: f"%{ord(found[0]) & 0xFF:02X}", text)


def expand_wildcards(pattern: str) -> list[str]:
    """Windows shells leave `*` and `?` to the program. As there, brackets are plain text."""
    return sorted(glob.glob(pattern.replace("[", "[[]"), recursive=True))  # noqa: PTH207


class FileFinder:
    """Finds a file whose name is in another Unicode form or letter case than the one given.

    A sheet that works on Windows or macOS then works everywhere. Each folder is listed once.
    """

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, path: Path) -> Path | None:
        """The one existing path that fits, or None."""
        if _exists(path):
            return path
        if path.parent == path or not (folder := self.find(path.parent)):
            return None
        names = self._listing(folder).get(folded(valid_text(path.name)), [])
        same_case = [
            name for name in names if composed(valid_text(name)) == composed(valid_text(path.name))
        ]
        names = same_case or names
        found = folder / (names[0] if len(names) == 1 else path.name)
        return found if _exists(found) else None

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            with suppress(OSError, ValueError):
                for entry in folder.iterdir():
                    self._listings[folder][folded(valid_text(entry.name))].append(entry.name)
        return self._listings[folder]


def _exists(path: Path) -> bool:
    with suppress(OSError):  # a name that is too long, or a folder that is closed to us
        return path.exists()
    return False


def composed(name: str) -> str:
    """macOS spells the accents in file names apart from their letters."""
    return normalize("NFC", name)


def folded(name: str) -> str:
    """Some file systems do not tell letter cases or Unicode forms apart."""
    return composed(name).casefold()


@contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
    """A stream that replaces `path` once the block has ended without an error."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")  # the own name may be at the limit
    try:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def explained(place: str | Path) -> Iterator[None]:
    """Raises what is wrong with a file as an `InputError` that starts with `place`.

    Any other error is a bug of ours, and passes through.
    """
    try:
        yield
    except (InputError, OSError, UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{place}: {_cause(error)}") from error


@contextmanager
def as_damage(*raised: type[Exception]) -> Iterator[None]:
    """Goes around calls of a format's library, with the errors that it raises on damage.

    Where these are of general kinds, the block holds no code of ours, or it would hide our bugs.
    """
    try:
        yield
    except (InputError, OSError, MemoryError, ImportError):
        raise
    except raised as error:
        raise InputError(_damage(error)) from error


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, FileNotFoundError):
        return "the file does not exist"
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8')"
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be read ({error.strerror})"
    return _damage(error)


def _damage(error: Exception) -> str:
    detail = str(error).strip().partition("\n")[0][:120] or type(error).__name__
    return f"the file is truncated or damaged, or not in the format that its name says ({detail})"
