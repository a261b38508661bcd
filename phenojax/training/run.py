"""A whole run: build the data set, train, score on `test`, export."""

import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from phenojax.allocator import keep_freed_memory
from phenojax.datasets.augmentation import Augmentation
from phenojax.datasets.builders import BUILDERS, Plants, PlantsConfig
from phenojax.datasets.label_space import output_classes
from phenojax.datasets.pipeline import training_batches
from phenojax.datasets.sources import Folder, Simulated, Source
from phenojax.datasets.splits import SPLITS
from phenojax.errors import InputError
from phenojax.grouping.edges import EdgeGrouping
from phenojax.metrics.labels import LabelScores, format_scores
from phenojax.model import Card, Model, OutputClass, save_model
from phenojax.model.card import Sampling
from phenojax.training.config import flattened, load_config, with_overrides
from phenojax.training.examples import ExampleMaker
from phenojax.training.loop import fit
from phenojax.training.step import initial_params, initial_state, make_optimizer, make_step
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
    dataset = _dataset(config.data)
    settings = {key: value for key, value in flattened(config).items() if key not in _MAY_CHANGE}
    folder = Workdir(
        Path(workdir or Path("runs", name)), settings | {"data_digest": dataset.digest}
    )
    optimizer = make_optimizer(config.train.optimizer, config.train.weight_decay)
    dataset.download_and_prepare()

    card = _card(config, dataset)
    model = Model(card, None)
    tables = [source.class_table for source in dataset.sources]
    augmentation = Augmentation(**config.augmentation)
    maker = ExampleMaker(
        model.network, card.sampling.points, tables, card.class_table, augmentation
    )
    plants = dataset.plants("train")

    def batches_from(step: int) -> Iterable[Any]:
        return training_batches(
            plants,
            [source.weight for source in dataset.sources],
            maker.sample,
            maker.pose,
            batch_size=config.train.batch_size,
            reuse=config.train.reuse,
            seed=config.seed,
            first_step=step,
        )

    def validate(params: Any) -> dict[str, float]:
        one_vote = replace(card, sampling=replace(card.sampling, samples=1, turns=1))
        return _selection_scores(_scores(model.replace(one_vote, params), dataset, "val"))

    example, _ = maker.sample(0, plants[0][0], np.random.default_rng(0))
    state = initial_state(initial_params(model.network, example.inputs, config.seed), optimizer)
    step = make_step(model.network, optimizer)
    params, progress = fit(state, step, batches_from, validate, config.train, folder, began)

    model = model.replace(card, params)
    scores = {split: _scores(model, dataset, split) for split in ("val", "test")}
    training = {"steps": progress.step, "chosen_step": progress.best_step, "seed": config.seed}
    model = model.replace(replace(card, scores=scores, training=training), params)
    save_model(model, folder.export)
    for summary in scores["test"]:
        _log.info("%s, test split:\n%s", summary["data"], format_scores(summary))
    _log.info("Trained for %.1f minutes. The model is in %s", progress.seconds / 60, folder.export)
    return model


def _dataset(data: ConfigDict) -> Plants:
    if data.dataset not in BUILDERS:
        raise InputError(f"data.dataset: no '{data.dataset}'; choose from {', '.join(BUILDERS)}")
    sources: list[Source] = []
    if data.path:
        sources.append(Folder(data.path, 1.0, data.up, data.credit, data.licence))
    try:
        sources += [Folder(**entry) for entry in data.more]
    except TypeError as error:
        keys = "path, and optionally weight, up, credit and licence"
        raise InputError(f"data.more: each entry is a dict of {keys}") from error
    if not all(isinstance(source.weight, int | float) and source.weight > 0 for source in sources):
        raise InputError("data.more: each weight must be a number above 0")
    if data.simulated.weight or not sources:
        settings = data.simulated.to_dict() | {"weight": data.simulated.weight or 1.0}
        sources.append(Simulated(data.dataset, **settings))
    config = PlantsConfig(name="plants", sources=sources)
    return BUILDERS[data.dataset](config=config, data_dir=data.cache or None)


def _card(config: ConfigDict, dataset: Plants) -> Card:
    labels = dataset.seen_labels()
    classes = []
    for class_id, names in output_classes(labels).items():
        naming = [label for label in labels if names[0] in label.names]
        classes.append(
            OutputClass(
                class_id,
                names,
                has_instances=any(label.has_instances for label in naming),
                simulated_only=all(label.simulated for label in naming if label.names[0] in names),
            )
        )
    data = [
        source.describe()
        | {"simulated": source.simulated, "weight": source.weight}
        | {"scans": {split: source.count(split) for split in SPLITS}}
        for source in dataset.sources
    ]
    sampling, grouping = Sampling(**config.sampling), EdgeGrouping(**config.grouping)
    network = config.network.to_dict()
    return Card(config.data.dataset, network, tuple(classes), sampling, grouping, data)


def _scores(model: Model, dataset: Plants, split: str) -> list[dict[str, Any]]:
    """One summary for each source that has the split."""
    summaries = []
    for source, plants in zip(dataset.sources, dataset.plants(split), strict=True):
        scores = LabelScores(source.class_table, model.card.class_table)
        for index in range(len(plants)):
            points, classes, instances = plants[index]
            predicted = model.predict(points.astype(float), group=bool(instances.any()))
            scores.add(classes, instances, *predicted)
        if len(plants):
            summaries.append(
                {"data": source.name, "simulated": source.simulated} | scores.summary()
            )
    return summaries


def _selection_scores(summaries: list[dict[str, Any]]) -> dict[str, float]:
    """Real scans decide where there are any. Empty without a `val` split: the last weights win."""
    deciding = [summary for summary in summaries if not summary["simulated"]] or summaries
    if not deciding:
        return {}
    scores = {"miou": float(np.mean([summary["miou"] for summary in deciding]))}
    classes = [each for summary in deciding for each in summary["classes"].values()]
    if coverages := [each["mcov"] for each in classes if "mcov" in each]:
        scores["mcov"] = float(np.mean(coverages))
    return scores | {"score": float(np.mean(list(scores.values())))}
