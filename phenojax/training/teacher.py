"""Splitting merged labels with a model that tells their classes apart.

A label such as `stem|pod` is only ever evidence against the rarer class, wherever it is mistaken
for a third. Left alone, training concludes that scans like these bear no pods.
"""

from collections.abc import Sequence

import numpy as np

from phenojax.datasets.label_space import allowed_outputs
from phenojax.datasets.records import Record
from phenojax.inference import Model
from phenojax.io import ClassTable

_SURE = 0.65  # of the merged label's probability; less leaves the label merged


def split_by_teacher(
    teacher: Model, plants: Sequence[Record], table: ClassTable
) -> tuple[Sequence[Record], ClassTable]:
    """The plants, with model-labelled classes that never contradict their own; and their table."""
    outputs, first = teacher.card.class_table, max(table) + 1
    if allowed_outputs(np.array(list(table)), table, outputs).sum(1).max() < 2:
        return plants, table
    taught = []
    for index in range(len(plants)):
        plant = plants[index]
        ballot = teacher.vote(plant.points.astype(float))
        allowed = allowed_outputs(plant.classes, table, outputs)
        chances = ballot.probabilities[ballot.voxel] * allowed
        split = (allowed.sum(1) > 1) & (chances.max(1) > _SURE * chances.sum(1))
        classes = np.where(split, first + chances.argmax(1), plant.classes)
        taught.append(plant._replace(classes=classes))
    return taught, table | dict(enumerate(outputs.values(), first))
