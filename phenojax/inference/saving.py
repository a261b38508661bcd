"""An export folder: `card.json`, and an Orbax checkpoint of the weights.

A model that takes its growth period from a classifier holds that one's export in `period/`, and
one that redraws pods from close-ups holds that network's in `pods/`.
"""

import json
import shutil
from pathlib import Path

from flax.traverse_util import unflatten_dict

from phenojax.core.errors import InputError, ModelError
from phenojax.inference.card import CARD, NESTED, StoredCard, export_folder, read_stored_card
from phenojax.inference.layer_names import with_named_layers
from phenojax.inference.predict import REFERENCES, Model
from phenojax.inference.storage import (
    Arrays,
    DamagedError,
    arrays_digest,
    read_arrays,
    unnamed_digest,
    write_arrays,
)
from phenojax.inference.swap import replacing, whole_version

WEIGHTS = "weights"
_FIRST_NAMED = 3  # the first format with named layers


def save_model(model: Model, folder: str | Path) -> None:
    """Writes beside the folder, loads that back, and only then swaps it in."""
    folder = Path(folder)
    try:
        earlier = whole_version(folder)
        held = list(earlier.iterdir()) if earlier.exists() else []
        if held and not (earlier / CARD).exists():
            raise InputError(
                f"{folder}: holds files that are not an export; they would be replaced"
            )
        with replacing(folder) as draft:
            _write(model, draft)
            _check_written(model, draft, folder)
            for path in held:
                if path.name not in (CARD, WEIGHTS, *NESTED.values()):  # the user's own
                    _copy(path, draft / path.name)
    except OSError as error:
        raise InputError(f"{folder}: cannot write the export: {error}") from error


def load_model(folder: str | Path) -> Model:
    """Open a bundled model by its name, or the export folder that training wrote."""
    path, stored = export_folder(folder), read_stored_card(folder)
    nested = {
        key: load_model(path / name) for key, name in NESTED.items() if (path / name).exists()
    }
    digests = {NESTED[key]: model.digest() for key, model in nested.items()}
    arrays = _checked_arrays(path, stored, digests)
    references = arrays.pop(REFERENCES, None)
    model = Model(stored.card, unflatten_dict(arrays, sep="/"), references, **nested)
    model.keep_digest(stored.digest)
    return model


def _write(model: Model, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    write_arrays(folder / WEIGHTS, model.arrays())
    for name, nested in model.nested().items():
        _write(nested, folder / name)
    text = json.dumps(model.card_entries(), indent=2, allow_nan=False)
    (folder / CARD).write_bytes(f"{text}\n".encode())


def _copy(path: Path, target: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.copytree(path, target, symlinks=True)
    else:
        shutil.copy2(path, target, follow_symlinks=False)


def _check_written(model: Model, draft: Path, folder: Path) -> None:
    failure = f"{folder}: not written, since the new export did not load back"
    try:
        loaded = load_model(draft)
    except ModelError as error:
        raise ModelError(f"{failure}: {error}") from error
    if loaded.digest() != model.digest():
        raise ModelError(f"{failure} as the same model")


def _checked_arrays(path: Path, stored: StoredCard, nested: dict[str, str]) -> Arrays:
    named = stored.card.format_version >= _FIRST_NAMED
    try:
        arrays = read_arrays(path / WEIGHTS)
    except OSError as error:
        raise ModelError(f"{path / WEIGHTS}: cannot read it: {error}") from error
    except DamagedError as error:
        raise ModelError(f"{path / WEIGHTS}: the weights are missing or damaged") from error
    found = arrays_digest(arrays, nested) if named else unnamed_digest(arrays, nested.values())
    if found != stored.weights_digest:
        raise ModelError(
            f"{path}: its weights are not those that its {CARD} was written for, "
            f"or its {'/ or '.join(NESTED.values())}/ is missing or has changed"
        )
    try:
        return arrays if named else with_named_layers(arrays, stored.card.architecture)
    except (LookupError, TypeError) as error:
        raise ModelError(f"{path}: its weights are not of the network in its {CARD}") from error
