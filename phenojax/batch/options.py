"""Settings for all scans of a run. A filled cell of the sample sheet wins over them."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from phenojax import io
from phenojax.errors import InputError
from phenojax.io.frame_options import parse_unit

_log = logging.getLogger(__name__)

Inputs = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class FrameOptions:
    unit: str | None = None
    scale: float | None = None  # mm per unit
    up: str = "z"

    def scans(self, inputs: Inputs) -> list[io.Scan]:
        """The scans in `inputs`, with these settings where their sheet has none."""
        if self.unit is not None and self.scale is not None:
            raise InputError("give only one of --unit and --scale")
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise InputError(f"--scale: {self.scale} must be a number above 0")
        up = io.parse_up(self.up)
        mm_per_unit = self.scale if self.unit is None else parse_unit(self.unit)
        source = "unit" if self.unit else "scale" if self.scale else ""
        scans = io.find_scans([inputs] if isinstance(inputs, str | Path) else inputs)
        if not scans:
            raise InputError("no input was given")
        if self.scale and (unscaled := sum(not scan.mm_per_unit for scan in scans)) > 1:
            _log.warning(
                "One --scale serves %d scans. Photo reconstructions each have their own: "
                "give those a `scale` column in the sample sheet",
                unscaled,
            )
        return [
            replace(
                scan,
                up=scan.up or up,
                mm_per_unit=scan.mm_per_unit or mm_per_unit,
                scale_source=scan.scale_source or source,
            )
            for scan in scans
        ]
