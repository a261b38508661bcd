"""3D plant phenotyping: scans in, labelled organs and traits out."""

from phenojax.lazy import on_first_use

__version__ = "0.1.0"

# Imported on first use, so that `measure` never loads JAX and `analyze` never loads TFDS.
_PUBLIC = {
    "InputError": "errors",
    "analyze": "batch.analyze",
    "demo": "batch.demo",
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
__getattr__ = on_first_use(__name__, _PUBLIC)
