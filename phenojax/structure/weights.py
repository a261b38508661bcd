"""The structure network's export: plain arrays, which open without JAX, and a card."""

import functools
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from phenojax import io
from phenojax.core.errors import ModelError

FORMAT_VERSION = 1
BUNDLED = Path(__file__).parents[1] / "pretrained" / "structure"
_CARD, _WEIGHTS = "card.json", "weights.npz"

Weights = Mapping[str, np.ndarray]


@functools.cache
def bundled_weights() -> Weights:
    return read_weights(BUNDLED)


@functools.cache
def bundled_digest() -> str:
    """Results that other weights measured are measured again."""
    return hashlib.sha256((BUNDLED / _WEIGHTS).read_bytes()).hexdigest()[:16]


def read_weights(folder: Path) -> Weights:
    try:
        if (
            version := json.loads((folder / _CARD).read_bytes())["format_version"]
        ) > FORMAT_VERSION:
            raise ValueError(f"its format {version} needs a newer phenojax")
        with np.load(folder / _WEIGHTS) as stored:
            return {name: stored[name].astype(np.float32) for name in stored}
    except (OSError, ValueError, KeyError) as error:
        raise ModelError(f"{folder}: not an export of the structure network: {error}") from error


def write_weights(folder: Path, weights: Weights, card: Mapping[str, Any]) -> None:
    with io.atomic_write(folder / _WEIGHTS) as stream:
        halves: dict[str, Any] = {name: each.astype(np.float16) for name, each in weights.items()}
        np.savez(stream, **halves)
    with io.atomic_write(folder / _CARD) as stream:
        stream.write(json.dumps({**card, "format_version": FORMAT_VERSION}, indent=2).encode())
