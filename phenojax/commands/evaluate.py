"""Scoring a model on labelled scans."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from phenojax.commands.options import FrameOptions, InputPaths
from phenojax.core.errors import InputError
from phenojax.core.labels import Labels
from phenojax.datasets.splits import SPLITS, split_by_plant
from phenojax.inference import Model, load_model
from phenojax.io import Scan
from phenojax.io.labelled import common_class_table, read_labelled
from phenojax.io.sheets.cells import is_blank
from phenojax.metrics.labels import LabelScores, format_scores
from phenojax.pipeline.labelling import label_with_model, model_classes
from phenojax.pipeline.one_scan import failure_message
from phenojax.scene import prepare

_log = logging.getLogger(__name__)


def evaluate(
    inputs: InputPaths,
    model: Model | str | Path,
    *,
    split: str | None = None,
    grouping: str | None = None,
    **frame: Any,
) -> dict[str, Any]:
    """Scores over all points, as `LabelScores.summary` gives them, and the scans that `failed`.

    `split` is `train`, `val`, `test` or `all`. By default it is `test` if the sheet has splits,
    and otherwise `all`. A split that the sheet lacks is made as training makes it.
    """
    unused = ["date", "base_offset_mm"] + (["split"] if split == "all" else [])
    scans = FrameOptions.of(**frame).scans(inputs, unused)
    split = split or ("test" if any(scan.split for scan in scans) else "all")
    if split not in (*SPLITS, "all"):
        raise InputError(f"--split: no '{split}'; choose from {', '.join(SPLITS)}, all")
    if split != "all":
        if not any(scan.split for scan in scans):
            _log.warning("The scans have no splits, so %s is made as training makes it", split)
        # A row whose split cannot be read may belong here, so it is listed as failed.
        unplaced = [scan for scan in scans if _has_bad_split(scan)]
        placed = [scan for scan in scans if not _has_bad_split(scan)]
        scans = split_by_plant(placed)[split] + unplaced
    if not scans:
        raise InputError(f"no scan is in the {split} split; --split=all scores every one")
    loaded = model if isinstance(model, Model) else load_model(model)
    loaded.card.sampling.check_installed()
    table = model_classes(loaded.card) if loaded.card.heads.labels_points else {}
    scores = LabelScores(common_class_table([scan for scan in scans if not scan.missing]), table)
    failed = []
    for scan in tqdm(scans, unit="scan", disable=None):
        try:
            cloud = read_labelled(scan)
            found = label_with_model(loaded, grouping, prepare(replace(scan, period=None), cloud))
        except InputError as error:
            failed.append({"file": scan.file, "message": failure_message(scan.path, error)})
            _log.error("%s", failed[-1]["message"])
            continue
        assert cloud.classes is not None
        instances = 0 * cloud.classes if cloud.instances is None else cloud.instances
        predicted = found._replace(
            classes=found.classes[: len(cloud)], instances=found.instances[: len(cloud)]
        )
        scores.add(Labels(cloud.classes, instances, period=scan.period), predicted)
    return {"split": split} | scores.summary() | {"failed": failed}


def main(as_json: bool = False, **arguments: Any) -> int:
    scores = evaluate(**arguments)
    print(json.dumps(scores, indent=2) if as_json else format_scores(scores))
    return int(bool(scores["failed"]))


def _has_bad_split(scan: Scan) -> bool:
    return not scan.split and not is_blank(scan.cells.get("split", ""))
