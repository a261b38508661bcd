"""Trains the structure network, on the same loop as the others."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from ml_collections import ConfigDict

from phenojax.datasets.augmentation import Augmentation
from phenojax.datasets.graphs import SimulatedGraphs
from phenojax.datasets.pipeline import training_batches
from phenojax.nn.structure import StructureNetwork
from phenojax.structure.weights import Weights, read_weights, write_weights
from phenojax.training import devices
from phenojax.training.config import flattened, load_config, with_overrides
from phenojax.training.loop import fit
from phenojax.training.step import initial_state, make_optimizer, make_step
from phenojax.training.structure_examples import StructureExampleMaker
from phenojax.training.workdir import Workdir


def train_structure(config: ConfigDict, workdir: Path) -> Weights:
    began, settings = time.monotonic(), config.train
    folder = Workdir(workdir, flattened(config), {})
    sources = [SimulatedGraphs(**entry) for entry in config.data.more]
    budgets = [source.budget for source in sources]
    maker = StructureExampleMaker(budgets, Augmentation(**config.augmentation))

    def batches_from(step: int) -> Iterable[Any]:
        return training_batches(
            sources,
            [source.weight for source in sources],
            maker.sample,
            maker.pose,
            batch_size=settings.batch_size,
            reuse=settings.reuse,
            seed=config.seed,
            first_step=step,
            budgets=budgets,
        )

    network, rng = StructureNetwork(), np.random.default_rng(0)
    mesh = devices.batch_mesh(settings.batch_size)
    optimizer = make_optimizer(settings.optimizer, settings.weight_decay)
    example = maker.pose(maker.sample(0, sources[0][0], rng), rng)
    state = initial_state(network, optimizer, example.inputs, config.seed)
    if config.init:
        known = flatten_dict(state.weights["params"], sep="/") | dict(
            read_weights(Path(config.init))
        )
        start = {"params": unflatten_dict(known, sep="/")}
        state = state._replace(weights=start, average=start)
    step = make_step(network, optimizer, config.seed, mesh)
    trained, progress = fit(state, step, batches_from, lambda _: {}, settings, folder, began, mesh)
    weights = flatten_dict(trained["params"], sep="/")
    write_weights(folder.export, weights, {})
    return weights
