"""From a stored plant to what a training step takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from phenojax.datasets.augmentation import Augmentation, draw_pose, draw_sample
from phenojax.datasets.label_space import allowed_outputs
from phenojax.datasets.records import LabelledPlant
from phenojax.geometry.neighbours import point_spacing
from phenojax.geometry.sampling import Sampling
from phenojax.inference.inputs import NetworkInputs, network_inputs, padded, period_code
from phenojax.io import ClassTable
from phenojax.nn import PERIODS, Segmenter
from phenojax.nn.heads.base import MAX_ORGANS, Targets
from phenojax.ops import AnyArray


class Example(NamedTuple):
    """The network's inputs, and the labels that `Targets` describes."""

    inputs: NetworkInputs
    allowed: Bool[AnyArray, "batch points classes"]
    organ: Int[AnyArray, "batch points"]
    period: Int[AnyArray, " batch"]
    unmarked: Bool[AnyArray, "batch classes"]

    def targets(self, progress: float) -> Targets:
        labels = self.allowed, self.organ, self.period, self.unmarked
        return Targets(self.inputs.points, *labels, progress)


class SourceSpec(NamedTuple):
    """How one source's plants are shown to the network."""

    class_table: ClassTable
    budget: int
    unmarked: tuple[str, ...] = ()


@dataclass(frozen=True)
class ExampleMaker:
    network: Segmenter
    sampling: Sampling
    sources: Sequence[SourceSpec]
    outputs: ClassTable
    augmentation: Augmentation

    def sample(
        self, source: int, record: LabelledPlant, rng: np.random.Generator
    ) -> tuple[Example, float]:
        """An example and its point spacing."""
        table, budget, unmarked = self.sources[source]
        drawn = draw_sample(record, replace(self.sampling, points=budget), self.augmentation, rng)
        allowed = allowed_outputs(drawn.classes, table, self.outputs)
        example = Example(
            network_inputs(drawn.points, budget, self.network),
            padded(allowed, budget),
            padded(np.where(drawn.instances < MAX_ORGANS, drawn.instances, 0), budget),
            np.array([drawn.period], np.int32),
            np.array([[set(names) <= set(unmarked) for names in self.outputs.values()]]),
        )
        return example, point_spacing(drawn.points, probes=128)

    def pose(self, sample: tuple[Example, float], rng: np.random.Generator) -> Example:
        example, spacing = sample
        points = draw_pose(np.asarray(example.inputs.points[0]), spacing, self.augmentation, rng)
        period = int(example.period[0])
        # A network that is often told the wrong period cannot let one erase an organ.
        if period and rng.random() < self.augmentation.wrong_period_probability:
            period = int(rng.integers(PERIODS + 1))
        inputs = example.inputs._replace(points=points[None], period=period_code(period))
        return example._replace(inputs=inputs)
