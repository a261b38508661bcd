"""A whole run: build the data set, train, score on `test`, export."""

import logging
import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from phenojax.allocator import keep_freed_memory
from phenojax.datasets.augmentation import Augmentation
from phenojax.datasets.builders import Plants
from phenojax.datasets.pipeline import training_batches
from phenojax.errors import InputError
from phenojax.metrics.labels import format_scores
from phenojax.model import Model, load_model, save_model
from phenojax.training.config import flattened, load_config, with_overrides
from phenojax.training.examples import ExampleMaker
from phenojax.training.loop import fit
from phenojax.training.schedule import Progress
from phenojax.training.scoring import score_split, selection_scores
from phenojax.training.setup import card_of, dataset_of
from phenojax.training.step import initial_state, make_optimizer, make_step
from phenojax.training.workdir import Workdir

_log = logging.getLogger(__name__)
_MAY_CHANGE = ("data.path", "data.cache", "train.checkpoint_seconds")  # between resumptions


def train(
    config: str | Path | ConfigDict,
    workdir: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Model:
    """Train a model and write it to `workdir/export`. Called again, it resumes.

    `config` is a config, its file or a packaged name; `overrides` maps keys such as `data.path`.
    """
    began = time.monotonic()
    keep_freed_memory()
    name = config.data.dataset if isinstance(config, ConfigDict) else Path(config).stem
    loaded = config if isinstance(config, ConfigDict) else load_config(config)
    config = with_overrides(loaded, overrides or {})
    dataset = dataset_of(config.data)
    settings = {key: value for key, value in flattened(config).items() if key not in _MAY_CHANGE}
    folder = Workdir(
        Path(workdir or Path("runs", name)), settings | {"data_digest": dataset.digest}
    )
    dataset.download_and_prepare()

    untrained = Model(card_of(config, dataset), None, _period_model(config, dataset, folder))
    weights, progress = _fit(untrained, dataset, config, folder, began)
    model = untrained.replace(untrained.card, weights)
    scores = {split: score_split(model, dataset, split) for split in ("val", "test")}
    training = {"steps": progress.step, "chosen_step": progress.best_step, "seed": config.seed}
    model = model.replace(replace(model.card, scores=scores, training=training), weights)
    save_model(model, folder.export)
    for summary in scores["test"]:
        _log.info("%s, test split:\n%s", summary["data"], format_scores(summary))
    _log.info("Trained for %.1f minutes. The model is in %s", progress.seconds / 60, folder.export)
    return model


def _fit(
    model: Model, dataset: Plants, config: ConfigDict, folder: Workdir, began: float
) -> tuple[Any, Progress]:
    card, settings, plants = model.card, ConfigDict(config.train.to_dict()), dataset.plants("train")
    if settings.epochs:
        settings.steps = math.ceil(settings.epochs * sum(map(len, plants)) / settings.batch_size)
    tables = [source.class_table for source in dataset.sources]
    outputs = {output.id: output.names for output in card.classes}
    augmentation = Augmentation(**config.augmentation)
    maker = ExampleMaker(model.network, card.sampling, tables, outputs, augmentation)

    def batches_from(step: int) -> Iterable[Any]:
        return training_batches(
            plants,
            [source.weight for source in dataset.sources],
            maker.sample,
            maker.pose,
            batch_size=settings.batch_size,
            reuse=settings.reuse,
            seed=config.seed,
            first_step=step,
        )

    def validate(weights: Any) -> dict[str, float]:
        one_vote = replace(card, sampling=replace(card.sampling, samples=1, turns=1))
        return selection_scores(score_split(model.replace(one_vote, weights), dataset, "val"))

    optimizer = make_optimizer(settings.optimizer, settings.weight_decay)
    example, _ = maker.sample(0, plants[0][0], np.random.default_rng(0))
    state = initial_state(model.network, optimizer, example.inputs, config.seed)
    step = make_step(model.network, optimizer, config.seed)
    return fit(state, step, batches_from, validate, settings, folder, began)


def _period_model(config: ConfigDict, dataset: Plants, folder: Workdir) -> Model | None:
    """An export, or a config to train first: on the run's folder if that has periods."""
    if not config.period_model:
        return None
    if Path(config.period_model).is_dir():
        model = load_model(config.period_model)
    else:
        shared = ("path", "up", "credit", "licence") if dataset.has_periods(source=0) else ()
        data = {f"data.{key}": config.data[key] for key in (*shared, "cache")}
        _log.info("Training the period classifier first")
        model = train(config.period_model, folder.path / "period", data)
    if not model.card.heads.period:
        raise InputError(f"period_model: {config.period_model} does not tell growth periods")
    return model
