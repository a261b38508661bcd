"""Starting from a trained model: the settings, classes and weights that carry over."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from ml_collections import ConfigDict

from phenojax.datasets.label_space import SeenLabel
from phenojax.inference import Card, Model
from phenojax.nn.heads.classes import CLASS_LAYER


def inheriting(config: ConfigDict, card: Card) -> ConfigDict:
    """The config with the card's network, and with all its settings if `inherit` is set."""
    settings = config.to_dict() | {"network": card.architecture}
    if config.inherit:
        settings["heads"] = asdict(replace(card.heads, period=False))
        settings["sampling"] = asdict(card.sampling)
        settings["grouping"] = {"method": card.grouping_method, "edges": asdict(card.grouping)}
    return ConfigDict(settings)


def inherited_labels(card: Card) -> list[SeenLabel]:
    return [SeenLabel(c.id, c.names, c.has_instances, c.simulated_only) for c in card.classes]


def period_teller(model: Model) -> Model | None:
    """Corrected clouds seldom say their period, so the earlier weights go on telling it."""
    if not model.card.heads.period:
        return model.period_model
    return model.with_votes(samples=1, turns=2)


def carried_weights(fresh: Any, card: Card, earlier: Model) -> Any:
    """The earlier weights wherever they fit. Each class keeps its output, if it had one."""
    given, weights = flatten_dict(earlier.weights), flatten_dict(fresh)
    for path in weights.keys() & given.keys():
        old, new = np.array(given[path]), np.array(weights[path])
        if CLASS_LAYER in path:
            for column, output in enumerate(card.classes):
                same = [bool(set(output.names) & set(c.names)) for c in earlier.card.classes]
                if any(same):
                    new[..., column] = old[..., same].mean(-1)
            weights[path] = new
        elif old.shape == new.shape:
            weights[path] = old
    return unflatten_dict(weights)
