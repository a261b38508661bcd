"""One labelled plant as the data sets store it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped

from phenojax.core.labels import Labels
from phenojax.geometry.frame import Frame
from phenojax.geometry.sampling import downsample, in_plant_radii
from phenojax.io import ClassTable, Cloud

_UNCOUNTED = ("stem", "main_stem", "background")
_KEPT_POINTS = 81_920  # of a dense training plant


class LabelledPlant(NamedTuple):
    points: Float[np.ndarray, "points 3"]  # z up, in plant radii
    classes: Int[np.ndarray, " points"]  # ids of its source's class table; -1 is unlabelled
    instances: Int[np.ndarray, " points"]  # unique in the plant; 0 is none
    period: int = 0  # cotton's growth period; 0 is not known

    @property
    def labels(self) -> Labels:
        return Labels(self.classes, self.instances, period=int(self.period) or None)

    def select(self, rows: Shaped[np.ndarray, " rows"]) -> LabelledPlant:
        return LabelledPlant(
            self.points[rows], self.classes[rows], self.instances[rows], self.period
        )


def make_record(
    cloud: Cloud,
    up: Float[np.ndarray, "3"],
    table: ClassTable,
    thin: bool,
    period: int | None = None,
) -> LabelledPlant:
    """`thin` is for training; plants that are scored keep all their points."""
    assert cloud.classes is not None
    instances = np.zeros(len(cloud), np.int64) if cloud.instances is None else cloud.instances
    counted = [class_id for class_id, names in table.items() if names[0] not in _UNCOUNTED]
    keys = (instances.astype(np.int64) << 32) + cloud.classes  # files may number each class from 1
    keys = np.where(np.isin(cloud.classes, counted) & (instances > 0), keys, 0)
    points = in_plant_radii(Frame.around(cloud.points, up).to_upright(cloud.points))
    record = LabelledPlant(
        points, cloud.classes, np.unique(np.append(keys, [0]), return_inverse=True)[1][:-1]
    )
    if thin:
        downsampled, voxel = downsample(points, _KEPT_POINTS)
        record = record.select(np.unique(voxel, return_index=True)[1])._replace(points=downsampled)
    return LabelledPlant(
        record.points.astype(np.float32),
        record.classes.astype(np.int32),
        record.instances.astype(np.int32),
        period or 0,
    )
