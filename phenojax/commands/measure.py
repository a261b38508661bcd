"""Labelled clouds to traits, with no network."""

from pathlib import Path
from typing import Any

from phenojax.commands.options import InputPaths
from phenojax.commands.run import Run, print_outcome
from phenojax.export.tables import Results
from phenojax.io.formats.layouts import renumbered
from phenojax.io.labelled import common_class_table
from phenojax.pipeline.labelling import FileLabels


def measure(inputs: InputPaths, out: str | Path, **options: Any) -> Results:
    """Measure clouds by the labels in them, and write the results folder `out`.

    A class without instance labels is grouped from its geometry. The options are `analyze`'s.
    """
    run = Run.of(inputs, out, ("split", "period"), **options)
    given = common_class_table(run.scans)
    return run.start(FileLabels(), renumbered(given), {"command": "measure"})


def main(**arguments: Any) -> int:
    return print_outcome(measure(**arguments))
