"""Which earlier plant a new crop box stands for. Only the points in the boxes decide."""

from collections.abc import Callable
from functools import reduce

import msgspec
import numpy as np
from jaxtyping import Bool, UInt8

from phenojax.store.labels import PointLabels
from phenojax.store.open_scan import OpenScan
from phenojax.store.records import Correction, Plant

_SAME_PLACE = 0.5  # of the points of the smaller of two sets

_PointSet = UInt8[np.ndarray, " bytes"]


def follow_crop_boxes(scan: OpenScan) -> None:
    """A new box takes over the row, and the corrections, of the earlier boxes in its place.

    A box elsewhere is another plant, unless its row has an earlier one's `plant` name. Then it
    replaces that row, but gets none of its corrections.
    """
    record, task = scan.record, scan.task
    new = [
        plant
        for plant in record.plants
        if task.is_listed(plant) and not (plant.result or plant.cloud or task.problem(plant))
    ]
    earlier = [plant for plant in record.plants if not task.is_listed(plant)]
    if not new or scan.stored is None or not (earlier or record.corrections):
        return
    boxes = [_point_set(scan.inside(plant.box)) for plant in new]
    places = [_point_set(scan.inside(plant.measured_box)) for plant in earlier]
    pairs = [
        (-_overlap(box, place, max), first, second, here)
        for first, box in enumerate(boxes)
        for second, place in enumerate(places)
        if (here := _overlap(box, place, min) >= _SAME_PLACE)
        or (new[first].name and new[first].name == earlier[second].name)
    ]
    heirs: dict[int, tuple[int, bool]] = {}
    for _, first, second, here in sorted(pairs, key=lambda pair: (not pair[3], pair)):
        if first not in heirs and second not in (each for each, _ in heirs.values()):
            heirs[first] = second, here

    decided = {
        each.labels: _point_set(scan.labels(each.labels).covered) for each in record.corrections
    }
    claimed = [earlier[second].correction for second, here in heirs.values() if here]
    corrections, inherited = record.corrections, []
    for first, plant in enumerate(new):
        second, here = heirs.get(first, (-1, False))
        own = earlier[second].correction if here else None
        near = [
            each
            for each in corrections
            if not (here and each in claimed)
            and _overlap(boxes[first], decided[each.labels], min) >= _SAME_PLACE
        ]
        if first in heirs:
            _succeed(plant, earlier[second])
        if sources := [own, *near] if own else near:
            plant.correction = _merged(scan, sources)
            inherited += sources

    replaced = [earlier[second] for second in sorted({pair[2] for pair in pairs})]
    orphaned = [plant.correction for plant in replaced if plant.correction]
    record.spare = [each for each in (*record.spare, *orphaned) if each not in inherited]
    record.plants = [plant for plant in record.plants if all(plant is not old for old in replaced)]
    if replaced:
        rows = f"{len(replaced)} earlier row{'s' * (len(replaced) > 1)}"
        scan.warnings.append(f"{new[0].file}: a changed crop box replaces {rows} of this scan")


def give_out_spare(scan: OpenScan) -> None:
    """A correction that had no plant goes to the first whose crop box holds its points."""
    record = scan.record
    for spare in list(record.spare):
        decided = _point_set(scan.labels(spare.labels).covered)
        for plant in record.plants:
            if _overlap(_point_set(scan.inside(plant.box)), decided, min) >= _SAME_PLACE:
                sources = [plant.correction, spare] if plant.correction else [spare]
                plant.correction = _merged(scan, sources)
                record.spare.remove(spare)
                break


def _succeed(plant: Plant, earlier: Plant) -> None:
    """The earlier result stands until the plant has its own."""
    plant.result, plant.labels, plant.cloud = earlier.result, earlier.labels, earlier.cloud
    plant.notes = earlier.notes


def _merged(scan: OpenScan, corrections: list[Correction]) -> Correction:
    first, *others = corrections
    if not others:
        return first
    labels = reduce(PointLabels.completed_by, (scan.labels(each.labels) for each in corrections))
    return msgspec.structs.replace(
        first,
        labels=scan.arrays.save_labels(labels),
        class_table={k: v for each in corrections[::-1] for k, v in each.class_table.items()},
        edited=any(each.edited for each in corrections),
    )


def _point_set(mask: Bool[np.ndarray, " points"]) -> _PointSet:
    return np.packbits(mask)


def _overlap(first: _PointSet, second: _PointSet, of: Callable[[list[int]], int]) -> float:
    """The points that two sets share, as a share of the smaller set or of the larger."""
    shared, *sizes = (int(np.bitwise_count(each).sum()) for each in (first & second, first, second))
    return shared / max(of(sizes), 1)
