"""One scan from file to labelled cloud and traits, and the loop over a run's scans."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from phenojax import io
from phenojax.batch.staging import Staged
from phenojax.errors import InputError
from phenojax.io.labels import Labels
from phenojax.results.folder import ResultsFolder
from phenojax.results.tables import Results, ScanResult
from phenojax.traits import measure_plant

_log = logging.getLogger(__name__)
# From a seedling just out of the ground to well above the tallest plants.
_HEIGHTS_MM = {"soybean": (20, 2000), "cotton": (20, 2500)}
_ANY_HEIGHT_MM = (10, 5000)


@dataclass(frozen=True)
class Pipeline:
    """`analyze` and `measure` differ only in where `label` gets its labels."""

    label: Callable[[io.Scan], tuple[io.Cloud, Staged, Labels]]
    class_table: io.ClassTable
    methods: Mapping[str, str]
    crop: str | None = None

    def run(self, scans: Sequence[io.Scan], out: str | Path, settings: dict[str, Any]) -> Results:
        folder = ResultsFolder(out, scans, self.class_table, settings | {"methods": self.methods})
        results = []
        for scan, path in zip(tqdm(scans, unit="scan", disable=None), folder.clouds, strict=True):
            try:
                cloud, result = self._process(scan)
            except Exception as error:  # one scan must never cost the others
                results.append(ScanResult(scan, message=report_failure(scan, error)))
                continue
            folder.write_cloud(path, cloud)
            results.append(replace(result, cloud=path))
        return folder.write_tables(results)

    def _process(self, scan: io.Scan) -> tuple[io.Cloud, ScanResult]:
        cloud, staged, (classes, instances, _, period) = self.label(scan)
        scan, frame, points = staged.scan, staged.frame, staged.points
        measured = measure_plant(
            points,
            classes,
            instances,
            self.class_table,
            scaled=scan.mm_per_unit is not None,
            methods=self.methods,
            base_offset_mm=scan.base_offset_mm or 0.0,
            crop=self.crop,
        )
        organs = []
        for organ in measured.organs:
            place = frame.to_input(np.array([organ[axis] for axis in "xyz"])).tolist()
            organs.append(organ | dict(zip("xyz", place, strict=True)))
        traits = measured.plant | ({"growth_period": period} if period else {})
        flags = [*staged.flags, *measured.flags, *(["duplicate_scan"] if scan.duplicate_of else [])]
        lowest, highest = _HEIGHTS_MM.get(self.crop or "", _ANY_HEIGHT_MM)
        if not lowest <= traits.get("plant_height_mm", lowest) <= highest:
            flags.append("likely_wrong_unit")
        labelled = replace(cloud, classes=classes[: len(cloud)], instances=instances[: len(cloud)])
        return labelled, ScanResult(scan, flags=flags, traits=traits, organs=organs)


def report_failure(scan: io.Scan, error: Exception) -> str:
    """Logs, and returns, a message that names the file."""
    message = str(error) if isinstance(error, InputError) else f"unexpected {error!r}"
    if scan.path.name not in message:
        message = f"{scan.path}: {message}"
    _log.error("%s", message)
    _log.debug("It was raised here", exc_info=error)
    return message
