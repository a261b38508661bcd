"""Training configs: the defaults, finding a config, and overriding its keys."""

import ast
import difflib
import runpy
from collections.abc import Mapping
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from phenojax.core.crops import CROPS
from phenojax.core.errors import InputError
from phenojax.datasets.augmentation import Augmentation
from phenojax.geometry.sampling import MIN_POINTS, Sampling
from phenojax.grouping.choices import GROUPINGS
from phenojax.grouping.edges import EdgeGrouping
from phenojax.inference.card import Heads
from phenojax.nn.segmenter import ORGAN_HEADS, backbone_defaults

_PACKAGE = Path(__file__).parents[1]
# The wheel holds the configs inside the package; a checkout holds them beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
STRUCTURE = "structure"  # the `data.dataset` of the structure network
_LEAST = {
    "sampling.points": MIN_POINTS,
    "sampling.samples": 1,
    "sampling.turns": 1,
    "data.simulated.train": 1,
    "data.simulated.points": MIN_POINTS,
    "network.neighbours": 8,
    "grouping.edges.merge_score": -10,
    "train.steps": 1,
    "train.batch_size": 1,
    "train.reuse": 1,
    "train.validations": 1,
}
_CHOICES = {
    "data.dataset": (*CROPS, "labelled_folder", STRUCTURE),
    "heads.organs": ORGAN_HEADS,
    "sampling.method": ("even", "voxels", "random"),
    "grouping.method": GROUPINGS,
    "train.optimizer": ("muon", "adamw"),
    "train.decay": ("linear", "cosine"),
}


def default_config(dataset: str) -> ConfigDict:
    """`docs/developers/training.md` describes each key."""
    simulated = {"train": 400, "val": 12, "test": 30, "points": 16_384, "stages": (), "seed": 0}
    return ConfigDict(
        {
            "seed": 0,
            "init": "",
            "inherit": False,
            "teacher": "",
            "data": {
                "dataset": dataset,
                "path": "",
                "up": "auto",
                "credit": "not stated",
                "licence": "not stated",
                "unmarked": (),
                "make_val": True,
                "more": (),
                "simulated": simulated | {"weight": 0.0},
                "merge": (),
                "cache": "",
            },
            "augmentation": asdict(Augmentation()),
            "network": {"name": "point_unet"},
            "heads": asdict(Heads()),
            "period_model": "",
            "pod_model": "",
            "sampling": asdict(Sampling()),
            "grouping": {"method": "learned", "edges": asdict(EdgeGrouping())},
            "train": {
                "steps": 4000,
                "epochs": 0,
                "minutes": 14.0,
                "batch_size": 2,
                "reuse": 4,
                "workers": 0,
                "optimizer": "muon",
                "learning_rate": 6e-3,
                "decay": "linear",
                "weight_decay": 0.05,
                "validations": 8,
                "checkpoint_seconds": 30.0,
            },
            "paper_schedule": False,
            "paper_settings": (),  # (key, value) pairs that `paper_schedule` applies
        }
    )


def config_name(config: str | Path | ConfigDict, overrides: Mapping[str, Any]) -> str:
    """Its file's name, or its data set's if it has no file."""
    if isinstance(config, str | PathLike):
        return Path(config).stem
    if not isinstance(config, ConfigDict):
        raise InputError(
            f"config: give a config's name, its file or a ConfigDict, not {type(config).__name__}. "
            "To change some keys, give a dict as `overrides`"
        )
    return str(
        flattened(config).get("data.dataset") or with_overrides(config, overrides).data.dataset
    )


def load_config(config: str | Path) -> ConfigDict:
    """From a Python file that defines `get_config()`, or a packaged config's name."""
    path = Path(config) if Path(config).is_file() else CONFIGS / f"{config}.py"
    if not path.is_file():
        packaged = ", ".join(sorted(file.stem for file in CONFIGS.glob("*.py")))
        raise InputError(f"{config}: no such config file, and none is packaged ({packaged})")
    try:
        get_config = runpy.run_path(str(path)).get("get_config")
        loaded = get_config() if callable(get_config) else None
    except (Exception, SystemExit) as error:  # whatever the user's file does
        raise InputError(f"{path}: this config failed: {error!r}") from error
    if not callable(get_config):
        raise InputError(f"{path}: a config must define a function get_config()")
    if not isinstance(loaded, ConfigDict):
        found = "nothing" if loaded is None else f"a {type(loaded).__name__}"
        raise InputError(f"{path}: its get_config() must return a ConfigDict, and returns {found}")
    return loaded


def with_overrides(config: ConfigDict, overrides: Mapping[str, Any]) -> ConfigDict:
    """A checked copy, with defaults for the keys that it lacks.

    Text is read as the type of the value that it replaces.
    """
    given, config = flattened(config), default_config("")
    own_name = given.pop("network.name", config.network.name)
    name = str(overrides.get("network.name", own_name))
    config.network = ConfigDict(backbone_defaults(name) | {"name": name})
    known = flattened(config)
    if name != own_name:  # another network takes only the settings that it has
        given = {k: v for k, v in given.items() if k in known or not k.startswith("network.")}
    for key in (*given, *overrides):
        if key not in known:
            close = difflib.get_close_matches(str(key), known, 1)
            hint = "".join(f"; did you mean {each}?" for each in close)
            raise InputError(f"unknown config key {key}{hint}")
    _apply(config, given)
    _apply(config, overrides)
    if config.paper_schedule:
        if not config.paper_settings:
            raise InputError("config key paper_schedule: this config follows no paper")
        _apply(config, {k: v for k, v in config.paper_settings if k in known} | dict(overrides))
    for key, value in flattened(config).items():
        if isinstance(value, int | float) and not value >= (least := _LEAST.get(key, 0)):
            raise InputError(f"config key {key}: {value} is too small; the least is {least}")
        if value not in _CHOICES.get(key, [value]):
            raise InputError(
                f"config key {key}: no '{value}'; choose from {', '.join(_CHOICES[key])}"
            )
    if name == "point_unet":
        _check_depths(config.network)
    return config


def flattened(config: ConfigDict, prefix: str = "") -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in config.items():
        nested = isinstance(value, ConfigDict)
        values |= flattened(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return values


def _check_depths(network: ConfigDict) -> None:
    depths = len(network.widths)
    if (
        not depths
        or len(network.encoder_blocks) != depths
        or len(network.decoder_blocks) < depths - 1
    ):
        raise InputError(
            f"config key network.widths: its {depths} levels each need a number in "
            "network.encoder_blocks, and all but the last need one in network.decoder_blocks"
        )


def _apply(config: ConfigDict, overrides: Mapping[str, Any]) -> None:
    current = flattened(config)
    for key, given in overrides.items():
        value = str(given) if isinstance(given, Path) else given
        try:
            if value is None:  # which a ConfigDict takes for any type
                if not isinstance(current[key], str | tuple):
                    raise TypeError
                value = "" if isinstance(current[key], str) else ()
            if isinstance(value, str) and not isinstance(current[key], str):
                value = ast.literal_eval(value.title() if value in ("true", "false") else value)
            config.update_from_flattened_dict(
                {key: tuple(value) if isinstance(value, list) else value}
            )
        except (ValueError, SyntaxError, TypeError) as error:
            wanted = f"a value like {current[key]!r}"
            raise InputError(f"config key {key}: {given!r} is not {wanted}") from error
