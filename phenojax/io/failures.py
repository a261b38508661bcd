"""Turning whatever goes wrong with a user's file into one message that names it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from phenojax.core.errors import InputError


@contextmanager
def explained(place: str | Path) -> Iterator[None]:
    """Raises any failure of the block as an `InputError` that starts with `place`."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # the format libraries raise all kinds on a damaged file
        raise InputError(f"{place}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, FileNotFoundError):
        return "the file does not exist"
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8')"
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be read ({error.strerror})"
    detail = str(error).strip().partition("\n")[0][:120] or type(error).__name__
    return f"the file is truncated or damaged, or not in the format that its name says ({detail})"
