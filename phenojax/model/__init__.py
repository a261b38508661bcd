"""A trained model: save it, load it, run it on a cloud of any size."""

from typing import TYPE_CHECKING

from phenojax.lazy import on_first_use
from phenojax.model.card import Card, OutputClass

if TYPE_CHECKING:
    from phenojax.model.export import load_model, save_model
    from phenojax.model.predict import Model

__all__ = ["Card", "Model", "OutputClass", "load_model", "save_model"]
# A run's first process reads the card alone, and leaves JAX to its workers.
__getattr__ = on_first_use(
    __name__, {"Model": "predict", "load_model": "export", "save_model": "export"}
)
