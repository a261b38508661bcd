"""A run's checkpoints: for each saved step, Orbax checkpoints of its arrays and its progress."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jax

from phenojax.core.errors import InputError
from phenojax.inference.layer_names import with_named_layers
from phenojax.inference.storage import (
    DamagedError,
    arrays_digest,
    named_arrays,
    read_arrays,
    read_json,
    write_arrays,
    write_json,
)
from phenojax.inference.swap import replacing
from phenojax.training.schedule import Progress

FORMAT_VERSION = 2  # the second named the layers, and added the digest
_ARRAYS, _PROGRESS = "arrays", "progress"
_DIGEST = "arrays_digest"  # Orbax does not notice every changed byte
_KEPT = 2


def saved_checkpoints(folder: Path) -> list[Path]:
    """Oldest first. One that is still being written has more than a number in its name."""
    saved = (path for path in folder.glob("*") if path.name.isdecimal())
    return sorted(saved, key=lambda path: int(path.name))


def write_checkpoint(folder: Path, arrays: Any, progress: Progress) -> None:
    checkpoint, named = folder / str(progress.step), named_arrays(arrays)
    try:
        with replacing(checkpoint) as draft:
            write_arrays(draft / _ARRAYS, named)
            write_json(draft / _PROGRESS, asdict(progress) | {_DIGEST: arrays_digest(named, {})})
    except OSError as error:
        raise InputError(f"{checkpoint}: cannot write the checkpoint: {error}") from error
    for old in (*saved_checkpoints(folder)[:-_KEPT], *folder.glob(".*.draft")):
        shutil.rmtree(old, ignore_errors=True)


def read_checkpoint(
    checkpoint: Path, like: Any, architecture: Mapping[str, Any]
) -> tuple[Any, Progress]:
    """The arrays come in a tree of the structure of `like`."""
    try:
        stored, entries = read_arrays(checkpoint / _ARRAYS), read_json(checkpoint / _PROGRESS)
        if _DIGEST not in entries:  # format 1
            stored = with_named_layers(stored, architecture)
        elif entries.pop(_DIGEST) != arrays_digest(stored, {}):
            raise DamagedError(checkpoint)
        progress = Progress(**entries)
    except OSError as error:
        raise InputError(f"{checkpoint}: cannot read it: {error}") from error
    except (DamagedError, LookupError, TypeError) as error:
        advice = "delete it to go on from the one before"
        raise InputError(f"{checkpoint}: damaged; {advice}") from error
    shapes = {name: array.shape for name, array in named_arrays(like).items()}
    if shapes != {name: array.shape for name, array in stored.items()}:
        raise InputError(f"{checkpoint}: it is not of this run's network and optimizer")
    return jax.tree.unflatten(jax.tree.structure(like), map(stored.get, shapes)), progress
