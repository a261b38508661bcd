"""A trained model: save it, load it, run it on a cloud of any size."""

from typing import TYPE_CHECKING

from phenojax.inference.card import Card, OutputClass
from phenojax.lazy import on_first_use

if TYPE_CHECKING:
    from phenojax.inference.predict import Model
    from phenojax.inference.saving import load_model, save_model

__all__ = ["Card", "Model", "OutputClass", "load_model", "save_model"]
# A run's first process reads the card alone, and leaves JAX to its workers.
__getattr__ = on_first_use(
    __name__, {"Model": "predict", "load_model": "saving", "save_model": "saving"}
)
