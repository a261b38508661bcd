"""Settings for all scans of a run. A filled cell of the sample sheet wins over them."""

import logging
import math
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from phenojax import io
from phenojax.core.errors import InputError
from phenojax.io.sheets.frame_options import parse_unit
from phenojax.io.sheets.sample_sheet import parse_period

_log = logging.getLogger(__name__)

InputPaths = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class FrameOptions:
    unit: str | None = None
    scale: float | None = None  # mm per unit
    pot_diameter: float | None = None  # of its rim, in mm
    up: str = "auto"
    crop_box: str | None = None  # XMIN,YMIN,ZMIN,XMAX,YMAX,ZMAX

    @classmethod
    def of(cls, **options: Any) -> "FrameOptions":
        """Python may give NumPy's numbers, and sequences where the command has text."""
        kinds = {
            "unit": str,
            "scale": float,
            "pot_diameter": float,
            "up": _spelt,
            "crop_box": _spelt,
        }
        taken: dict[str, Any] = {}
        for name, value in options.items():
            if name not in kinds:
                raise InputError(f"there is no option named {name!r}")
            try:
                taken |= {} if value is None else {name: kinds[name](value)}  # type: ignore[operator]
            except (TypeError, ValueError) as error:
                raise InputError(f"--{name.replace('_', '-')}: {value!r} cannot be used") from error
        return cls(**taken)

    def scans(
        self,
        inputs: InputPaths,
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
        for scan in io.find_scans(texts("INPUT", inputs), unused, is_scan=is_scan):
            if "period" in unused:  # the results repeat it, if it is a growth period
                with suppress(InputError):
                    scan = replace(scan, period=parse_period(scan.cells.get("period", "")))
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


def texts(option: str, given: object) -> list[str]:
    """The values of an option that takes none, one or several."""
    one = str | os.PathLike
    several = isinstance(given, Iterable) and not isinstance(given, one)
    values: list[Any] = [] if given is None else list(given) if several else [given]  # type: ignore[call-overload]
    for value in values:
        if not isinstance(value, one):
            raise InputError(f"{option}: it takes names, and not {type(value).__name__}")
    return [os.fspath(value) for value in values]


def _spelt(numbers: Any) -> str:
    if isinstance(numbers, str):
        return numbers
    return ",".join(map(repr, np.asarray(numbers, float).ravel().tolist()))
