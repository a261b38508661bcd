"""From a stored plant to what a training step takes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from phenojax.datasets.augmentation import Augmentation, draw_pose, draw_sample
from phenojax.datasets.label_space import allowed_outputs
from phenojax.datasets.records import Record
from phenojax.geometry.neighbours import point_spacing
from phenojax.io import ClassTable
from phenojax.model.inputs import Inputs, network_inputs, padded
from phenojax.nn import Segmenter
from phenojax.ops import AnyArray

MAX_ORGANS = 1024  # in one example; any beyond it are left without an organ label


class Example(NamedTuple):
    inputs: Inputs
    allowed: Bool[AnyArray, "batch points classes"]  # the outputs that agree with the label
    organ: Int[AnyArray, "batch points"]  # from 1; 0 is none, or not known


@dataclass(frozen=True)
class ExampleMaker:
    network: Segmenter
    budget: int
    source_tables: list[ClassTable]
    outputs: ClassTable
    augmentation: Augmentation

    def sample(
        self, source: int, record: Record, rng: np.random.Generator
    ) -> tuple[Example, float]:
        """An example and its point spacing."""
        points, classes, instances = draw_sample(record, self.budget, self.augmentation, rng)
        allowed = allowed_outputs(classes, self.source_tables[source], self.outputs)
        example = Example(
            network_inputs(points, self.budget, self.network),
            padded(allowed, self.budget),
            padded(np.where(instances < MAX_ORGANS, instances, 0), self.budget),
        )
        return example, point_spacing(points, probes=128)

    def pose(self, sample: tuple[Example, float], rng: np.random.Generator) -> Example:
        example, spacing = sample
        points = draw_pose(np.asarray(example.inputs.points[0]), spacing, self.augmentation, rng)
        return example._replace(inputs=example.inputs._replace(points=points[None]))
