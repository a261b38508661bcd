"""Trains the structure network, on the same loop as the others, and then its judge of branches."""

import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jax
import joblib
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from ml_collections import ConfigDict

from phenojax import __version__
from phenojax.core.errors import InputError
from phenojax.datasets.augmentation import Augmentation
from phenojax.datasets.graphs import SimulatedGraphs
from phenojax.datasets.pipeline import training_batches
from phenojax.nn.structure import StructureNetwork
from phenojax.structure.weights import Weights, read_weights, write_weights
from phenojax.training import devices
from phenojax.training.branch_judge import Case, cases_of, fit_judge
from phenojax.training.config import flattened, load_config, with_overrides
from phenojax.training.loop import fit
from phenojax.training.optimizers import make_optimizer
from phenojax.training.step import initial_state, make_step
from phenojax.training.structure_examples import StructureExampleMaker
from phenojax.training.structure_teacher import RealGraphs
from phenojax.training.workdir import MAY_CHANGE, Workdir

_STEPS_PER_JUDGED_PLANT, _MOST_JUDGED_PLANTS = 30, 800

_log = logging.getLogger(__name__)


def train_structure(config: ConfigDict, workdir: Path) -> Weights:
    """Writes `workdir/export`. The network of `init` also labels the real plants."""
    began, sources = time.monotonic(), [*map(graph_source_of, config.data.more)]
    if jax.process_count() > 1:
        raise InputError("--coordinator: the structure network trains on one host")
    init = _earlier(config.init, workdir / "init") if config.init else None
    if not sources or (not init and any(isinstance(each, RealGraphs) for each in sources)):
        raise InputError("data.more: give simulated plants, and an `init` to label any real ones")
    settings = {k: v for k, v in flattened(config).items() if k not in MAY_CHANGE}
    folder = Workdir(workdir, settings, {})
    plants = [
        each.labelled_by(init or {}) if isinstance(each, RealGraphs) else each for each in sources
    ]
    weights = _fit_network(config, sources, plants, init, folder, began)

    count = min(config.train.steps / _STEPS_PER_JUDGED_PLANT, _MOST_JUDGED_PLANTS)
    weights = {**weights, **fit_judge(_cases(sources, plants, count, weights), config.seed)}

    data = [asdict(source) for source in sources]
    card = {"phenojax_version": __version__, "steps": config.train.steps, "training_data": data}
    write_weights(folder.export, weights, card)
    _log.info("The structure network is in %s", folder.export)
    return weights


def _cases(
    sources: Sequence[RealGraphs | SimulatedGraphs],
    plants: Sequence[Any],
    count: float,
    weights: Weights,
) -> list[Case]:
    """Of about `count` plants. The real ones count double."""
    rng, chosen, total = np.random.default_rng(0), [], sum(each.weight for each in sources)
    for source, own in zip(sources, plants, strict=True):
        share = source.weight / total * (2 if isinstance(source, RealGraphs) else 1)
        for index in rng.integers(len(own), size=1 + int(count * share)).tolist():
            if (plant := own[index]).graph.branches or index % 5 == 0:  # those have few cases
                chosen.append(plant.varied(rng))
    found = joblib.Parallel(-1)(joblib.delayed(cases_of)(plant, weights) for plant in chosen)
    return [case for cases in found for case in cases]


def graph_source_of(entry: dict[str, Any]) -> RealGraphs | SimulatedGraphs:
    try:
        return RealGraphs(**entry) if "path" in entry else SimulatedGraphs(**entry)
    except TypeError as error:
        raise InputError(f"data.more: {error}") from error


def _earlier(name: str, workdir: Path) -> Weights:
    """An export; or a config, which is trained first."""
    for export in (Path(name), workdir / "export"):
        if export.is_dir():
            return read_weights(export)
    _log.info("Training %s first", name)
    train_structure(with_overrides(load_config(name), {}), workdir)
    return read_weights(workdir / "export")


def _fit_network(
    config: ConfigDict,
    sources: Sequence[RealGraphs | SimulatedGraphs],
    plants: Sequence[Any],
    init: Weights | None,
    folder: Workdir,
    began: float,
) -> Weights:
    settings, budgets = config.train, [source.budget for source in sources]
    maker = StructureExampleMaker(budgets, Augmentation(**config.augmentation))

    def batches_from(step: int) -> Iterable[Any]:
        return training_batches(
            plants,
            [source.weight for source in sources],
            maker.sample,
            maker.pose,
            batch_size=settings.batch_size,
            reuse=settings.reuse,
            seed=config.seed,
            first_step=step,
            budgets=budgets,
            workers=devices.sampling_workers(settings.workers),
        )

    network, rng = StructureNetwork(), np.random.default_rng(0)
    mesh = devices.batch_mesh(settings.batch_size)
    optimizer = make_optimizer(settings.optimizer, settings.weight_decay)
    example = maker.pose(maker.sample(0, plants[0][0], rng), rng)
    state = initial_state(network, optimizer, example.inputs, config.seed)
    if init:
        names = flatten_dict(state.weights["params"], sep="/")
        start = {"params": unflatten_dict({name: init[name] for name in names}, sep="/")}
        state = state._replace(weights=start, average=start)
    step = make_step(network, optimizer, config.seed, mesh)
    trained, _ = fit(state, step, batches_from, lambda _: {}, settings, folder, began, mesh)
    return flatten_dict(trained["params"], sep="/")
