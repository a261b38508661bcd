"""Labelled clouds to traits, with no network."""

from pathlib import Path
from typing import Any

from phenojax.batch.labelling import FileLabels
from phenojax.batch.options import Inputs
from phenojax.batch.run import Run
from phenojax.io.labelled import common_class_table
from phenojax.io.layouts import renumbered
from phenojax.results.tables import Results


def measure(inputs: Inputs, out: str | Path, **options: Any) -> Results:
    """Measure clouds by the labels in them, and write the results folder `out`.

    A class without instance labels is grouped from its geometry. The options are `analyze`'s.
    """
    run = Run.of(inputs, out, ("split", "period"), **options)
    given = common_class_table(run.scans)
    return run.start(FileLabels(), renumbered(given), {"command": "measure"})
