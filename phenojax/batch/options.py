"""Settings for all scans of a run. A filled cell of the sample sheet wins over them."""

import logging
import math
from collections.abc import Callable, Collection, Sequence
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
    pot_diameter: float | None = None  # of its rim, in mm
    up: str = "auto"
    crop_box: str | None = None  # XMIN,YMIN,ZMIN,XMAX,YMAX,ZMAX

    def scans(
        self,
        inputs: Inputs,
        unused: Collection[str] = (),
        *,
        is_scan: Callable[[Path], bool] = lambda path: False,
    ) -> list[io.Scan]:
        """The scans in `inputs`, with these settings where their sheet has none."""
        if sum(each is not None for each in (self.unit, self.scale, self.pot_diameter)) > 1:
            raise InputError("give only one of --unit, --scale and --pot-diameter")
        for option, value in (("--scale", self.scale), ("--pot-diameter", self.pot_diameter)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{option}: {value} must be a number above 0")
        up = None if self.up.lower() == "auto" else io.parse_up(self.up)
        box = None if self.crop_box is None else io.parse_box(self.crop_box)
        mm_per_unit = self.scale if self.unit is None else parse_unit(self.unit)
        source = "unit" if self.unit else "scale" if self.scale else ""

        scans, unscaled = [], 0
        listed = [inputs] if isinstance(inputs, str | Path) else inputs
        for scan in io.find_scans(listed, unused, is_scan=is_scan):
            if not scan.mm_per_unit and not scan.pot_diameter_mm:
                unscaled += 1
                scan = replace(
                    scan,
                    mm_per_unit=mm_per_unit,
                    scale_source=source,
                    pot_diameter_mm=self.pot_diameter,
                )
            given = None if scan.auto_up else scan.up or up
            scans.append(replace(scan, up=given, crop_box=scan.crop_box or box))
        if not scans:
            raise InputError("no input was given")
        if self.scale and unscaled > 1:
            _log.warning(
                "One --scale serves %d scans. Photo reconstructions each have their own: "
                "give those a `scale` column in the sample sheet",
                unscaled,
            )
        return scans
