"""Keeps organs from passing through each other, by turning them about where they attach."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial.transform import Rotation

from phenojax.simulation.surface import Surface, mapped

_PROBES_PER_CELL = 2.5
_AXIS_BITS = 14
_PART_BITS = 16


@dataclass(frozen=True)
class Leeway:
    """How an organ that is in the way may give way."""

    attempts: int
    turn: float  # added spread of the rotation with each attempt, in radians
    shrink: float = 1.0  # factor on its size with each attempt
    sink_mm: float = 0.0  # probes lie this deep in a solid, which lets solids touch


@dataclass(frozen=True)
class Placement:
    """What became of each organ."""

    rotation: Float[np.ndarray, "parts 3 3"]
    scale: Float[np.ndarray, " parts"]
    kept: Bool[np.ndarray, " parts"]


class Space:
    """The cells of a grid that the plant's surfaces run through. The soil at z = 0 is taken."""

    def __init__(self, rng: np.random.Generator, cell_mm: float) -> None:
        self._rng = rng
        self.cell_mm = cell_mm
        self._taken = np.array([np.iinfo(np.int64).max])

    def occupy(self, surface: Surface) -> None:
        self._take(self._cells(self._probes(surface, 0.0)[0]))

    def place(
        self,
        surface: Surface,
        anchor: Float[np.ndarray, "parts 3"],
        joint_mm: Float[np.ndarray, " parts"] | float,
        leeway: Leeway,
    ) -> tuple[Surface, Placement]:
        """The parts that found room. Within `joint_mm` of its anchor a part may join others."""
        count = len(anchor)
        rotation, scale = np.tile(np.eye(3), (count, 1, 1)), np.ones(count)
        if not len(surface.part):
            return surface, Placement(rotation, scale, np.zeros(count, bool))
        xyz, part = self._probes(surface, leeway.sink_mm)
        anchors = anchor.T.astype(np.float32)
        arm = xyz - anchors.take(part, axis=1)
        reach = np.broadcast_to(joint_mm + self.cell_mm, count)
        beyond_joint = (arm * arm).sum(axis=0) > (reach**2)[part]
        joint_arm, joint_part = arm.compress(~beyond_joint, axis=1), part[~beyond_joint]
        arm, part = arm.compress(beyond_joint, axis=1), part[beyond_joint]
        waiting = np.ones(count, bool)
        for attempt in range(leeway.attempts):
            if attempt:
                turns = self._rng.normal(0, leeway.turn * attempt**0.7, (waiting.sum(), 3))
                rotation[waiting] = Rotation.from_rotvec(turns).as_matrix()
                scale[waiting] *= leeway.shrink
            turned = mapped(rotation * scale[:, None, None], part, arm) if attempt else arm
            waiting = self._settle(turned + anchors.take(part, axis=1), part, count)
            if not waiting.any():
                break
            arm, part = arm.compress(waiting[part], axis=1), part[waiting[part]]
        linear = rotation * scale[:, None, None]
        shift = anchor - (linear @ anchor[..., None])[..., 0]
        kept = ~waiting & (np.bincount(surface.part, minlength=count) > 0)
        # Joints gave way to nothing, but later organs must give way to them.
        joints = mapped(linear, joint_part, joint_arm) + anchors.take(joint_part, axis=1)
        self._take(self._cells(joints)[kept[joint_part]])
        placed = surface.select(kept[surface.part]).moved(linear, shift)
        return placed, Placement(rotation, scale, kept)

    def _settle(
        self, xyz: Float[np.ndarray, "3 probes"], part: Int[np.ndarray, " probes"], count: int
    ) -> Bool[np.ndarray, " count"]:
        """Takes the cells of the parts that fit, earlier parts first; returns those that do not."""
        blocked = np.zeros(count, bool)
        blocked[part[xyz[2] < 0]] = True
        claims = np.sort(self._cells(xyz) << _PART_BITS | part)
        claims = claims[np.diff(claims, prepend=-1) > 0]
        cell, part = claims >> _PART_BITS, claims & (2**_PART_BITS - 1)
        blocked[part[self._taken[np.searchsorted(self._taken, cell)] == cell]] = True
        cell, part = cell[~blocked[part]], part[~blocked[part]]
        blocked[part[1:][cell[1:] == cell[:-1]]] = True
        self._take(cell[~blocked[part]])
        return blocked

    def _probes(
        self, surface: Surface, sink_mm: float
    ) -> tuple[Float[np.ndarray, "3 probes"], Int[np.ndarray, " probes"]]:
        count = int(_PROBES_PER_CELL * surface.area_mm2.sum() / self.cell_mm**2) + 1
        samples = surface.sample(self._rng, count)
        return samples.xyz - sink_mm * samples.normal, surface.part[samples.patch]

    def _cells(self, xyz: Float[np.ndarray, "3 probes"]) -> Int[np.ndarray, " probes"]:
        x, y, z = (xyz / self.cell_mm + 2 ** (_AXIS_BITS - 1)).astype(np.int64)
        return (x << _AXIS_BITS | y) << _AXIS_BITS | z

    def _take(self, cells: Int[np.ndarray, " cells"]) -> None:
        # A stable sort merges runs that are already in order.
        self._taken = np.sort(np.concatenate([self._taken, cells]), kind="stable")
