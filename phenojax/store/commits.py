"""Replacing a file that users see together with our record of it, whenever a kill may come.

The draft is first moved beside the record, then the record's next content is written there. The
one rename that puts the draft in place decides: while the draft is still there, the old record
holds, and once it is gone, the next one does.
"""

from pathlib import Path

from phenojax import io

_NEXT, _DRAFT = ".next", ".draft"


def commit(draft: Path, target: Path, record: Path, content: bytes) -> None:
    waiting = _beside(record, _DRAFT)
    draft.replace(waiting)
    with io.atomic_write(_beside(record, _NEXT)) as stream:
        stream.write(content)
    try:
        waiting.replace(target)
    finally:
        settle(record)


def current(record: Path) -> Path:
    """The file that holds the record's content, even if a commit was cut short."""
    following = _beside(record, _NEXT)
    return following if following.exists() and not _beside(record, _DRAFT).exists() else record


def settle(record: Path) -> None:
    """Completes or undoes a commit."""
    if (content := current(record)) != record:
        content.replace(record)
    _beside(record, _NEXT).unlink(missing_ok=True)
    _beside(record, _DRAFT).unlink(missing_ok=True)


def unsettled(folder: Path) -> set[Path]:
    """The records in the folder whose commits were cut short."""
    return {path.with_suffix("") for end in (_NEXT, _DRAFT) for path in folder.glob(f"*{end}")}


def _beside(record: Path, suffix: str) -> Path:
    return record.with_name(record.name + suffix)
