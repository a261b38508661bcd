"""Scans to organs and traits, with a model."""

from __future__ import annotations

import logging
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from phenojax import io
from phenojax.commands.options import InputPaths
from phenojax.commands.run import Run, print_outcome
from phenojax.core.classes import class_label
from phenojax.core.crops import crop_named
from phenojax.core.errors import InputError
from phenojax.export.tables import Results
from phenojax.grouping.choices import check_grouping
from phenojax.inference.card import BUNDLED, read_card
from phenojax.pipeline.labelling import ModelLabels, predicted_classes, remember

if TYPE_CHECKING:
    from phenojax.inference import Model

_log = logging.getLogger(__name__)


def analyze(
    inputs: InputPaths,
    model: Model | str | Path,
    out: str | Path,
    *,
    grouping: str | None = None,
    **options: Any,
) -> Results:
    """Label, group and measure every scan, and write or add to the results folder `out`.

    Args:
        inputs: Files, folders or a sample sheet. Labels in them are ignored.
        model: A bundled model's name, an export folder, or a loaded model.
        out: The results folder. Scans that are finished in it are skipped.
        grouping: How points become organs, if not as the model's card says.
        **options: The command's, such as `unit="mm"`, `up="y"`, `group_by=["line"]`, `workers=1`,
            `scheduler="tcp://host:8786"` and `methods=["plant_height:z_range"]`.
    """
    if not isinstance(model, str | Path):
        from phenojax.inference import Model, save_model

        if not isinstance(model, Model):
            raise InputError(f"--model: {model!r} is not a model, nor the name or folder of one")
        remember(model)
        Path(out).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".model", dir=Path(out).parent) as export:
            save_model(model, export)  # beside the results, where every worker can read it
            return analyze(inputs, Path(export), out, grouping=grouping, **options)

    card, digest = read_card(model)
    has_periods = crop_named(card.crop).has_growth_periods or card.heads.period
    unused = ["split", *io.LABEL_COLUMNS, *([] if has_periods else ["period"])]
    run = Run.of(inputs, out, unused, **options)
    check_grouping(grouping or card.grouping_method)
    card.sampling.check_installed()
    unchecked = [class_label(each.names) for each in card.classes if each.simulated_only]
    if unchecked := [name for name in unchecked if name != "background"]:
        _log.warning(
            "This model was only ever checked on simulated plants for: %s", ", ".join(unchecked)
        )
    about: dict[str, Any] = {"hash": digest, "crop": card.crop, "simulated_only": unchecked}
    about["training_data"] = card.training_data
    label = ModelLabels(model if model in BUNDLED else Path(model).resolve(), digest, grouping)
    made_by = {"command": "analyze", "model": about, "grouping": grouping}
    return run.start(label, predicted_classes(card), made_by)


def main(**arguments: Any) -> int:
    return print_outcome(analyze(**arguments))
