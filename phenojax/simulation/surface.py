"""The one geometry type: curved patches, from which points are drawn at any density."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

_GAUSS_NODES = (0.5 - 0.5 / 3**0.5, 0.5 + 0.5 / 3**0.5)


@dataclass(frozen=True)
class Samples:
    """Points on a surface. Coordinates come first, which NumPy sweeps several times faster."""

    xyz: Float[np.ndarray, "3 points"]
    normal: Float[np.ndarray, "3 points"]
    inset_mm: Float[np.ndarray, " points"]
    patch: Int[np.ndarray, " points"]


@dataclass(frozen=True)
class Surface:
    """Patches that are straight along u and parabolic along v.

    Six such patches follow a circle to 0.25% of its radius, so stems and pods are smooth at any
    point count. `terms` holds the coefficients of 1, v, v², u, uv and uv² for x, y, z and the
    inset: the distance to the edge of a sheet, or the radius of a solid.
    """

    terms: Float[np.ndarray, "6 4 patches"]
    area_mm2: Float[np.ndarray, " patches"]
    part: Int[np.ndarray, " patches"]  # the rigid piece that it belongs to
    label: Int[np.ndarray, " patches"]
    is_sheet: Bool[np.ndarray, " patches"]

    @classmethod
    def from_grid(
        cls,
        grid: Float[np.ndarray, "parts rows columns 3"],
        inset_mm: Float[np.ndarray, "#parts #rows #columns"],
        label: int | Int[np.ndarray, " parts"],
        *,
        is_sheet: bool | Bool[np.ndarray, " parts"] = False,
        hidden: Bool[np.ndarray, "parts rows-1 columns//2"] | None = None,
    ) -> Surface:
        """Patches through the vertices; each spans two rows and three columns, unless hidden.

        The normal is (along a row) x (along a column): outwards if columns run anticlockwise
        around the direction in which rows advance.
        """
        parts = len(grid)
        vertices = np.empty((4, *grid.shape[:3]), np.float32)
        vertices[:3], vertices[3] = np.moveaxis(grid, 3, 0), inset_mm
        left, middle, right = vertices[..., :-2:2], vertices[..., 1::2], vertices[..., 2::2]
        square = 2 * (left + right) - 4 * middle
        arcs = np.stack([left, right - left - square, square])
        terms = np.concatenate([arcs[..., :-1, :], np.diff(arcs, axis=3)])
        part = np.repeat(np.arange(parts), terms.shape[3] * terms.shape[4])
        terms = terms.reshape(6, 4, len(part))
        area = np.mean([_length(_evaluate(terms, 0.5, v)[1]) for v in _GAUSS_NODES], axis=0)
        labels, sheets = (np.broadcast_to(each, parts)[part] for each in (label, is_sheet))
        keep = area > 1e-6 if hidden is None else (area > 1e-6) & ~hidden.ravel()
        return cls(terms, area, part, labels, sheets).select(keep)

    @classmethod
    def join(cls, surfaces: Sequence[Surface]) -> Surface:
        columns = ([getattr(each, field.name) for each in surfaces] for field in fields(cls))
        return cls(*(np.concatenate(column, axis=-1) for column in columns))

    def select(self, keep: Bool[np.ndarray, " patches"]) -> Surface:
        if keep.all():
            return self
        return Surface(*(getattr(self, each.name).compress(keep, -1) for each in fields(self)))

    def moved(
        self, linear: Float[np.ndarray, "parts 3 3"], shift: Float[np.ndarray, "parts 3"]
    ) -> Surface:
        """Each part under its own similarity, `linear @ point + shift`."""
        scale = np.linalg.norm(linear[:, 0], axis=1).astype(np.float32)[self.part]
        terms = np.empty_like(self.terms)
        terms[:, :3] = mapped(linear, self.part, self.terms[:, :3])
        terms[0, :3] += shift.T.astype(np.float32).take(self.part, axis=1)
        terms[:, 3] = self.terms[:, 3] * scale
        return replace(self, terms=terms, area_mm2=self.area_mm2 * scale**2)

    def points(self, u: float, v: float) -> Float[np.ndarray, "3 patches"]:
        """The point at (u, v) of each patch."""
        return self._combined([1, v, v * v, u, u * v, u * v * v])

    def centroids(self) -> Float[np.ndarray, "3 patches"]:
        return self._combined([1, 1 / 2, 1 / 3, 1 / 2, 1 / 4, 1 / 6])

    def normals(self) -> Float[np.ndarray, "3 patches"]:
        """The unit normal in the middle of each patch."""
        normal = _evaluate(self.terms, 0.5, 0.5)[1]
        return normal / _length(normal)

    def _combined(self, factors: list[float]) -> Float[np.ndarray, "3 patches"]:
        return np.einsum("t,tcp->cp", np.array(factors, np.float32), self.terms[:, :3])

    def sample(
        self,
        rng: np.random.Generator,
        count: int,
        weight: Float[np.ndarray, " patches"] | float = 1.0,
    ) -> Samples:
        """Points spread by area times weight, in patch order; stratified, so they seldom clump."""
        share = np.cumsum(self.area_mm2 * weight, dtype=float)
        ends = (share / share[-1] * count + rng.random()).astype(int)
        patch = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
        u, v = rng.random((2, len(patch)), np.float32)
        values, normal = _evaluate(self.terms.take(patch, axis=2), u, v)
        return Samples(values[:3], normal / _length(normal), np.maximum(values[3], 0), patch)


def mapped(
    linear: Float[np.ndarray, "parts 3 3"],
    part: Int[np.ndarray, " points"],
    xyz: Float[np.ndarray, "*batch 3 points"],
) -> Float[np.ndarray, "*batch 3 points"]:
    """Each point times its part's matrix."""
    columns = linear.T.astype(np.float32).take(part, axis=2)
    x, y, z = (xyz[..., axis : axis + 1, :] for axis in range(3))
    return columns[0] * x + columns[1] * y + columns[2] * z


def _evaluate(
    terms: Float[np.ndarray, "6 4 points"],
    u: Shaped[np.ndarray, " points"] | float,
    v: Shaped[np.ndarray, " points"] | float,
) -> tuple[Float[np.ndarray, "4 points"], Float[np.ndarray, "3 points"]]:
    """Position and inset, and a normal as long as the area element."""
    along_u = terms[3] + v * (terms[4] + v * terms[5])
    values = terms[0] + v * (terms[1] + v * terms[2]) + u * along_u
    x, y, z = terms[1, :3] + u * terms[4, :3] + 2 * v * (terms[2, :3] + u * terms[5, :3])
    a, b, c = along_u[:3]
    return values, np.stack([y * c - z * b, z * a - x * c, x * b - y * a])


def _length(vectors: Float[np.ndarray, "3 points"]) -> Float[np.ndarray, " points"]:
    return np.sqrt((vectors * vectors).sum(axis=0)) + 1e-12
