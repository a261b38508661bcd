"""Labels from a model, for a scan as it came."""

from dataclasses import replace

import numpy as np

from phenojax import io
from phenojax.batch.staging import Staged, stage
from phenojax.io.classes import BACKGROUND, STANDARD_CLASSES
from phenojax.io.labels import Labels
from phenojax.model import Model


def predicted_classes(model: Model) -> io.ClassTable:
    return model.card.class_table | {BACKGROUND: STANDARD_CLASSES[BACKGROUND]}


def label_with_model(
    model: Model, grouping: str | None, scan: io.Scan, cloud: io.Cloud
) -> tuple[Staged, Labels]:
    """The network sees only the plant. Labels that the cloud has are ignored."""
    staged = stage(scan, replace(cloud, classes=None, instances=None), find_background=True)
    plant = ~staged.background
    found = model.predict(
        staged.points.compress(plant, axis=0), period=scan.period, grouping=grouping
    )
    classes, instances = np.full(len(plant), BACKGROUND, np.int32), np.zeros(len(plant), np.int32)
    classes[plant], instances[plant] = found.classes, found.instances
    return staged, found._replace(classes=classes, instances=instances)
