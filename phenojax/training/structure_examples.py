"""From a plant with a known graph to what a step of the structure network takes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from phenojax.datasets.augmentation import Augmentation, draw_pose
from phenojax.datasets.graphs import UNKNOWN, GraphedPlant
from phenojax.inference.inputs import padded
from phenojax.nn.structure import StructureTargets
from phenojax.structure.graph import Kind, PlantGraph
from phenojax.structure.network import AHEAD, NO_AXIS, shortened
from phenojax.structure.sampling import (
    IS_STEM,
    THINNING,
    Inputs,
    Sample,
    draw,
    fewer_if_stout,
    thin,
)
from phenojax.structure.segments import Feet, Segments

_NODE_WIDTH = 1.2  # in spacings
_MODEL_GEOMETRY_WEIGHT = 0.5  # a model's graph has its axes less exactly than their kinds
_OFF_AXIS_WEIGHT = 0.15  # of an organ's point, whose kind is nearly always plain


class StructureExample(NamedTuple):
    inputs: Inputs
    taught: StructureTargets

    def targets(self, progress: float) -> StructureTargets:
        return self.taught


class _Unposed(NamedTuple):
    example: StructureExample  # its vectors are not filled in
    places: Float[np.ndarray, "6 points 3"]  # the point; on its axis; and where the vectors end
    apex: Float[np.ndarray, "1 3"]


@dataclass(frozen=True)
class StructureExampleMaker:
    budgets: list[int]  # of each source
    augmentation: Augmentation

    def sample(self, source: int, plant: GraphedPlant, rng: np.random.Generator) -> _Unposed:
        budget, plant = self.budgets[source], plant.varied(rng)
        size = np.ptp(plant.points, axis=0).max()
        cloud = thin(plant.points / size, plant.roles)
        cloud = cloud._replace(points=cloud.points * size)
        stem = int((cloud.roles == IS_STEM).sum())
        most = budget if stem == len(cloud.roles) else int(budget / 1.462)
        count = min(stem, int(most * (1 - 0.45 * rng.random() ** 3)))
        sample = draw(cloud, count, int(rng.integers(2**31)))
        unposed = _unposed(sample, plant, plant.point_axes[cloud.rows[sample.seeds]], budget)
        # As in use, a stout stem is drawn again with fewer points.
        on_axis = unposed.example.taught.weight[0] > 0
        offsets = (unposed.places[1] - unposed.places[0])[on_axis]
        fewer = fewer_if_stout(count, offsets * rng.uniform(0.7, 1.3))
        if fewer == count or rng.random() < 0.15:
            return unposed
        sample = draw(cloud, fewer, int(rng.integers(2**31)))
        return _unposed(sample, plant, plant.point_axes[cloud.rows[sample.seeds]], budget)

    def pose(self, sample: _Unposed, rng: np.random.Generator) -> StructureExample:
        (inputs, taught), places, apex = sample
        radius = float(np.abs(places[0]).max()) / 2
        places = np.vstack([apex, *places])
        posed = radius * draw_pose(places / radius, 0, self.augmentation, rng)
        points, foot, *ends = posed[1:].reshape(6, 1, -1, 3)
        direction, ahead, start, tip = (end - foot for end in ends)
        stretch = np.maximum(np.linalg.norm(direction, axis=-1), 0.1)
        taught = taught._replace(
            offset=foot - points,
            direction=direction / stretch[..., None],
            ahead=ahead,
            start=shortened(start),
            tip=shortened(tip),
            nodes=taught.nodes / stretch,
            below_apex=(points[..., 2] < posed[0, 2]).astype(np.float32),
        )
        return StructureExample(inputs._replace(points=points), taught)


def _unposed(
    sample: Sample, plant: GraphedPlant, axes: Int[np.ndarray, " points"], budget: int
) -> _Unposed:
    inputs, scale = sample.inputs, 1 / sample.spacing
    graph = plant.graph.moved(np.eye(3) * scale, -sample.centre * scale)
    points, on_axis, segments = inputs.points[0], axes >= 0, Segments(graph.axes)
    feet = segments.feet_on(points[on_axis], axes[on_axis])
    first, last = (np.array([axis.line[n] for axis in graph.axes])[feet.axis] for n in (0, -1))
    places = np.repeat(points[None], 6, axis=0)
    ends = feet.place - feet.direction, _ahead(graph, segments, feet), first, last
    places[1:, on_axis] = feet.place, *ends

    def spread(values: np.ndarray, elsewhere: float | np.ndarray = 0) -> np.ndarray:
        everywhere = np.full(len(points), elsewhere, np.float32)
        everywhere[on_axis] = values
        return everywhere

    kinds = np.array([axis.kind for axis in graph.axes])[feet.axis]
    trust = plant.trust(feet)
    # Most of a plant is easy. Its traits are decided at the apex, and where axes start.
    at_apex = np.exp(-np.linalg.norm(feet.place - graph.main_stem.line[-1], axis=1) / 8)
    weight = (1 + 3 * at_apex + np.exp(-feet.along / 8)) * trust
    off_axis = np.where(inputs.roles[0, :, IS_STEM], 1, _OFF_AXIS_WEIGHT) * (axes != UNKNOWN)
    kind = np.eye(NO_AXIS + 1, dtype=np.float32)[spread(kinds, NO_AXIS).astype(int)]
    node_weight = np.select([kinds == Kind.MAIN_STEM, kinds == Kind.BRANCH], [1, 0.2]) * trust
    columns = (
        spread(feet.radius),
        spread(_node_density(graph, feet)),
        kind * spread(weight, off_axis)[:, None],
        spread(weight * (1 if plant.axis_trust is None else _MODEL_GEOMETRY_WEIGHT)),
        spread(node_weight * (1 + at_apex) * plant.node_trust),
        np.zeros(len(points), np.float32),
        off_axis.astype(np.float32),
    )
    taught = StructureTargets(*[None] * 5, *(padded(each, budget) for each in columns))
    return _Unposed(
        StructureExample(_padded(inputs, budget), taught),
        np.concatenate([padded(each, budget) for each in places]),
        graph.main_stem.line[-1:].astype(np.float32),
    )


def _ahead(graph: PlantGraph, segments: Segments, feet: Feet) -> Float[np.ndarray, "points 3"]:
    parents = np.array([axis.parent for axis in graph.axes])
    junctions = np.array([axis.junction for axis in graph.axes])
    axis, along = feet.axis, feet.along - AHEAD
    while (passed := (along < 0) & (axis > 0)).any():
        along, axis = along + passed * junctions[axis], np.where(passed, parents[axis], axis)
    return segments.at(axis, np.maximum(along, 0))


def _node_density(graph: PlantGraph, feet: Feet) -> Float[np.ndarray, " points"]:
    """Each node adds up to 1 along its axis. The tip is always a node, and is left out."""
    density = np.zeros(len(feet.axis))
    for index in np.unique(feet.axis).tolist():
        axis, rows = graph.axes[index], feet.axis == index
        nodes = axis.nodes[axis.nodes < 0.9999 * axis.length]
        if len(nodes):
            mirrored = np.concatenate([nodes, -nodes, 2 * axis.length - nodes])
            apart = (feet.along[rows, None] - mirrored) / _NODE_WIDTH
            density[rows] = np.exp(-0.5 * apart**2).sum(1) / (_NODE_WIDTH * np.sqrt(2 * np.pi))
    return density


def _padded(inputs: Inputs, budget: int) -> Inputs:
    def levels(arrays: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        return tuple(padded(each[0], budget // THINNING**n) for n, each in enumerate(arrays))

    second = budget // THINNING
    return Inputs(
        padded(inputs.points[0], budget),
        padded(inputs.roles[0], budget),
        levels(inputs.neighbours),
        levels(inputs.parents),
        padded(inputs.routes[0], second),
        padded(inputs.downstream[0], second),
    )
