"""Plants with a known graph, which the structure network learns from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import POD, STANDARD_CLASSES
from phenojax.datasets.sources import ENDLESS
from phenojax.geometry.farthest import farthest_order
from phenojax.geometry.neighbours import nearest
from phenojax.simulation import simulate_plant
from phenojax.simulation.draws import SmoothField, log_uniform
from phenojax.structure.graph import Axis, Kind, PlantGraph
from phenojax.structure.sampling import IS_LEAF, IS_OTHER, IS_STEM, roles_of
from phenojax.structure.segments import Feet

UNKNOWN = -2  # in place of an axis: a stem point that a model's graph does not explain
_FEWEST_STEM_POINTS = 60
_THIN = 9000
_DROOPING_SHARE = 0.1
_MISLABELLED_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class GraphedPlant:
    points: Float[np.ndarray, "points 3"]  # z up
    roles: Int[np.ndarray, " points"]
    graph: PlantGraph
    point_axes: Int[np.ndarray, " points"]  # -1 for a point of no axis
    axis_trust: Float[np.ndarray, " axes"] | None = None  # where the graph is a model's
    node_trust: float = 1.0

    def trust(self, feet: Feet) -> Float[np.ndarray, " points"]:
        return np.ones(len(feet.axis)) if self.axis_trust is None else self.axis_trust[feet.axis]

    def varied(self, rng: np.random.Generator) -> GraphedPlant:
        """With labels as wrong as a model's or a person's. A model's graph of a whole scan is
        taught on a part of its points."""
        roles = _mislabelled(self, rng) if rng.random() < _MISLABELLED_SHARE else self.roles
        kept = rng.random(len(roles)) < (1 if self.axis_trust is None else rng.uniform(0.55, 1.1))
        if (roles[kept] == IS_STEM).sum() < _FEWEST_STEM_POINTS:
            return self
        return replace(
            self, points=self.points[kept], roles=roles[kept], point_axes=self.point_axes[kept]
        )


@dataclass(frozen=True)
class SimulatedGraphs:
    """An endless sequence of new plants."""

    crop: str
    points: tuple[int, int]  # the fewest and the most in a scan
    weight: float = 1.0
    budget: int = 4096  # points in a training sample
    stages: tuple[str, ...] = ()
    even_share: float = 0.25  # of the thin scans, those thinned evenly and not at random
    seed: int = 0

    def __len__(self) -> int:
        return ENDLESS

    def __getitem__(self, index: int) -> GraphedPlant:
        seed = (self.seed, index, self.budget, *self.crop.encode())
        rng = np.random.default_rng(seed)
        stage = self.stages[index % len(self.stages)] if self.stages else None
        settings: dict[str, float] = {}
        if rng.random() < 0.12:
            settings = {"break_share": rng.uniform(0, 0.12)}
        scanner = rng.choice(np.array([None, "ideal", "laser"]), p=[0.86, 0.09, 0.05])
        count = round(log_uniform(rng, *self.points))
        is_even = count < _THIN and rng.random() < self.even_share
        options = {"stage": stage, "scanner": scanner, "scanner_settings": settings}
        scan = simulate_plant(self.crop, seed, points=count * (4 if is_even else 1), **options)
        rows = farthest_order(scan.cloud.points, count) if is_even else np.arange(count)
        cloud = scan.cloud.select(rows)
        assert cloud.classes is not None and cloud.instances is not None
        roles = roles_of(cloud.classes, STANDARD_CLASSES)
        if rng.random() < 0.12:  # some people label pods as stem
            roles[cloud.classes == POD] = IS_STEM
        # The youngest organs pass for stem, and so do outliers.
        counts = np.bincount(cloud.instances)
        slight = (counts < count * 0.006 * rng.random() ** 3) & (rng.random(len(counts)) < 0.7)
        roles[slight[cloud.instances] & (cloud.instances > 0)] = IS_STEM
        roles[(roles == IS_OTHER) & (rng.random() < 0.5)] = IS_STEM
        if (roles == IS_STEM).sum() < _FEWEST_STEM_POINTS:
            return self[index + 1]
        plant = GraphedPlant(cloud.points, roles, scan.graph, scan.point_axes[rows])
        return _drooping(plant, rng) if rng.random() < _DROOPING_SHARE else plant


def _drooping(plant: GraphedPlant, rng: np.random.Generator) -> GraphedPlant:
    """The simulator keeps all above the soil. Over a pot's rim, parts hang lower than the base."""
    stem = plant.graph.main_stem
    start = rng.uniform(0.04, 0.15) * stem.length + 2 * stem.radii.max()
    line = stem.at(np.linspace(0, stem.length, 30))

    def sag(places: Float[np.ndarray, "places 3"]) -> Float[np.ndarray, " places"]:
        beyond = np.maximum(nearest(line, places, 1)[0][:, 0] - start, 0)
        return beyond * np.clip(1.5 - 1.5 * places[:, 2] / stem.length, 0, 1)

    tips = np.array([axis.line[-1] for axis in plant.graph.axes])
    slope = min(rng.uniform(0.9, 1.5) * (tips[:, 2] / (sag(tips) + 1e-9)).min(), 5)

    def lowered(places: Float[np.ndarray, "places 3"]) -> Float[np.ndarray, "places 3"]:
        return places - np.outer(sag(places), [0, 0, slope])

    axes, along_of = [stem], [(stem.along, stem.along)]
    for axis in plant.graph.axes[1:]:
        before = np.union1d(
            axis.along, np.linspace(0, axis.length, 2 + int(axis.length / start * 2))
        )
        bent = Axis(axis.kind, lowered(axis.at(before)), axis.radius_at(before), parent=axis.parent)
        along_of.append((before, bent.along))
        junction = float(np.interp(axis.junction, *along_of[axis.parent]))
        axes.append(replace(bent, nodes=np.interp(axis.nodes, *along_of[-1]), junction=junction))
    return replace(plant, points=lowered(plant.points), graph=PlantGraph(tuple(axes)))


def _mislabelled(plant: GraphedPlant, rng: np.random.Generator) -> Int[np.ndarray, " points"]:
    points, roles = plant.points, plant.roles.copy()
    size = np.ptp(points, axis=0).max()
    # Borders shift: in patches, a point takes the label of a place nearby.
    moved = np.flatnonzero(SmoothField(rng, size / 12)(points.T) > rng.uniform(1, 2.2))
    away = rng.normal(0, size * rng.uniform(0.002, 0.012), (2, 3))[moved % 2]
    if len(moved):
        known = slice(None, None, 1 + len(points) // 12_000)
        roles[moved] = roles[known][nearest(points[known], points[moved] + away, 1)[1][:, 0]]
    if (plant.roles == IS_LEAF).any():
        roles[rng.random(len(roles)) < rng.uniform(-0.1, 0.02)] = IS_STEM
        patches = SmoothField(rng, size / 8)(points.T)
        is_petiole = [axis.kind == Kind.PETIOLE for axis in plant.graph.axes] + [False, False]
        roles[(patches > rng.uniform(0.8, 3)) & np.array(is_petiole)[plant.point_axes]] = IS_LEAF
        roles[patches > rng.uniform(2, 3.5)] = IS_LEAF
        roles[patches < -rng.uniform(2.4, 3.5)] = IS_STEM
        # Nobody agrees on where a stem's top ends and its rolled or folded leaves begin.
        stem = plant.graph.main_stem
        from_apex = np.linalg.norm((points - stem.line[-1]) * [3, 3, 1], axis=1) / stem.length
        reach = (
            rng.uniform(-0.25, 0.45) * rng.random() * min(1, 40 * stem.radii.max() / stem.length)
        )
        if rng.random() < 0.6:
            roles[(from_apex < abs(reach)) & (roles <= IS_LEAF)] = IS_STEM if reach > 0 else IS_LEAF
    return roles
