"""An export folder: `card.json` and an Orbax checkpoint of the weights.

A model that takes its growth period from a classifier holds that one's export in `period/`.
"""

import shutil
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp

from phenojax.errors import InputError
from phenojax.model.card import Card
from phenojax.model.predict import Model

CARD = "card.json"
WEIGHTS = "weights"
PERIOD_MODEL = "period"


def save_model(model: Model, folder: str | Path) -> None:
    """Writes beside the folder and then swaps, so an export is never half written."""
    folder = Path(folder).resolve()
    if folder.exists() and any(folder.iterdir()) and not (folder / CARD).exists():
        raise InputError(f"{folder}: holds files that are not an export; they would be replaced")
    draft = folder.with_name(f".{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    # Host arrays carry no device layout, so the export opens on any machine.
    ocp.PyTreeCheckpointer().save(draft / WEIGHTS, jax.tree.map(np.asarray, model.weights))
    if model.period_model:
        save_model(model.period_model, draft / PERIOD_MODEL)
    (draft / CARD).write_text(model.card.to_json(), encoding="utf-8")
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)


def load_model(folder: str | Path) -> Model:
    """Open the export folder that training wrote."""
    path = Path(folder)
    if not (path / CARD).is_file():
        cause = f"it has no {CARD}" if path.is_dir() else "there is no such folder"
        hint = f"; did you mean {path / 'export'}?" if (path / "export" / CARD).is_file() else ""
        raise InputError(f"{folder}: not a model export: {cause}{hint}")
    try:
        card = Card.from_json((path / CARD).read_text(encoding="utf-8"))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path / CARD}: not a usable model card: {error}") from error
    try:
        weights = ocp.PyTreeCheckpointer().restore((path / WEIGHTS).resolve())
    except Exception as error:  # Orbax and TensorStore raise many kinds, bare Exception included
        raise InputError(f"{path / WEIGHTS}: the weights are missing or damaged") from error
    period_model = load_model(path / PERIOD_MODEL) if (path / PERIOD_MODEL).exists() else None
    return Model(card, weights, period_model)
