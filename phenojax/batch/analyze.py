"""Scans to organs and traits, with a model."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from phenojax import io
from phenojax.batch.labelling import label_with_model, predicted_classes
from phenojax.batch.options import FrameOptions, Inputs
from phenojax.batch.pipeline import Pipeline
from phenojax.batch.staging import Staged
from phenojax.io.classes import class_label
from phenojax.io.labels import Labels
from phenojax.model import Model, load_model
from phenojax.results.tables import Results
from phenojax.traits import parse_methods

_log = logging.getLogger(__name__)


def analyze(
    inputs: Inputs,
    model: Model | str | Path,
    out: str | Path,
    *,
    grouping: str | None = None,
    methods: Sequence[str] = (),
    **frame: Any,
) -> Results:
    """Label, group and measure every scan, and write the results folder `out`.

    Args:
        inputs: Files, folders or a sample sheet. Labels in them are ignored.
        model: A loaded model, or an export folder.
        out: The results folder.
        grouping: How points become organs, if not as the model's card says.
        methods: Entries such as `"plant_height:z_range"`, for traits with several methods.
        **frame: The fields of `FrameOptions`, such as `unit="mm"` and `up="y"`.
    """
    options, chosen = FrameOptions(**frame), parse_methods(methods)
    scans = options.scans(inputs)
    loaded = model if isinstance(model, Model) else load_model(model)
    card = loaded.card
    if unchecked := [class_label(each.names) for each in card.classes if each.simulated_only]:
        _log.warning(
            "This model learned these from simulated plants only: %s", ", ".join(unchecked)
        )

    def label(scan: io.Scan) -> tuple[io.Cloud, Staged, Labels]:
        cloud = io.read_scan(scan).finite()
        return cloud, *label_with_model(loaded, grouping, scan, cloud)

    pipeline = Pipeline(label, predicted_classes(loaded), chosen, card.crop)
    about = {"hash": loaded.digest(), "crop": card.crop, "training_data": card.training_data}
    return pipeline.run(
        scans, out, {"command": "analyze", "model": about, "grouping": grouping} | asdict(options)
    )
