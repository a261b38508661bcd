"""A plant as it is put together: its surfaces, and what is known of each organ."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Shaped

from phenojax.core.classes import CLASS_NAMES, MAIN_STEM, STEM
from phenojax.geometry.polylines import angle_between
from phenojax.simulation.axes import Axes
from phenojax.simulation.placement import Leeway, Placement, Space
from phenojax.simulation.surface import Surface
from phenojax.simulation.true_graph import GraphBuilder
from phenojax.structure.graph import Axis, Kind

Row = dict[str, Any]

_ANGLE_REACH_MM = 40.0
_AXIS_LEEWAY = Leeway(attempts=12, turn=0.12)
_SCALING_POWER = {"mm": 1, "mm3": 3}


class GrownPlant:
    """Stands on the origin with z up, in millimetres."""

    def __init__(self, rng: np.random.Generator, main_stem: Axes, cell_mm: float) -> None:
        self.main_stem = main_stem
        self.organs: list[Row] = []  # organ n is instance n + 1
        self.traits: Row = {}  # those that only the crop's own model knows
        self._surfaces: list[Surface] = []
        self._instances: list[int] = []  # of each part
        self._space = Space(rng, cell_mm)
        self.structure = GraphBuilder()
        self.structure.add(main_stem, Kind.MAIN_STEM, first_part=0)
        self.add_fixed(main_stem.surface(MAIN_STEM))
        self._space.occupy(self.surface)

    @property
    def surface(self) -> Surface:
        self._surfaces = [Surface.join(self._surfaces)] if self._surfaces[1:] else self._surfaces
        return self._surfaces[0]

    @property
    def patch_instances(self) -> Int[np.ndarray, " patches"]:
        """An organ's stalk moves with it, but is stem and so has no instance."""
        surface = self.surface
        is_stem = np.isin(surface.label, (STEM, MAIN_STEM))
        return np.where(is_stem, 0, np.array(self._instances)[surface.part])

    @property
    def patch_axes(self) -> Int[np.ndarray, " patches"]:
        """Each patch's axis in the true graph, or -1."""
        surface, axes = self.surface, np.full(len(self._instances), -1)
        axes[list(self.structure.axis_of_part)] = list(self.structure.axis_of_part.values())
        return np.where(np.isin(surface.label, (STEM, MAIN_STEM)), axes[surface.part], -1)

    def add(
        self,
        surface: Surface,
        anchor: Float[np.ndarray, "parts 3"],
        joint_mm: Float[np.ndarray, " parts"] | float,
        leeway: Leeway,
        label: int | Int[np.ndarray, " parts"] | None = None,
        stalks: tuple[Axes, Kind] | None = None,
        **truth: Shaped[np.ndarray, " parts"],
    ) -> Placement:
        """Adds the parts that find room. With a label, each is a counted organ with this truth.

        `stalks` are the axes within the parts, which start at their anchors.
        """
        placed, placement = self._space.place(surface, anchor, joint_mm, leeway)
        self._surfaces.append(replace(placed, part=placed.part + len(self._instances)))
        instances = np.zeros(len(anchor), int)
        if stalks:
            axes = stalks[0].after(placement)
            self.structure.add(axes, stalks[1], first_part=len(self._instances))
            anchor = axes.joints[:, -1]
        if label is not None:
            kept = placement.kept
            instances[kept] = len(self.organs) + 1 + np.arange(kept.sum())
            self.structure.attach(instances[kept], anchor[kept])
            columns = {
                "instance": instances,
                "organ": np.array(CLASS_NAMES)[np.broadcast_to(label, len(anchor))],
            }
            for name, values in truth.items():
                power = _SCALING_POWER.get(name.rpartition("_")[2])
                columns[name] = values * placement.scale**power if power else values
            self.organs += _rows({name: values[kept] for name, values in columns.items()})
        self._instances += instances.tolist()
        return placement

    def add_fixed(self, surface: Surface) -> None:
        """Adds one part just where it is."""
        self._surfaces.append(replace(surface, part=surface.part + len(self._instances)))
        self._instances.append(0)

    def add_axes(
        self, axes: Axes, parent_radius_mm: Float[np.ndarray, " axes"], kind: Kind = Kind.PETIOLE
    ) -> Axes:
        """Adds stalks or branches, and returns them as placed."""
        # An axis that leaves at 20 degrees clears its parent after three times their radii.
        joint_mm = 3 * (parent_radius_mm + axes.radii_mm[:, 0]) + 2 * self._space.cell_mm
        placement = self.add(axes.surface(), axes.start, joint_mm, _AXIS_LEEWAY, None, (axes, kind))
        return axes.after(placement)

    @property
    def branches(self) -> list[Row]:
        return [self._branch_row(branch) for branch in self.structure.graph().branches]

    def _branch_row(self, branch: Axis) -> Row:
        axes, start = self.structure.axes, branch.line[0]
        parent = axes[branch.parent]
        onward = parent.at(branch.junction + _ANGLE_REACH_MM) - start
        if not onward.any():  # the parent ends here
            onward = start - parent.line[-2]
        angle = angle_between(onward, branch.at(_ANGLE_REACH_MM) - start)
        primary = branch
        while primary.parent:
            primary = axes[primary.parent]
        return dict(zip("xyz", start.tolist(), strict=True)) | {
            "length_mm": branch.length,
            "angle_deg": float(np.degrees(angle)),
            "node": 1 + int(np.abs(axes[0].nodes - primary.junction).argmin()),
        }

    def count(self, label: int) -> int:
        return sum(organ["organ"] == CLASS_NAMES[label] for organ in self.organs)


def _rows(columns: dict[str, Shaped[np.ndarray, " rows"]]) -> list[Row]:
    cells = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in cells]
