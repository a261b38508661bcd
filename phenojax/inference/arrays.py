"""The arrays of a tree, each named by its path as in `params/class_head/bias`, and their digest."""

import hashlib
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np

Arrays = dict[str, np.ndarray]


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
    """The `weights_digest` of formats 1 and 2: the weights, the known plants, the nested models."""
    digest = hashlib.sha256()
    for name in sorted(arrays, key=lambda name: (name == "known_plants", name.split("/"))):
        digest.update(arrays[name].tobytes())
    for model in nested:
        digest.update(model.encode())
    return digest.hexdigest()
