"""Training configs: the defaults, finding a config, and overriding its keys."""

import ast
import difflib
import runpy
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from phenojax.datasets.augmentation import Augmentation
from phenojax.errors import InputError
from phenojax.geometry.sampling import MIN_POINTS
from phenojax.grouping.edges import EdgeGrouping

_PACKAGE = Path(__file__).parents[1]
# The wheel holds the configs inside the package; a checkout holds them beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
_LEAST = {
    "sampling.points": MIN_POINTS,
    "sampling.samples": 1,
    "sampling.turns": 1,
    "data.simulated.train": 1,
    "data.simulated.points": MIN_POINTS,
    "network.neighbours": 8,
    "train.steps": 1,
    "train.batch_size": 1,
    "train.reuse": 1,
    "train.validations": 1,
}


def default_config(dataset: str) -> ConfigDict:
    """`docs/training.md` describes each key."""
    simulated = {"train": 400, "val": 12, "test": 30, "points": 16_384, "stages": (), "seed": 0}
    return ConfigDict(
        {
            "seed": 0,
            "data": {
                "dataset": dataset,
                "path": "",
                "up": "",
                "credit": "not stated",
                "licence": "not stated",
                "more": (),
                "simulated": simulated | {"weight": 0.0},
                "cache": "",
            },
            "augmentation": asdict(Augmentation()),
            "network": {
                "name": "point_unet",
                "widths": (32, 64, 96, 128),
                "encoder_blocks": (1, 2, 2, 2),
                "decoder_blocks": (1, 1, 1),
                "neighbours": 16,
                "expansion": 2,
            },
            "sampling": {"points": 8192, "samples": 4, "turns": 1},
            "grouping": asdict(EdgeGrouping()),
            "train": {
                "steps": 4000,
                "minutes": 14.0,
                "batch_size": 2,
                "reuse": 4,
                "optimizer": "muon",
                "learning_rate": 6e-3,
                "weight_decay": 0.05,
                "validations": 8,
                "checkpoint_seconds": 30.0,
            },
        }
    )


def load_config(config: str | Path) -> ConfigDict:
    """From a Python file that defines `get_config()`, or a packaged config's name."""
    path = Path(config) if Path(config).is_file() else CONFIGS / f"{config}.py"
    if not path.is_file():
        packaged = ", ".join(sorted(file.stem for file in CONFIGS.glob("*.py")))
        raise InputError(f"{config}: no such config file, and none is packaged ({packaged})")
    try:
        return runpy.run_path(str(path))["get_config"]()
    except Exception as error:  # whatever the user's file does
        raise InputError(f"{path}: its get_config() failed: {error!r}") from error


def with_overrides(config: ConfigDict, overrides: Mapping[str, Any]) -> ConfigDict:
    """A checked copy. Text is read as the type of the value that it replaces."""
    config = ConfigDict(config.to_dict())
    values = flattened(config)
    for key, value in overrides.items():
        _require_known(key, values)
        try:
            if isinstance(value, str) and not isinstance(values[key], str):
                value = ast.literal_eval(
                    value.capitalize() if value in ("true", "false") else value
                )
            config.update_from_flattened_dict(
                {key: str(value) if isinstance(value, Path) else value}
            )
        except (ValueError, SyntaxError, TypeError) as error:
            raise InputError(
                f"config key {key}: {value!r} is not a value like {values[key]!r}"
            ) from error
    known = flattened(default_config(""))
    for key, value in flattened(config).items():
        if not key.startswith("network."):  # those belong to the chosen network
            _require_known(key, known)
        least = _LEAST.get(key, 0)
        if isinstance(value, int | float) and not value >= least and key != "grouping.merge_score":
            raise InputError(f"config key {key}: {value} is too small; the least is {least}")
    return config


def flattened(config: ConfigDict, prefix: str = "") -> dict[str, Any]:
    values = {}
    for key, value in config.items():
        nested = isinstance(value, ConfigDict)
        values |= flattened(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return values


def _require_known(key: str, known: Mapping[str, Any]) -> None:
    if key not in known:
        hint = "".join(
            f"; did you mean {near}?" for near in difflib.get_close_matches(key, known, 1)
        )
        raise InputError(f"unknown config key {key}{hint}")
