"""One scan from file to labelled cloud and traits, and the loop over a run's scans."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from phenojax import io
from phenojax.errors import InputError
from phenojax.geometry.frame import Frame
from phenojax.io.labels import Labels
from phenojax.results.folder import ResultsFolder
from phenojax.results.tables import Results, ScanResult
from phenojax.traits import measure_plant

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pipeline:
    """`analyze` and `measure` differ only in where `label` gets its labels."""

    read: Callable[[io.Scan], io.Cloud]
    label: Callable[[io.Scan, io.Cloud, Float[np.ndarray, "points 3"]], Labels]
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
        cloud = self.read(scan)
        frame = frame_of(scan, cloud)
        points = frame.to_upright(cloud.points)
        classes, instances, _, period = self.label(scan, cloud, points)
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
        flags = [*measured.flags, *(["duplicate_scan"] if scan.duplicate_of else [])]
        labelled = replace(cloud, classes=classes, instances=instances)
        return labelled, ScanResult(scan, flags=flags, traits=traits, organs=organs)


def frame_of(scan: io.Scan, cloud: io.Cloud) -> Frame:
    if not len(cloud):
        raise InputError("it has no finite points")
    return Frame.around(cloud.points, np.array(scan.up), scan.mm_per_unit or 1.0)


def report_failure(scan: io.Scan, error: Exception) -> str:
    """Logs, and returns, a message that names the file."""
    message = str(error) if isinstance(error, InputError) else f"unexpected {error!r}"
    if scan.path.name not in message:
        message = f"{scan.path}: {message}"
    _log.error("%s", message)
    _log.debug("It was raised here", exc_info=error)
    return message
