"""One set of outputs for data sets that merge classes differently."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Int

from phenojax.core.classes import CLASS_NAMES, ClassTable


@dataclass(frozen=True)
class SeenLabel:
    """A label that training points carry."""

    id: int
    names: tuple[str, ...]
    has_instances: bool
    simulated: bool


def output_classes(labels: Sequence[SeenLabel]) -> ClassTable:
    """Names that always occur together are one output, under the first one's id."""
    together: dict[tuple[bool, ...], list[str]] = {}
    for name in dict.fromkeys(name for label in labels for name in label.names):
        together.setdefault(tuple(name in label.names for label in labels), []).append(name)
    table: ClassTable = {}
    for names in together.values():
        if names[0] in CLASS_NAMES:
            class_id = CLASS_NAMES.index(names[0])
        else:
            given = next(label.id for label in labels if names[0] in label.names)
            class_id = next(
                i for i in itertools.count(max(given, len(CLASS_NAMES))) if i not in table
            )
        table[class_id] = tuple(names)
    return dict(sorted(table.items()))


def allowed_outputs(
    classes: Int[np.ndarray, " points"], table: ClassTable, outputs: ClassTable
) -> Bool[np.ndarray, "points outputs"]:
    """Which outputs agree with each point's label. None do where it is unlabelled."""
    allowed = np.zeros((len(classes), len(outputs)), bool)
    for class_id, names in table.items():
        allowed[classes == class_id] = [
            bool(set(output) & set(names)) for output in outputs.values()
        ]
    return allowed
