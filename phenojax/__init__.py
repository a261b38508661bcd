"""3D plant phenotyping: scans in, labelled organs and traits out."""

from phenojax.lazy import on_first_use

__version__ = "0.1.0"

# Imported on first use, so that `measure` never loads JAX and `analyze` never loads TFDS.
_PUBLIC = {
    "InputError": "core.errors",
    "analyze": "commands.analyze",
    "demo": "commands.demo",
    "evaluate": "commands.evaluate",
    "inspect": "commands.inspect",
    "load_model": "inference",
    "measure": "commands.measure",
    "read": "io",
    "simulate": "simulation",
    "train": "training.run",
    "validate": "commands.validate",
}
__all__ = list(_PUBLIC)
__getattr__ = on_first_use(__name__, _PUBLIC)
