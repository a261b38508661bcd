"""Named arrays: their digest, and their Orbax checkpoints under any path and on any host.

Orbax takes its folder's path for a glob pattern when it merges what it has written, and cannot
open a path that is not UTF-8. So it writes in a temporary folder, and reads in one too unless the
path is plain.
"""

import glob
import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax.traverse_util import unflatten_dict

Arrays = dict[str, np.ndarray]  # each named by its path, as in `params/class_head/bias`

_PLAIN = re.compile(r"[\w /.:@~+-]+", re.ASCII)


class DamagedError(Exception):
    """A checkpoint is missing or not whole. Any other failure is an `OSError`."""


def named_arrays(tree: Any) -> Arrays:
    """On the host and with no device layout, so that they open on any machine."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): np.asarray(leaf)
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def arrays_digest(arrays: Arrays, nested: dict[str, str]) -> str:
    """Of the arrays as they are stored, and of the digests of an export's nested models."""
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}\n".encode())
        digest.update(array.tobytes())
    for name, model in sorted(nested.items()):
        digest.update(f"{name} {model}\n".encode())
    return digest.hexdigest()


def unnamed_digest(arrays: Arrays, nested: Iterable[str]) -> str:
    """The `weights_digest` of formats 1 and 2: the weights, the references, the nested models."""
    digest = hashlib.sha256()
    for name in sorted(arrays, key=lambda name: (name == "known_plants", name.split("/"))):
        digest.update(arrays[name].tobytes())
    for model in nested:
        digest.update(model.encode())
    return digest.hexdigest()


def write_arrays(folder: Path, arrays: Arrays) -> None:
    if jax.process_index():  # elsewhere Orbax would leave NumPy arrays out, in silence
        raise OSError("only the first host can write it")
    # The other layout needs no merge but has two files for each array, so it is the last resort.
    merges = glob.escape(tempfile.gettempdir()) == tempfile.gettempdir()
    handler = ocp.PyTreeCheckpointHandler(
        use_ocdbt=merges, multiprocessing_options=_this_host_alone()
    )
    _write(folder, handler, ocp.args.PyTreeSave(unflatten_dict(arrays, sep="/")))


def read_arrays(folder: Path) -> Arrays:
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=_this_host_alone())
    # Release 0.1.0 left checkpoints so under a path such as `[2024]`. Their arrays are all there.
    unmerged = (folder / "ocdbt.process_0").exists() and not (folder / "manifest.ocdbt").exists()
    with _reading(folder, copy=unmerged) as path:
        if unmerged:
            handler.finalize(path)
        return named_arrays(_checkpointer(handler).restore(path))


def write_json(folder: Path, entries: dict[str, Any]) -> None:
    handler = ocp.JsonCheckpointHandler(multiprocessing_options=_this_host_alone())
    _write(folder, handler, ocp.args.JsonSave(entries))


def read_json(folder: Path) -> dict[str, Any]:
    handler = ocp.JsonCheckpointHandler(multiprocessing_options=_this_host_alone())
    with _reading(folder) as path:
        return _checkpointer(handler).restore(path)


def _write(folder: Path, handler: ocp.CheckpointHandler, item: ocp.args.CheckpointArgs) -> None:
    with _temporary() as path:
        try:
            _checkpointer(handler).save(path, args=item)
        except ValueError as error:  # which is how Orbax reports a full disk
            raise OSError(f"in the temporary folder {path.parent}: {error}") from error
        for marker in path.rglob("commit_success.txt"):
            marker.write_bytes(b"")  # Orbax notes the folder's full path, and exports get passed on
        _copy(path, folder)


@contextmanager
def _reading(folder: Path, copy: bool = False) -> Iterator[Path]:
    """Where Orbax can read `folder`. The block's failures count as damage."""
    if not folder.is_dir():
        raise DamagedError(folder)
    with ExitStack() as stack:
        path = folder.resolve()
        if copy or not _PLAIN.fullmatch(path.as_posix()):
            path = stack.enter_context(_temporary())
            _copy(folder, path)
        try:
            yield path
        except PermissionError:
            raise
        except Exception as error:  # Orbax raises many kinds, bare Exception included
            raise DamagedError(folder) from error


@contextmanager
def _temporary() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="phenojax_") as parent:
        if not parent.isprintable():
            raise OSError(f"the temporary folder {parent!r} is not named in UTF-8; set TMPDIR")
        yield Path(parent).resolve() / "checkpoint"


def _copy(source: Path, target: Path) -> None:
    """Only names and bytes, so that the copy has the permissions of any new file there."""
    target.mkdir()
    for path in source.iterdir():
        (_copy if path.is_dir() else shutil.copyfile)(path, target / path.name)


def _checkpointer(handler: ocp.CheckpointHandler) -> ocp.Checkpointer:
    return ocp.Checkpointer(handler, multiprocessing_options=_this_host_alone())


def _this_host_alone() -> ocp.options.MultiprocessingOptions:
    """Every host has whole arrays, so none need wait for another to read or write."""
    host = jax.process_index()
    return ocp.options.MultiprocessingOptions(host, {host}, f"host_{host}")
