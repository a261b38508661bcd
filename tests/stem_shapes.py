"""Plants of plain tubes, discs and ellipsoids, with exactly known stems.

They share no code with `phenojax.simulation`, so that the two check each other.
"""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

from phenojax.core.classes import BOLL, LEAF, MAIN_STEM, POD, STEM
from phenojax.geometry.frame import rotation_to_z
from phenojax.geometry.polylines import arc_lengths, cross_sections, points_at, unit

KINDS = ("bare", "pods", "trifoliate", "bolls")
UP = np.array([0.0, 0.0, 1.0])
Vector = Float[np.ndarray, "3"]
Line = Float[np.ndarray, "vertices 3"]


@dataclass
class Shape:
    """A scan in millimetres, and its truth."""

    points: Float[np.ndarray, "points 3"]
    classes: Int[np.ndarray, " points"]
    instances: Int[np.ndarray, " points"]
    base: Vector
    length_mm: float
    diameter_mm: float
    node_count: int
    branches: Float[np.ndarray, "branches 5"]  # junction, angle in degrees, length

    @property
    def classes_without_main_stem(self) -> Int[np.ndarray, " points"]:
        return np.where(self.classes == MAIN_STEM, STEM, self.classes)


@dataclass
class Surfaces:
    """Collects sampled surfaces. Tubes are solid: what lies inside one is not seen."""

    rng: np.random.Generator
    per_mm2: float
    parts: list[tuple[np.ndarray, np.ndarray, int, int]] = field(default_factory=list)

    def tube(
        self, line: Line, radii: tuple[float, float], class_: int = STEM, skip: float = 0
    ) -> None:
        along = arc_lengths(line)
        at = self.rng.uniform(0, along[-1], int(2 * np.pi * max(radii) * along[-1] * self.per_mm2))
        radius = np.interp(at, [0, along[-1]], radii)
        keep = (self.rng.random(len(at)) < radius / max(radii)) & (at > skip)
        at, radius = at[keep], radius[keep]
        planes = cross_sections(unit(np.diff(line, axis=0)))[np.searchsorted(along, at) - 1]
        normal = np.einsum("ij,ijk->ik", unit(self.rng.normal(size=(len(at), 2))), planes)
        self.parts.append((points_at(line, at) + radius[:, None] * normal, normal, class_, 0))

    def organ(self, base: Vector, direction: Vector, size: tuple[float, ...], class_: int) -> None:
        """An ellipsoid of this thickness, width and length, with one end at the base."""
        normal = unit(self.rng.normal(size=(int(2 * size[1] * size[2] * self.per_mm2), 3)))
        turn = rotation_to_z(direction)
        points = base + ((normal + UP) * size / 2) @ turn
        self.parts.append((points, normal @ turn, class_, len(self.parts) + 1))

    def aside(self, direction: Vector, degrees: float, bearing: float) -> Vector:
        tilt = np.radians(degrees)
        turned = [np.sin(tilt) * np.cos(bearing), np.sin(tilt) * np.sin(bearing), np.cos(tilt)]
        return turned @ Rotation.align_vectors(direction, UP)[0].as_matrix().T

    def bear(self, kind: str, node: Vector, axis: Vector, radius: float, bearing: float) -> None:
        """Puts on a node what this kind of plant has there."""
        rng = self.rng
        if kind == "pods":
            for _ in range(rng.integers(1, 4)):
                out = self.aside(axis, rng.uniform(40, 130), rng.uniform(0, 2 * np.pi))
                end = node + out * (radius + rng.uniform(2, 5))
                self.tube(np.array([node, end]), (0.6, 0.6), skip=radius)
                self.organ(end, out, (6, 10, rng.uniform(30, 55)), POD)
        elif kind != "bare":
            out = self.aside(axis, rng.uniform(40, 75), bearing)
            end = node + out * rng.uniform(60, 120)
            self.tube(np.array([node, end]), (1.1, 0.8), skip=radius)
            blade = unit(out * [1, 1, 0.1])
            if kind == "bolls":
                self.organ(end, blade, (0.3, 80, 80), LEAF)
                return
            self.organ(end, blade, (0.3, 40, 65), LEAF)
            for side in (-1, 1):
                self.organ(end - 15 * out, unit(side * np.cross(blade, UP)), (0.3, 36, 58), LEAF)

    def scan(self, noise_mm: float, hidden: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        points, normals = (np.vstack([part[i] for part in self.parts]) for i in (0, 1))
        sizes = [len(part[0]) for part in self.parts]
        classes, instances = (np.repeat([part[i] for part in self.parts], sizes) for i in (2, 3))
        seen = np.ones(len(points), bool)
        if hidden:  # a side that winds up the plant, and two whole bands
            bearing = self.rng.uniform(0, 7) + points[:, 2] / self.rng.uniform(40, 300)
            facing = normals[:, 0] * np.cos(bearing) + normals[:, 1] * np.sin(bearing)
            seen = facing < self.rng.uniform(0, 0.8)
            for z in self.rng.uniform(0.1, 0.6, 2) * points[:, 2].max():
                seen &= (np.abs(points[:, 2] - z) > self.rng.uniform(3, 12)) | (
                    classes != MAIN_STEM
                )
        points = points + self.rng.normal(0, noise_mm, points.shape)
        return points[seen], classes[seen], instances[seen]


def make_shape(
    kind: str, seed: int, per_mm2: float = 2.0, noise_mm: float = 0.15, hidden: bool = True
) -> Shape:
    """A leaning, bending, zigzag, tapering stem with branches and the organs of its `kind`."""
    rng = np.random.default_rng(seed)
    surfaces = Surfaces(np.random.default_rng([seed, 1]), per_mm2)
    stout = 1.6 if kind == "bolls" else 1.0
    count = int(rng.integers(8, 15))
    heading = surfaces.aside(UP, rng.uniform(0, 30), rng.uniform(0, 7))
    zigzag, spiral = rng.uniform(0, 10), np.radians(135 if kind == "bolls" else 180)
    bearings = rng.uniform(0, 7) + spiral * np.arange(count + 1) + rng.normal(0, 0.4, count + 1)
    directions = []
    for bearing in bearings:
        directions.append(surfaces.aside(heading, zigzag, bearing))
        heading = unit(heading + rng.normal(0, 0.03, 3) + 0.05 * UP)
    internodes = np.append(rng.uniform(25, 60, count), rng.uniform(8, 25)) * stout
    line = np.vstack([np.zeros(3), np.cumsum(internodes[:, None] * directions, axis=0)])
    along = arc_lengths(line)
    radii = (rng.uniform(2, 5.5) * stout, rng.uniform(1, 1.5) * stout)
    surfaces.tube(line, radii, MAIN_STEM)

    branches = []
    branching = rng.choice(np.arange(1, count - 2), rng.integers(1, 5), replace=False)
    for i in range(1, count + 1):
        node, axis, radius = line[i], directions[i], np.interp(along[i], along[[0, -1]], radii)
        surfaces.bear(kind, node, axis, radius, bearings[i] + np.pi - 0.8 * (i in branching))
        if i not in branching:
            continue
        angle = rng.uniform(28, 75)
        out, shoot = surfaces.aside(axis, angle, bearings[i] + np.pi), [node]
        for j in range(rng.integers(2, 5)):
            shoot.append(shoot[-1] + out * rng.uniform(42, 60) * stout)
            surfaces.bear(kind, shoot[-1], out, 1.2, j * np.pi + rng.normal(0, 0.5))
            if kind == "bolls":
                stalk = surfaces.aside(out, 70, rng.uniform(0, 7))
                surfaces.tube(np.array([shoot[-1], shoot[-1] + 18 * stalk]), (1.2, 1.2))
                surfaces.organ(shoot[-1] + 18 * stalk, stalk, (28, 28, 38), BOLL)
            out = unit(out + 0.15 * UP + rng.normal(0, 0.05, 3))
        surfaces.tube(np.array(shoot), (max(0.6 * radius, 1.2), stout), skip=radius)
        branches.append([*node, angle, arc_lengths(np.array(shoot))[-1]])
    return Shape(
        *surfaces.scan(noise_mm, hidden),
        base=line[0],
        length_mm=along[-1],
        diameter_mm=2 * np.interp(5, along[[0, -1]], radii),
        node_count=len(branches) if kind == "bare" else count,
        branches=np.array(branches),
    )
