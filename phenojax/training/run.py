"""A whole run: build the data set, train, score on `test`, export."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from phenojax.allocator import keep_freed_memory
from phenojax.core.errors import InputError
from phenojax.datasets.augmentation import Augmentation
from phenojax.datasets.pipeline import training_batches
from phenojax.datasets.plants import Plants
from phenojax.datasets.pod_close_ups import CLOSE_UP_CLASSES
from phenojax.datasets.sources import EndlessPlants, Simulated
from phenojax.geometry.sampling import Sampling
from phenojax.inference import Model, load_model, save_model
from phenojax.inference.card import NESTED, Card, export_folder
from phenojax.nn.segmenter import backbone_defaults
from phenojax.structure.weights import Weights
from phenojax.training import devices
from phenojax.training.config import (
    CONFIGS,
    STRUCTURE,
    config_name,
    flattened,
    load_config,
    with_overrides,
)
from phenojax.training.examples import ExampleMaker, SourceSpec
from phenojax.training.hosts import all_hosts_finish, first_host_first, is_first_host, join_hosts
from phenojax.training.loop import fit
from phenojax.training.optimizers import make_optimizer
from phenojax.training.schedule import Progress
from phenojax.training.scoring import (
    final_scores,
    reference_embeddings,
    score_split,
    selection_scores,
)
from phenojax.training.setup import card_of, dataset_of
from phenojax.training.step import initial_state, make_step
from phenojax.training.structure import train_structure
from phenojax.training.transfer import (
    carried_weights,
    inherited_models,
    inheriting,
    split_by_teacher,
)
from phenojax.training.workdir import MAY_CHANGE, Workdir, has_same_records, note_records

_log = logging.getLogger(__name__)


class _Role(NamedTuple):
    """What a nested model is there for."""

    suits: Callable[[Card], bool]
    otherwise: str  # what is wrong with a model that does not
    learns_from: Callable[[Plants], bool]  # the run's folder, if it has to be trained first


_ROLES = {
    "period_model": _Role(
        lambda card: card.heads.period,
        "does not tell growth periods",
        lambda plants: plants.has_periods(source=0),
    ),
    "pod_model": _Role(
        lambda card: card.class_table == CLOSE_UP_CLASSES,
        "was not trained on close-ups of pods",
        lambda _: False,
    ),
}


def train(
    config: str | Path | ConfigDict,
    workdir: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
) -> Model | Weights:
    """Train a model and write it to `workdir/export`. Called again, it resumes.

    A config of the structure network gives its weights, in place of a `Model`.

    Args:
        config: A config, its file or a packaged one's name.
        workdir: By default, `runs/CONFIG_NAME`.
        overrides: Values for keys such as `data.path`.
        coordinator: To train on several hosts, the first one's `HOST:PORT`, or `auto`.
        processes: How many hosts there are.
        process_id: Which of them this is, from 0.
    """
    keep_freed_memory()
    if coordinator:
        join_hosts(coordinator, processes, process_id)
    name = config_name(config, overrides or {})
    workdir = Path(workdir or Path("runs", name))
    with all_hosts_finish("reading the config and the data"):
        loaded = config if isinstance(config, ConfigDict) else load_config(config)
        checked = with_overrides(loaded, overrides or {})
    if checked.data.dataset == STRUCTURE:
        return train_structure(checked, workdir)
    return _trained(loaded, workdir, overrides)


def _trained(
    config: str | Path | ConfigDict,
    workdir: Path,
    overrides: Mapping[str, Any] | None,
    keep_export: bool = False,
) -> Model:
    """`keep_export` leaves a finished run's export as it is, for the run that builds on it."""
    began = time.monotonic()
    with all_hosts_finish("reading the config and the data"):
        loaded = config if isinstance(config, ConfigDict) else load_config(config)
        config = with_overrides(loaded, overrides or {})
        if config.data.dataset == STRUCTURE:
            raise InputError("data.dataset: the structure network labels no points")
        if config.inherit and not config.init:
            raise InputError(
                "config key init: give the model to start from, as --config.init=cotton"
            )
        Sampling(**config.sampling).check_installed()
        dataset = dataset_of(config.data)
    init, teacher = (
        _model_named(name, workdir / key, {"data.cache": config.data.cache}) if name else None
        for key, name in (("init", config.init), ("teacher", config.teacher))
    )
    if init:
        config = with_overrides(inheriting(loaded, init.card), overrides or {})
        Sampling(**config.sampling).check_installed()
    if teacher:
        teacher.card.sampling.check_installed()
    settings = {key: value for key, value in flattened(config).items() if key not in MAY_CHANGE}
    digests = {"data_digest": dataset.digest, "init_digest": init and init.digest()}
    digests["teacher_digest"] = teacher and teacher.digest()
    defaults = {f"network.{k}": v for k, v in backbone_defaults(config.network.name).items()}

    def prepared() -> tuple[Workdir, Plants | None]:
        # TFDS looks for a build when its builder is made, so the other hosts make a new one.
        plants = dataset if is_first_host() else dataset_of(config.data)
        same_data = partial(has_same_records, workdir, plants)
        folder = Workdir(workdir, settings | digests, defaults, same_data)
        if keep_export and folder.export.is_dir():
            return folder, None
        plants.prepare()
        if is_first_host():
            note_records(workdir, plants)
        return folder, plants

    folder, plants = first_host_first("building the data set", prepared)
    if plants is None:
        return load_model(folder.export)

    card = card_of(config, plants, init.card if init else None)
    nested = _nested_models(config, plants, workdir, init)
    # Checkpoints are chosen without close-ups, so a resumed run may take another `pod_model`.
    model = Model(card, None, period_model=nested["period_model"])
    weights, progress = _fit(model, init, teacher, plants, config, folder, began)
    with all_hosts_finish("scoring and exporting the model"):
        if is_first_host():
            model = model.replace(card, weights, **nested)
            model.reference_embeddings = reference_embeddings(model, plants)
            scores = final_scores(model, plants, init if config.inherit else None)
            steps = {"steps": progress.step, "chosen_step": progress.best_step}
            card = replace(card, scores=scores, training=steps | {"seed": config.seed})
            model = model.replace(card, weights)
            save_model(model, folder.export)
            minutes = progress.seconds / 60
            _log.info("Trained for %.1f minutes. The model is in %s", minutes, folder.export)
    return model if is_first_host() else load_model(folder.export)


def _fit(
    model: Model,
    init: Model | None,
    teacher: Model | None,
    dataset: Plants,
    config: ConfigDict,
    folder: Workdir,
    began: float,
) -> tuple[Any, Progress]:
    card, settings, plants = model.card, ConfigDict(config.train.to_dict()), dataset.plants("train")
    if settings.epochs:
        settings.steps = math.ceil(settings.epochs * sum(map(len, plants)) / settings.batch_size)
    budgets = [
        min(each.budget or card.sampling.points, card.sampling.budget_for(most))
        for each, most in zip(dataset.sources, dataset.most_points(), strict=True)
    ]
    specs = [
        SourceSpec(source.class_table, budget, source.unmarked)
        for source, budget in zip(dataset.sources, budgets, strict=True)
    ]
    if teacher:
        with all_hosts_finish("labelling with the teacher"):
            for number, each in enumerate(specs):
                plants[number], table = split_by_teacher(teacher, plants[number], each.class_table)
                specs[number] = each._replace(class_table=table)
    for number, source in enumerate(dataset.sources):
        if isinstance(source, Simulated) and source.endless:
            plants[number] = EndlessPlants(source)
    outputs = {output.id: output.names for output in card.classes}
    augmentation = Augmentation(**config.augmentation)
    maker = ExampleMaker(model.network, card.sampling, specs, outputs, augmentation)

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
            budgets=budgets,
            host=jax.process_index(),
            hosts=jax.process_count(),
            workers=devices.sampling_workers(settings.workers),
        )

    def validate(weights: Any) -> dict[str, float]:
        quick = model.replace(card, weights).with_ensemble(samples=1, rotations=1)
        return selection_scores(score_split(quick, dataset, "val"))

    mesh = devices.batch_mesh(settings.batch_size)
    optimizer = make_optimizer(settings.optimizer, settings.weight_decay)
    example, _ = maker.sample(0, plants[0][0], np.random.default_rng(0))
    state = initial_state(model.network, optimizer, example.inputs, config.seed)
    if init:
        weights = carried_weights(state.weights, card, init)
        state = state._replace(weights=weights, average=weights)
    step = make_step(model.network, optimizer, config.seed, mesh)
    return fit(state, step, batches_from, validate, settings, folder, began, mesh)


def _nested_models(
    config: ConfigDict, dataset: Plants, workdir: Path, init: Model | None
) -> dict[str, Model | None]:
    """Each is what its config key names, or else the one that is inherited."""
    inherited = inherited_models(init) if init and config.inherit else {}
    models: dict[str, Model | None] = {}
    for key, folder in NESTED.items():
        name, role = config[key], _ROLES[key]
        if name in ("", "none"):
            models[key] = None if name else inherited.get(key)
            continue
        shared = ("path", "up", "credit", "licence") if role.learns_from(dataset) else ()
        data = {f"data.{each}": config.data[each] for each in (*shared, "cache")}
        models[key] = model = _model_named(name, workdir / folder, data)
        if not role.suits(model.card):
            raise InputError(f"{key}: {name} {role.otherwise}")
    return models


def _model_named(name: str, workdir: Path, overrides: Mapping[str, Any]) -> Model:
    """A bundled model or an export; or a config, which is trained first."""
    is_config = Path(name).is_file() or (CONFIGS / f"{name}.py").is_file()
    if export_folder(name).is_dir() or not is_config:
        with all_hosts_finish(f"loading {name}"):
            return load_model(name)
    _log.info("Training %s first", name)
    return _trained(name, workdir, overrides, keep_export=True)
