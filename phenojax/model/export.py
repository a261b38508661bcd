"""An export folder: `card.json` and an Orbax checkpoint of the weights.

A model that takes its growth period from a classifier holds that one's export in `period/`, and
one that redraws pods from close-ups holds that network's in `pods/`.
"""

import shutil
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp

from phenojax.errors import InputError, ModelError
from phenojax.model.bundled import CARD, export_folder
from phenojax.model.card import read_card
from phenojax.model.predict import Model

WEIGHTS = "weights"
PERIOD_MODEL, POD_MODEL = "period", "pods"
_KNOWN = "known_plants"  # stored beside the network's collections


def save_model(model: Model, folder: str | Path) -> None:
    """Writes beside the folder and then swaps, so an export is never half written."""
    folder = Path(folder).resolve()
    if folder.exists() and any(folder.iterdir()) and not (folder / CARD).exists():
        raise InputError(f"{folder}: holds files that are not an export; they would be replaced")
    draft = folder.with_name(f".{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    # Host arrays carry no device layout, so the export opens on any machine.
    arrays = model.weights | ({} if model.known is None else {_KNOWN: model.known})
    _checkpointer().save(draft / WEIGHTS, jax.tree.map(np.asarray, arrays))
    for marker in draft.rglob("commit_success.txt"):
        marker.write_bytes(b"")  # Orbax notes the folder's full path, and exports get passed on
    for name, helper in ((PERIOD_MODEL, model.period_model), (POD_MODEL, model.pod_model)):
        if helper:
            save_model(helper, draft / name)
    (draft / CARD).write_text(model.card.to_json(model.weights_digest()), encoding="utf-8")
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)


def load_model(folder: str | Path) -> Model:
    """Open a bundled model by its name, or the export folder that training wrote."""
    path, (card, digest) = export_folder(folder), read_card(folder)
    try:
        weights = _checkpointer().restore((path / WEIGHTS).resolve())
    except Exception as error:  # Orbax and TensorStore raise many kinds, bare Exception included
        raise ModelError(f"{path / WEIGHTS}: the weights are missing or damaged") from error
    period_model, pod_model = (
        load_model(path / name) if (path / name).exists() else None
        for name in (PERIOD_MODEL, POD_MODEL)
    )
    known = weights.pop(_KNOWN, None)
    model = Model(card, weights, period_model, known, pod_model)
    if model.digest() != digest:
        raise ModelError(f"{path}: its weights are not those that its {CARD} was written for")
    return model


def this_host_alone() -> ocp.options.MultiprocessingOptions:
    """Every host has whole arrays, so none need wait for another to read or write."""
    host = jax.process_index()
    return ocp.options.MultiprocessingOptions(host, {host}, f"host_{host}")


def _checkpointer() -> ocp.Checkpointer:
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=this_host_alone())
    return ocp.Checkpointer(handler, multiprocessing_options=this_host_alone())
