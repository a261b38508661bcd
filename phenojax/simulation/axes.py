"""Stems, branches and stalks: chains of straight internodes, and the tubes around them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import STEM
from phenojax.simulation.directions import UP, across, unit
from phenojax.simulation.placement import Placement
from phenojax.simulation.surface import Surface

_NODE_REACH_MM = 5.0  # a node's swelling fades over this distance
_STALK_SEGMENTS = 6


@dataclass(frozen=True)
class Axes:
    """Axes with equally many internodes; a short axis ends in internodes of length zero."""

    start: Float[np.ndarray, "axes 3"]
    directions: Float[np.ndarray, "axes internodes 3"]
    lengths_mm: Float[np.ndarray, "axes internodes"]
    radii_mm: Float[np.ndarray, "axes internodes+1"]
    swelling: float = 0.0  # of the radius at each node, as a share

    @property
    def joints(self) -> Float[np.ndarray, "axes internodes+1 3"]:
        """The start, then each node."""
        steps = np.cumsum(self.directions * self.lengths_mm[..., None], axis=1)
        return self.start[:, None] + np.concatenate([np.zeros_like(steps[:, :1]), steps], axis=1)

    def point_at(self, distance_mm: Float[np.ndarray, " axes"]) -> Float[np.ndarray, "axes 3"]:
        """The point this far along each axis, or its tip."""
        before = np.cumsum(self.lengths_mm, axis=1) - self.lengths_mm
        covered = np.clip(distance_mm[:, None] - before, 0, self.lengths_mm)
        return self.start + (self.directions * covered[..., None]).sum(axis=1)

    def after(self, placement: Placement) -> Axes:
        """The axes as placed: turned about their starts, and of length zero if left out."""
        directions = self.directions @ placement.rotation.transpose(0, 2, 1)
        scale = placement.scale[:, None]
        lengths = self.lengths_mm * scale * placement.kept[:, None]
        return Axes(self.start, directions, lengths, self.radii_mm * scale, self.swelling)

    def rings(self) -> tuple[Float[np.ndarray, "axes rings ..."], ...]:
        """Centre, tangent and radius of each cross-section of the tubes."""
        lengths = self.lengths_mm[..., None]
        before = np.concatenate([self.directions[:, :1], self.directions[:, :-1]], axis=1)
        tangent = unit(before + self.directions * (lengths > 0))[:, :, None]
        share, swell = np.zeros_like(lengths), np.zeros(1)
        if self.swelling:
            reach = np.minimum(_NODE_REACH_MM / np.maximum(lengths, 1e-9), 0.4)
            share = np.array([0, 0, 0, 1, 1]) + reach * np.array([0, 0.4, 1, -1, -0.4])
            swell = self.swelling * np.array([1, 0.6, 0, 0, 0.6])
            within = np.repeat(self.directions[:, :, None], 4, axis=2)
            tangent = np.concatenate([tangent, within], axis=2)
        joints = self.joints
        centre = joints[:, :-1, None] + self.directions[:, :, None] * (share * lengths)[..., None]
        taper = np.diff(self.radii_mm)[..., None] * (lengths > 0)
        radius = self.radii_mm[:, :-1, None] + taper * share
        swollen = radius * (1 + swell)
        swollen[:, 0, :2] = radius[:, 0, :2]  # the start is no node
        # The first unused internode closes the tip; one more ring does so where all are used.
        used = np.concatenate([lengths > 0, np.zeros_like(lengths[:, :1], bool)], axis=1)
        swollen[:, 1:, 0] *= used[:, :-2, 0]
        swollen[:, :, 1:] *= used[:, :-1]
        swollen[:, 0, 0] *= used[:, 0, 0]
        tip_radius = self.radii_mm[:, -1:] * used[:, -2] * [1, 0]
        shape = (len(self.start), radius.shape[1] * radius.shape[2])
        return (
            np.concatenate([centre.reshape(*shape, 3), joints[:, [-1, -1]]], axis=1),
            np.concatenate([tangent.reshape(*shape, 3), self.directions[:, [-1, -1]]], axis=1),
            np.concatenate([swollen.reshape(shape), tip_radius], axis=1),
        )

    def surface(self, label: int = STEM) -> Surface:
        centre, tangent, radius = self.rings()
        # Sections do not twist if all lean on one direction that the axis never takes.
        reference = np.eye(3)[np.abs(tangent).max(axis=1).argmin(axis=1)]
        first = across(tangent, reference[:, None])
        second = np.cross(tangent, first)
        patches_around = 8 if self.swelling else 3
        grid = swept(centre, first * radius[..., None], second * radius[..., None], patches_around)
        inset = np.maximum(radius, self.radii_mm.min(axis=1, keepdims=True))
        return Surface.from_grid(grid, inset[..., None], label)


def swept(
    centre: Float[np.ndarray, "tubes rings 3"],
    first: Float[np.ndarray, "tubes rings 3"],
    second: Float[np.ndarray, "tubes rings 3"],
    patches_around: int,
) -> Float[np.ndarray, "tubes rings columns 3"]:
    """Vertices of tubes with elliptic sections, given by their two half-axes."""
    angle = np.linspace(0, 2 * np.pi, 2 * patches_around + 1)
    circle = np.stack([np.ones_like(angle), np.cos(angle), np.sin(angle)], axis=1)
    return circle @ np.stack([centre, first, second], axis=2)


def shoots(
    start: Float[np.ndarray, "axes 3"],
    heading: Float[np.ndarray, "axes 3"],
    lengths_mm: Float[np.ndarray, "axes internodes"],
    base_radius_mm: Float[np.ndarray, " axes"],
    tip_radius_mm: Float[np.ndarray, " axes"] | float,
    *,
    bends: Float[np.ndarray, "axes internodes 3"],
    swelling: float = 0.0,
) -> Axes:
    """Tapering axes; each bend is added to the heading of its internode and all later ones."""
    directions = unit(heading[:, None] + np.cumsum(bends, axis=1))
    distance = np.cumsum(np.pad(lengths_mm, ((0, 0), (1, 0))), axis=1)
    share = distance / np.maximum(distance[:, -1:], 1e-9)
    taper = np.minimum(tip_radius_mm - base_radius_mm, 0)
    radii = base_radius_mm[:, None] + taper[:, None] * share
    return Axes(start, directions, lengths_mm, radii, swelling)


def stalks(
    rng: np.random.Generator,
    start: Float[np.ndarray, "axes 3"],
    heading: Float[np.ndarray, "axes 3"],
    length_mm: Float[np.ndarray, " axes"],
    radius_mm: Float[np.ndarray, " axes"],
    sag: float = 0.0,
) -> Axes:
    """Smooth arcs such as petioles; `sag` is about the angle, in radians, that they bend down."""
    count = len(start)
    bend = rng.normal(0, 0.15, (count, 1, 3)) - UP * rng.normal(sag, 0.2, (count, 1, 1))
    bends = np.repeat(bend / _STALK_SEGMENTS, _STALK_SEGMENTS, axis=1)
    lengths = np.repeat(length_mm[:, None] / _STALK_SEGMENTS, _STALK_SEGMENTS, axis=1)
    return shoots(start, heading, lengths, 1.2 * radius_mm, 0.8 * radius_mm, bends=bends)


@dataclass(frozen=True)
class Nodes:
    """Places where organs attach."""

    xyz: Float[np.ndarray, "nodes 3"]
    direction: Float[np.ndarray, "nodes 3"]  # of the internode below
    radius_mm: Float[np.ndarray, " nodes"]

    @classmethod
    def of(cls, *groups: Axes) -> Nodes:
        """The end of every internode, used or not, axis by axis."""
        return cls(
            np.concatenate([axes.joints[:, 1:].reshape(-1, 3) for axes in groups]),
            np.concatenate([axes.directions.reshape(-1, 3) for axes in groups]),
            np.concatenate([axes.radii_mm[:, 1:].ravel() for axes in groups]),
        )

    def __getitem__(self, rows: Int[np.ndarray, " rows"]) -> Nodes:
        return Nodes(self.xyz[rows], self.direction[rows], self.radius_mm[rows])
