"""The one point-cloud type."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float, Int, Shaped

UNLABELLED = -1
NO_INSTANCE = 0


@dataclass(frozen=True)
class Cloud:
    """Points in their file's order and frame, in float64 so that survey coordinates survive."""

    points: Float[np.ndarray, "points 3"]
    classes: Int[np.ndarray, " points"] | None = None
    instances: Int[np.ndarray, " points"] | None = None
    fields: dict[str, Shaped[np.ndarray, " points"]] = field(default_factory=dict)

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
        )

    def finite(self) -> Cloud:
        """Without the points that a sensor marked as missing."""
        if np.isfinite(self.points).all():
            return self
        return self.select(np.isfinite(self.points).all(axis=1))
