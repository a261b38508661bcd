"""The one point-cloud type, and the directions and boxes in its frame."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float, Int, Shaped

UNLABELLED = -1
NO_INSTANCE = 0

Vector = tuple[float, float, float]
Box = tuple[Vector, Vector]  # the lowest and the highest corner


@dataclass(frozen=True)
class Cloud:
    """Points in their file's order and frame, in float64 so that survey coordinates survive."""

    points: Float[np.ndarray, "points 3"]
    classes: Int[np.ndarray, " points"] | None = None
    instances: Int[np.ndarray, " points"] | None = None
    fields: dict[str, Shaped[np.ndarray, " points"]] = field(default_factory=dict)
    faces: Int[np.ndarray, "faces 3"] | None = None  # a mesh's triangles, as rows of `points`

    def __len__(self) -> int:
        return len(self.points)

    def select(self, rows: Shaped[np.ndarray, " rows"]) -> Cloud:
        """The points picked by a mask or by indices, with their labels and fields."""
        return replace(
            self,
            points=self.points[rows],
            classes=None if self.classes is None else self.classes[rows],
            instances=None if self.instances is None else self.instances[rows],
            fields={name: values[rows] for name, values in self.fields.items()},
            faces=self._faces_among(rows),
        )

    def finite(self) -> Cloud:
        """Without the points that a sensor marked as missing."""
        if np.isfinite(self.points).all():
            return self
        return self.select(np.isfinite(self.points).all(axis=1))

    def _faces_among(self, rows: Shaped[np.ndarray, " rows"]) -> Int[np.ndarray, "faces 3"] | None:
        if self.faces is None:
            return None
        kept = np.arange(len(self))[rows]
        new_row = np.full(len(self), -1, np.int32)
        new_row[kept] = np.arange(len(kept))
        faces = new_row[self.faces]
        faces = faces[(faces >= 0).all(axis=1)]
        return faces if len(faces) else None
