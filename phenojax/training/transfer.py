"""What a run takes from trained models: settings, classes, weights and a teacher's labels."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from ml_collections import ConfigDict

from phenojax.datasets.label_space import SeenLabel, allowed_outputs
from phenojax.datasets.records import LabelledPlant
from phenojax.inference import Card, Model
from phenojax.inference.card import NESTED
from phenojax.io import ClassTable
from phenojax.nn.heads.classes import CLASS_LAYER

_SURE = 0.65  # of the merged label's probability; less leaves the label merged
_HIDDEN_LAYERS = ("expand", "project")  # of a block, which may be wider than the earlier one


def inheriting(config: ConfigDict, card: Card) -> ConfigDict:
    """The config with the card's network, and with all its settings if `inherit` is set.

    A config that asks for a larger `network.expansion` keeps it.
    """
    network = dict(card.architecture)
    if "expansion" in network:
        wanted = config.get("network", {}).get("expansion", 0)
        network["expansion"] = max(network["expansion"], wanted)
    settings = config.to_dict() | {"network": network}
    if config.inherit:
        settings["heads"] = asdict(replace(card.heads, period=False))
        settings["sampling"] = asdict(card.sampling)
        settings["grouping"] = {"method": card.grouping_method, "edges": asdict(card.grouping)}
    return ConfigDict(settings)


def inherited_labels(card: Card) -> list[SeenLabel]:
    return [SeenLabel(c.id, c.names, c.has_instances, c.simulated_only) for c in card.classes]


def inherited_models(model: Model) -> dict[str, Model | None]:
    """Corrected clouds seldom say their period, so the earlier weights go on telling it."""
    models = {key: getattr(model, key) for key in NESTED}
    if model.card.heads.period:
        models["period_model"] = model.with_ensemble(samples=1, rotations=2)
    return models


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
        elif path[-2] in _HIDDEN_LAYERS and all(np.less_equal(old.shape, new.shape)):
            new *= path[-2] == "expand"  # the added units say nothing at first
            new[tuple(map(slice, old.shape))] = old
            weights[path] = new
    return unflatten_dict(weights)


def split_by_teacher(
    teacher: Model, plants: Sequence[LabelledPlant], table: ClassTable
) -> tuple[Sequence[LabelledPlant], ClassTable]:
    """The plants, with model-labelled classes that never contradict their own; and their table.

    A label such as `stem|pod` is only ever evidence against the rarer class, wherever it is
    mistaken for a third. Left alone, training concludes that scans like these bear no pods.
    """
    outputs, first = teacher.card.class_table, max(table) + 1
    if allowed_outputs(np.array(list(table)), table, outputs).sum(1).max() < 2:
        return plants, table
    taught = []
    for index in range(len(plants)):
        plant = plants[index]
        ensemble = teacher.predict_ensemble(plant.points.astype(float))
        allowed = allowed_outputs(plant.classes, table, outputs)
        chances = ensemble.probabilities[ensemble.voxel] * allowed
        split = (allowed.sum(1) > 1) & (chances.max(1) > _SURE * chances.sum(1))
        classes = np.where(split, first + chances.argmax(1), plant.classes)
        taught.append(plant._replace(classes=classes))
    return taught, table | dict(enumerate(outputs.values(), first))
