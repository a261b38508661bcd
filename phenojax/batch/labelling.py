"""Where a scan's labels come from: a model, or the file."""

from __future__ import annotations

import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from phenojax import io
from phenojax import model as models
from phenojax.batch.pipeline import Labelled
from phenojax.batch.staging import Staged, stage
from phenojax.errors import ModelError
from phenojax.grouping.geometric import group_organs
from phenojax.io.classes import BACKGROUND, STANDARD_CLASSES
from phenojax.io.labelled import read_labelled
from phenojax.io.labels import Labels
from phenojax.io.layouts import renumbered, standard_ids
from phenojax.io.review import model_labelled

if TYPE_CHECKING:
    from phenojax.model import Card, Model

_BACKGROUND = {BACKGROUND: STANDARD_CLASSES[BACKGROUND]}
_loaded: dict[str, Model] = {}  # the last one used, by its digest
_loading = threading.Lock()


@dataclass(frozen=True)
class ModelLabels:
    """It names an export, which each process loads once."""

    export: str | Path
    digest: str
    grouping: str | None

    def __call__(self, scan: io.Scan) -> Labelled:
        with _loading:
            if self.digest not in _loaded:
                remember(models.load_model(self.export))
            if not (model := _loaded.get(self.digest)):
                raise ModelError(f"{self.export}: it is not the model that the run began with")
        cloud = io.read_scan(scan).finite()
        staged, labels = label_with_model(model, self.grouping, scan, cloud)
        return Labelled(
            model_labelled(cloud, labels), staged, labels, predicted_classes(model.card)
        )


@dataclass(frozen=True)
class FileLabels:
    """A class without instance labels is grouped from its geometry."""

    given: io.ClassTable
    # For a cloud that stays as the user saved it: the classes that they may have added.
    listed: io.ClassTable | None = None

    def __call__(self, scan: io.Scan) -> Labelled:
        cloud = read_labelled(replace(scan, classes=(self.listed or {}) | self.given))
        assert cloud.classes is not None
        table, ids = renumbered(self.given), standard_ids(self.given)
        if self.listed:
            added = {id_: names for id_, names in self.listed.items() if id_ in cloud.classes}
            table = dict(sorted((added | self.given).items()))
            ids = {id_: id_ for id_ in table}
        table |= _BACKGROUND if scan.crop_box else {}
        staged = stage(scan, cloud, find_background=False)
        classes = np.full(len(cloud), io.UNLABELLED, np.int32)
        for own, standard in ids.items():
            classes[cloud.classes == own] = standard
        classes = np.where(staged.background, BACKGROUND, classes[staged.vertex])
        kept = (
            None if cloud.instances is None else cloud.instances[staged.vertex] * ~staged.background
        )
        instances = group_organs(staged.points, classes, kept, table)
        cloud = replace(cloud, classes=classes[: len(cloud)], instances=instances[: len(cloud)])
        return Labelled(cloud, staged, Labels(classes, instances, period=scan.period), table)


def predicted_classes(card: Card) -> io.ClassTable:
    return card.class_table | _BACKGROUND


def label_with_model(
    model: Model, grouping: str | None, scan: io.Scan, cloud: io.Cloud
) -> tuple[Staged, Labels]:
    """The network sees only the plant. Labels that the cloud has are ignored."""
    staged = stage(scan, replace(cloud, classes=None, instances=None), find_background=True)
    plant = ~staged.background
    found = model.predict(
        staged.points.compress(plant, axis=0), period=scan.period, grouping=grouping
    )

    def spread(values: np.ndarray, elsewhere: float) -> np.ndarray:
        everywhere = np.full(len(plant), elsewhere, values.dtype)
        everywhere[plant] = values
        return everywhere

    return staged, found._replace(
        classes=spread(found.classes, BACKGROUND),
        instances=spread(found.instances, 0),
        confidence=None if found.confidence is None else spread(found.confidence, np.nan),
    )


def remember(model: Model) -> None:
    """This process will run `model` without loading or compiling it again."""
    _loaded.clear()
    _loaded[model.digest()] = model
