"""3D plant phenotyping: scans in, labelled organs and traits out."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `measure` never loads JAX and `analyze` never loads TFDS.
_PUBLIC = {
    "InputError": "errors",
    "analyze": "batch.analyze",
    "evaluate": "batch.evaluate",
    "inspect": "batch.inspect",
    "load_model": "model",
    "measure": "batch.measure",
    "read": "io",
    "simulate": "simulation",
    "train": "training.run",
    "validate": "results.validation",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'phenojax' has no attribute '{name}'")
    return getattr(import_module(f"phenojax.{_PUBLIC[name]}"), name)
