"""One scan from file to labelled cloud and traits: the function that every worker runs."""

import functools
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from phenojax import io
from phenojax.batch.staging import Staged
from phenojax.errors import InputError, ModelError
from phenojax.io.labels import Labels
from phenojax.io.stamps import stamp_of
from phenojax.results.flags import LOW_CONFIDENCE
from phenojax.results.records import Record, Row
from phenojax.results.report import write_preview
from phenojax.traits import Measurements, measure_plant

_log = logging.getLogger(__name__)
# From a seedling just out of the ground to well above the tallest plants.
_HEIGHTS_MM = {"soybean": (20, 2000), "cotton": (20, 2500)}
_ANY_HEIGHT_MM = (10, 5000)


class Labelled(NamedTuple):
    cloud: io.Cloud  # as it is to be written
    staged: Staged
    labels: Labels  # of the staged points
    class_table: io.ClassTable


class Labeller(Protocol):
    """`analyze` and `measure` differ only in where their labels come from."""

    def __call__(self, scan: io.Scan) -> Labelled: ...


@dataclass(frozen=True)
class Job:
    name: str
    pending: Record  # its scan, and what is known before any work
    label: Labeller
    methods: Mapping[str, str]
    folder: Path
    draft: Path | None  # where its cloud goes; None for one that the user has corrected


class Outcome(NamedTuple):
    record: Record
    organs: list[Row]


def process(job: Job) -> Outcome:
    """A scan that cannot be measured gives a failed record. A failure to write is raised."""
    scan = job.pending.scan
    source = stamp_of(scan.path)
    try:
        # Threads would change the order of sums, and with it now and then a result.
        with _thread_pools().limit(limits=1, user_api="blas"):
            labelled = job.label(scan)
            measured = _measured(labelled, job)
    except ModelError:
        raise
    except Exception as error:  # one scan must never cost the others
        _log.debug("It was raised here", exc_info=error)
        return failed(job, error)
    cloud, staged, labels, table = labelled
    scaled = staged.scan.mm_per_unit is not None
    write_preview(job.folder, job.name, staged.points, *labels[:2], table, measured, scaled)
    record = replace(job.pending, cloud=source)
    if job.draft:
        io.write_ply(job.draft, cloud)
        record = replace(record, class_table=table, source=source, cloud=stamp_of(job.draft))
    organs = []
    for organ in measured.organs:
        place = staged.frame.to_input(np.array([organ[axis] for axis in "xyz"])).tolist()
        organs.append(organ | dict(zip("xyz", place, strict=True)))
    record = replace(
        record,
        scan=staged.scan,
        added_classes={id_: n for id_, n in table.items() if id_ not in record.class_table},
        flags=[*record.flags, *staged.flags, *measured.flags],
        traits=record.traits | measured.plant,
        internodes_mm=measured.internodes_mm,
    )
    return Outcome(record, organs)


def failed(job: Job, error: BaseException) -> Outcome:
    failure = failure_message(job.pending.scan, error)
    return Outcome(replace(job.pending, failure=failure, traits={}, flags=[], internodes_mm=[]), [])


def failure_message(scan: io.Scan, error: BaseException) -> str:
    """It names the file."""
    message = str(error) if isinstance(error, InputError) else f"unexpected {error!r}"
    return message if scan.path.name in message else f"{scan.path}: {message}"


def _measured(labelled: Labelled, job: Job) -> Measurements:
    _, staged, labels, table = labelled
    crop = job.pending.made_by.get("model", {}).get("crop")
    measured = measure_plant(
        staged.points,
        labels.classes,
        labels.instances,
        table,
        scaled=staged.scan.mm_per_unit is not None,
        methods=job.methods,
        base_offset_mm=staged.scan.base_offset_mm or 0.0,
        crop=crop,
    )
    plant, (lowest, highest) = measured.plant, _HEIGHTS_MM.get(crop, _ANY_HEIGHT_MM)
    if labels.period:
        plant["growth_period"] = labels.period
    if labels.confidence is not None:
        plant["confidence"] = float(labels.confidence.mean(where=~staged.background, dtype=float))
    for organ in measured.organs if labels.scores is not None else ():
        if organ["organ"] != "branch":
            organ["confidence"] = float(labels.scores[organ["instance"]])  # type: ignore[index]
    raised = {
        "likely_wrong_unit": not lowest <= plant.get("plant_height_mm", lowest) <= highest,
        "low_confidence": plant.get("confidence", 1) < LOW_CONFIDENCE,
        "unfamiliar_scan": (labels.strangeness or 0) > 1,
    }
    measured.flags.extend(flag for flag, is_raised in raised.items() if is_raised)
    return measured


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
