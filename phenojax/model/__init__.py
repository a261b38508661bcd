"""A trained model: save it, load it, run it on a cloud of any size."""

from phenojax.model.card import Card, OutputClass
from phenojax.model.export import load_model, save_model
from phenojax.model.predict import Model

__all__ = ["Card", "Model", "OutputClass", "load_model", "save_model"]
