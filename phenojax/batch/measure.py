"""Labelled clouds to traits, with no network."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from phenojax import io
from phenojax.batch.options import FrameOptions, Inputs
from phenojax.batch.pipeline import Pipeline
from phenojax.batch.staging import Staged, stage
from phenojax.grouping.geometric import group_organs
from phenojax.io.classes import BACKGROUND, STANDARD_CLASSES
from phenojax.io.labelled import common_class_table, read_labelled
from phenojax.io.labels import Labels
from phenojax.io.layouts import renumbered, standard_ids
from phenojax.results.tables import Results
from phenojax.traits import parse_methods


def measure(
    inputs: Inputs, out: str | Path, *, methods: Sequence[str] = (), **frame: Any
) -> Results:
    """Measure clouds by the labels in them, and write the results folder `out`.

    A class without instance labels is grouped from its geometry. The arguments are `analyze`'s.
    """
    options, chosen = FrameOptions(**frame), parse_methods(methods)
    scans = options.scans(inputs)
    given = common_class_table(scans)
    table = renumbered(given)
    if any(scan.crop_box for scan in scans):
        table |= {BACKGROUND: STANDARD_CLASSES[BACKGROUND]}

    def label(scan: io.Scan) -> tuple[io.Cloud, Staged, Labels]:
        cloud = read_labelled(scan)
        staged = stage(scan, cloud, find_background=False)
        classes = np.full(len(cloud), io.UNLABELLED, np.int32)
        for own, standard in standard_ids(given).items():
            classes[cloud.classes == own] = standard
        classes = np.where(staged.background, BACKGROUND, classes[staged.vertex])
        kept = (
            None if cloud.instances is None else cloud.instances[staged.vertex] * ~staged.background
        )
        instances = group_organs(staged.points, classes, kept, table)
        return cloud, staged, Labels(classes, instances, period=scan.period)

    pipeline = Pipeline(label, table, chosen)
    return pipeline.run(scans, out, {"command": "measure"} | asdict(options))
