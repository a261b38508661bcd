"""Where a plant's labels come from: a model, the file, or a person."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool, Int

from phenojax import inference, io
from phenojax.core.classes import BACKGROUND, MAIN_STEM, STANDARD_CLASSES, STEM
from phenojax.core.errors import ModelError
from phenojax.core.labels import Labels
from phenojax.grouping.geometric import group_organs
from phenojax.io.formats.layouts import renumbered, standard_ids
from phenojax.io.labelled import read_labelled
from phenojax.scene import PreparedScan

if TYPE_CHECKING:
    from phenojax.inference import Card, Model

_BACKGROUND = {BACKGROUND: STANDARD_CLASSES[BACKGROUND]}
_loaded: dict[str, Model] = {}  # the last one used, by its digest
_loading = threading.Lock()


class Labelled(NamedTuple):
    prepared: PreparedScan
    labels: Labels  # of the prepared points
    class_table: io.ClassTable


class Labeller(Protocol):
    """`analyze` and `measure` differ only in where their labels come from."""

    @property
    def finds_background(self) -> bool: ...

    def read(self, scan: io.Scan) -> io.Cloud: ...

    def label(self, prepared: PreparedScan, cloud: io.Cloud) -> Labelled: ...

    def with_main_stem(self, labelled: Labelled, found: Bool[np.ndarray, " points"]) -> Labelled:
        """The labels to keep, once the graph has `found` the main stem's points."""


@dataclass(frozen=True)
class ModelLabels:
    """It names an export, which each process loads once."""

    export: str | Path
    digest: str
    grouping: str | None

    finds_background = True

    def read(self, scan: io.Scan) -> io.Cloud:
        return io.read_scan(scan).finite()

    def label(self, prepared: PreparedScan, cloud: io.Cloud) -> Labelled:
        with _loading:
            if self.digest not in _loaded:
                remember(inference.load_model(self.export))
            if not (model := _loaded.get(self.digest)):
                raise ModelError(f"{self.export}: it is not the model that the run began with")
        labels = label_with_model(model, self.grouping, prepared)
        table = predicted_classes(model.card)
        if STEM in table:  # the graph tells the main stem, as one axis
            labels.classes[labels.classes == MAIN_STEM] = STEM
        return Labelled(prepared, labels, table)

    def with_main_stem(self, labelled: Labelled, found: Bool[np.ndarray, " points"]) -> Labelled:
        if MAIN_STEM not in labelled.class_table:
            return labelled
        classes = np.where(found, np.int32(MAIN_STEM), labelled.labels.classes)
        return labelled._replace(labels=labelled.labels._replace(classes=classes))


class FileLabels:
    finds_background = False

    def read(self, scan: io.Scan) -> io.Cloud:
        return read_labelled(scan)

    def label(self, prepared: PreparedScan, cloud: io.Cloud) -> Labelled:
        given = prepared.scan.classes or STANDARD_CLASSES
        classes = np.full(len(cloud), io.UNLABELLED, np.int32)
        for own, standard in standard_ids(given).items():
            classes[cloud.classes == own] = standard
        table = renumbered(given) | (_BACKGROUND if prepared.scan.crop_box else {})
        return with_labels(prepared, classes, cloud.instances, table)

    def with_main_stem(self, labelled: Labelled, found: Bool[np.ndarray, " points"]) -> Labelled:
        return labelled


def with_labels(
    prepared: PreparedScan,
    classes: Int[np.ndarray, " points"],
    instances: Int[np.ndarray, " points"] | None,
    table: io.ClassTable,
) -> Labelled:
    """The cloud's labels hold within the crop box. A class without instances is grouped."""
    inside = prepared.in_crop_box
    classes = np.where(inside, classes[prepared.vertex], BACKGROUND)
    kept = None if instances is None else instances[prepared.vertex] * inside
    instances = group_organs(prepared.points, classes, kept, table)
    return Labelled(prepared, Labels(classes, instances, period=prepared.scan.period), table)


def model_classes(card: Card) -> io.ClassTable:
    """Those that `label_with_model` gives."""
    return dict(sorted((card.class_table | _BACKGROUND).items()))


def predicted_classes(card: Card) -> io.ClassTable:
    """The graph parts the main stem from the others, even if the model does not."""
    table = model_classes(card)
    if set(table.get(STEM, ())) == {"stem", "main_stem"}:
        table |= {id_: STANDARD_CLASSES[id_] for id_ in (STEM, MAIN_STEM)}
    return dict(sorted(table.items()))


def label_with_model(model: Model, grouping: str | None, prepared: PreparedScan) -> Labels:
    """The network sees only the plant."""
    plant = ~prepared.background
    found = model.predict(
        prepared.points.compress(plant, axis=0), period=prepared.scan.period, grouping=grouping
    )

    def spread(values: np.ndarray, elsewhere: float) -> np.ndarray:
        everywhere = np.full(len(plant), elsewhere, values.dtype)
        everywhere[plant] = values
        return everywhere

    return found._replace(
        classes=spread(found.classes, BACKGROUND),
        instances=spread(found.instances, 0),
        confidence=None if found.confidence is None else spread(found.confidence, np.nan),
    )


def remember(model: Model) -> None:
    """This process will run `model` without loading or compiling it again."""
    _loaded.clear()
    _loaded[model.digest()] = model
