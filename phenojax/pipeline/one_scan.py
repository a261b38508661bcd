"""One scan, from its file to its traits. `_file_to_traits` has the four steps, in order.

Every worker runs `process`, which takes each plant of a scan through those steps, and hands the
results to the store.
"""

import functools
import logging
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jaxtyping import Int
from threadpoolctl import ThreadpoolController

from phenojax import io
from phenojax.core.crops import crop_named
from phenojax.core.errors import InputError, ModelError
from phenojax.core.flags import LOW_CONFIDENCE
from phenojax.export.report import write_preview
from phenojax.pipeline.labelling import Labelled, Labeller, with_labels
from phenojax.scene import PreparedScan, prepare
from phenojax.store import (
    MEASURED_BY,
    Outcome,
    Plant,
    PointLabels,
    Result,
    Row,
    ScanUpdate,
    Task,
    failed_outcome,
    write_graph,
)
from phenojax.traits import Measurements, measure_plant
from phenojax.traits.resolution import resolved_instances

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    task: Task
    labeller: Labeller


def _file_to_traits(
    update: ScanUpdate, plant: Plant, labeller: Labeller, made_by: Row
) -> tuple[Labelled, PointLabels, Measurements]:
    """The labels of the prepared points, those that the store keeps, and the traits."""
    # 1. Read the file (`io`), or the points that the store kept of it.
    cloud = update.cloud(for_labelling=not plant.correction)
    scan = update.scan_of(plant)

    # 2. Find up, the scale and the background, and stand the plant upright (`scene`).
    prepared = prepare(scan, cloud, labeller.finds_background)

    # 3. Give each point a class and an organ (`inference`, `grouping`). `analyze` asks a network,
    #    and `measure` takes the file's labels. A person's corrections win over both.
    if plant.correction:
        labelled, decided = _corrected(update, plant, labeller, prepared, cloud)
    else:
        labelled, decided = _new_labels(labeller, prepared, cloud), None

    # 4. Find the plant's graph (`structure`). Measure it, the organs and the whole (`traits`).
    crop = made_by.get("model", {}).get("crop")
    measured = measure_plant(
        prepared.points,
        labelled.labels.classes,
        labelled.labels.instances,
        labelled.class_table,
        scaled=prepared.scan.mm_per_unit is not None,
        methods=made_by["methods"],
        base_offset_mm=scan.base_offset_mm or 0.0,
        crop=crop,
    )
    if not plant.correction and measured.structure:
        labelled = labeller.with_main_stem(labelled, measured.structure.on_main_stem)
    _annotate(measured, labelled, crop)
    return labelled, decided or _labels_to_keep(labelled, cloud), measured


def process(job: Job) -> Outcome:
    """A plant that cannot be measured gets a failure. A failure to write is raised."""
    task, update = job.task, ScanUpdate(job.task, job.labeller.read)
    for plant in update.stale_plants():
        made_by = task.made_by
        if plant.correction:  # it keeps the name of the model whose labels were corrected
            made_by = plant.correction.made_by | {k: made_by[k] for k in MEASURED_BY}
        try:
            # Threads would change the order of sums, and with it now and then a result.
            with _thread_pools().limit(limits=1, user_api="blas"):
                labelled, kept, measured = _file_to_traits(update, plant, job.labeller, made_by)
        except ModelError:
            raise
        except Exception as error:  # one plant must never cost the others
            _log.debug("It was raised here", exc_info=error)
            update.fail(plant, _message(task, error))
            continue
        prepared, labels, table = labelled
        result = _result(plant, labelled, measured, made_by)
        scaled = result.mm_per_unit is not None
        write_preview(task.paths, result.id, prepared.points, *labels[:2], table, measured, scaled)
        if measured.structure:
            frame = prepared.frame
            graph = measured.structure.graph.moved(frame.rotation / frame.scale, frame.origin)
            write_graph(task.paths.graph(result.id), graph)
        update.succeed(plant, kept, result, [_placed(organ, labelled) for organ in measured.organs])
    return update.outcome()


def _corrected(
    update: ScanUpdate, plant: Plant, labeller: Labeller, prepared: PreparedScan, cloud: io.Cloud
) -> tuple[Labelled, PointLabels]:
    assert plant.correction is not None
    decided, table = update.decisions(plant)
    inside = prepared.in_crop_box[: len(cloud)]
    if (inside & ~decided.covered).any():  # a wider crop box holds points that nobody has seen
        file = update.cloud(for_labelling=True)
        whole = prepare(update.scan_of(plant), file, labeller.finds_background)
        rest = _new_labels(labeller, whole, file)
        decided, table = decided.completed_by(_labels_to_keep(rest, file)), rest.class_table | table
    scan = replace(prepared.scan, period=prepared.scan.period or plant.correction.period)
    labelled = with_labels(replace(prepared, scan=scan), decided.classes, decided.instances, table)
    return _resolved(labelled, decided.instances), decided.only(inside)


def _new_labels(labeller: Labeller, prepared: PreparedScan, cloud: io.Cloud) -> Labelled:
    labelled = labeller.label(prepared, cloud)
    return _resolved(labelled, cloud.instances if labelled.labels.scores is None else None)


def _resolved(labelled: Labelled, given: Int[np.ndarray, " points"] | None) -> Labelled:
    """Without the organs that the scan cannot show, but for those that a person has `given`."""
    prepared, labels, table = labelled
    instances = resolved_instances(
        prepared.points,
        labels.classes,
        labels.instances,
        table,
        scaled=prepared.scan.mm_per_unit is not None,
        given=() if given is None else np.unique(labels.classes[: len(given)][given > 0]).tolist(),
        scores=labels.scores,
    )
    return labelled._replace(labels=labels._replace(instances=instances))


def _labels_to_keep(labelled: Labelled, cloud: io.Cloud) -> PointLabels:
    """Those of the cloud's own points in the crop box."""
    (prepared, labels, _), own = labelled, slice(len(cloud))
    confidence = None if labels.confidence is None else labels.confidence[own]
    kept = PointLabels(labels.classes[own], labels.instances[own], confidence)
    return kept.only(prepared.in_crop_box[own])


def _annotate(measured: Measurements, labelled: Labelled, crop: str | None) -> None:
    """Adds the growth period and the network's confidence, and flags what looks wrong."""
    prepared, labels, _ = labelled
    plant, (lowest, highest) = measured.plant, crop_named(crop).height_mm
    if labels.period:
        plant["growth_period"] = labels.period
    if labels.confidence is not None:
        plant["confidence"] = float(labels.confidence.mean(where=~prepared.background, dtype=float))
    for organ in measured.organs if labels.scores is not None else ():
        if organ["organ"] != "branch":
            organ["confidence"] = float(labels.scores[organ["instance"]])  # type: ignore[index]
    raised = {
        "likely_wrong_unit": not lowest <= plant.get("plant_height_mm", lowest) <= highest,
        "low_confidence": plant.get("confidence", 1) < LOW_CONFIDENCE,
        "unfamiliar_scan": (labels.ood_score or 0) > 1,
    }
    measured.flags.extend(flag for flag, is_raised in raised.items() if is_raised)


def _result(plant: Plant, labelled: Labelled, measured: Measurements, made_by: Row) -> Result:
    scan, marks = labelled.prepared.scan, [plant.correction.flag] if plant.correction else []
    assert scan.up is not None
    return Result(
        uuid.uuid4().hex,
        plant.settings,
        made_by,
        labelled.class_table,
        scan.up,
        scan.mm_per_unit,
        scan.scale_source,
        [*marks, *labelled.prepared.flags, *measured.flags],
        measured.plant,
        measured.internodes_mm,
        has_graph=measured.structure is not None,
    )


def _placed(organ: Row, labelled: Labelled) -> Row:
    """In the file's own frame."""
    place = labelled.prepared.frame.to_input(np.array([organ[axis] for axis in "xyz"]))
    return organ | dict(zip("xyz", place.tolist(), strict=True))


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


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
