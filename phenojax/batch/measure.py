"""Labelled clouds to traits, with no network."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from phenojax import io
from phenojax.batch.options import FrameOptions, Inputs
from phenojax.batch.pipeline import Pipeline
from phenojax.grouping.geometric import group_organs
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

    def read(scan: io.Scan) -> io.Cloud:
        cloud = read_labelled(scan)
        classes = np.full(len(cloud), io.UNLABELLED, np.int32)
        for own, standard in standard_ids(given).items():
            classes[cloud.classes == own] = standard
        return replace(cloud, classes=classes)

    def label(scan: io.Scan, cloud: io.Cloud, points: Float[np.ndarray, "points 3"]) -> Labels:
        assert cloud.classes is not None
        instances = group_organs(points, cloud.classes, cloud.instances, table)
        return Labels(cloud.classes, instances, period=scan.period)

    pipeline = Pipeline(read, label, table, chosen)
    return pipeline.run(scans, out, {"command": "measure"} | asdict(options))
