"""One scan from file to labelled cloud and traits: the function that every worker runs."""

import functools
import logging
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from phenojax import io
from phenojax.core.crops import crop_named
from phenojax.core.errors import InputError, ModelError
from phenojax.core.flags import LOW_CONFIDENCE
from phenojax.export.report import write_preview
from phenojax.pipeline.labelling import Labelled, Labeller, with_labels
from phenojax.pipeline.staging import stage
from phenojax.store import (
    Outcome,
    Plant,
    PointLabels,
    Result,
    Row,
    ScanUpdate,
    Task,
    failed_outcome,
)
from phenojax.traits import Measurements, measure_plant

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    task: Task
    labeller: Labeller


def process(job: Job) -> Outcome:
    """A plant that cannot be measured gets a failure. A failure to write is raised."""
    task, update = job.task, ScanUpdate(job.task, job.labeller.read)
    for plant in update.stale_plants():
        made_by = task.made_by
        if plant.correction:  # it keeps the name of the model whose labels were corrected
            made_by = plant.correction.made_by | {k: made_by[k] for k in ("version", "methods")}
        try:
            # Threads would change the order of sums, and with it now and then a result.
            with _thread_pools().limit(limits=1, user_api="blas"):
                label = _corrected if plant.correction else _labelled
                labelled, kept = label(update, plant, job.labeller)
                measured = _measured(labelled, made_by)
        except ModelError:
            raise
        except Exception as error:  # one plant must never cost the others
            _log.debug("It was raised here", exc_info=error)
            update.fail(plant, _message(task, error))
            continue
        staged, labels, table = labelled
        result = _result(plant, labelled, measured, made_by)
        scaled = result.mm_per_unit is not None
        write_preview(task.paths, result.id, staged.points, *labels[:2], table, measured, scaled)
        update.succeed(plant, kept, result, [_placed(organ, labelled) for organ in measured.organs])
    return update.outcome()


def failed(job: Job, error: BaseException) -> Outcome:
    return failed_outcome(job.task, _message(job.task, error))


def failure_message(path: Path, error: BaseException) -> str:
    """It names the file."""
    message = str(error) if isinstance(error, InputError) else f"unexpected {error!r}"
    message, name = io.valid_text(message), io.valid_text(path.name)
    return message if name in message else f"{io.valid_text(str(path))}: {message}"


def _message(task: Task, error: BaseException) -> str:
    """With the path as the user gave it."""
    if not task.listing:
        return failure_message(Path(task.record.plants[0].file), error)
    resolved, given = (io.valid_text(str(p)) for p in (task.listing.resolved, task.listing.path))
    return failure_message(task.listing.resolved, error).replace(resolved, given)


def _labelled(update: ScanUpdate, plant: Plant, labeller: Labeller) -> tuple[Labelled, PointLabels]:
    """The second is for the store: the labels of the cloud's own points in the crop box."""
    cloud = update.cloud(for_labelling=True)
    staged, labels, _ = labelled = labeller.label(update.scan_of(plant), cloud)
    own = slice(len(cloud))
    confidence = None if labels.confidence is None else labels.confidence[own]
    kept = PointLabels(labels.classes[own], labels.instances[own], confidence)
    return labelled, kept.only(staged.in_crop_box[own])


def _corrected(
    update: ScanUpdate, plant: Plant, labeller: Labeller
) -> tuple[Labelled, PointLabels]:
    """A person's labels win. Up and scale are still found from the whole scan."""
    assert plant.correction is not None
    (decided, table), cloud = update.decisions(plant), update.cloud(for_labelling=False)
    scan = update.scan_of(plant)
    scan = replace(scan, period=scan.period or plant.correction.period)
    staged = stage(scan, cloud, labeller.finds_background)
    inside = staged.in_crop_box[: len(cloud)]
    if (inside & ~decided.covered).any():  # a wider crop box holds points that nobody has seen
        labelled, rest = _labelled(update, plant, labeller)
        decided, table = decided.completed_by(rest), labelled.class_table | table
    return with_labels(staged, decided.classes, decided.instances, table), decided.only(inside)


def _measured(labelled: Labelled, made_by: Row) -> Measurements:
    staged, labels, table = labelled
    crop = made_by.get("model", {}).get("crop")
    measured = measure_plant(
        staged.points,
        labels.classes,
        labels.instances,
        table,
        scaled=staged.scan.mm_per_unit is not None,
        methods=made_by["methods"],
        base_offset_mm=staged.scan.base_offset_mm or 0.0,
        crop=crop,
    )
    plant, (lowest, highest) = measured.plant, crop_named(crop).height_mm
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


def _result(plant: Plant, labelled: Labelled, measured: Measurements, made_by: Row) -> Result:
    scan, marks = labelled.staged.scan, [plant.correction.flag] if plant.correction else []
    assert scan.up is not None
    return Result(
        uuid.uuid4().hex,
        plant.settings,
        made_by,
        labelled.class_table,
        scan.up,
        scan.mm_per_unit,
        scan.scale_source,
        [*marks, *labelled.staged.flags, *measured.flags],
        measured.plant,
        measured.internodes_mm,
    )


def _placed(organ: Row, labelled: Labelled) -> Row:
    """In the file's own frame."""
    place = labelled.staged.frame.to_input(np.array([organ[axis] for axis in "xyz"]))
    return organ | dict(zip("xyz", place.tolist(), strict=True))


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
