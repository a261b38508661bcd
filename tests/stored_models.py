"""What release 0.1.0 stored, and what the tests share with `model/write_fixtures.py`."""

import shutil
import tarfile
from pathlib import Path

import jax
import numpy as np

from phenojax.inference.inputs import network_inputs, period_code

AWKWARD = "trial [2024] 50%25 #1 Müller 大豆"
RUN = {
    "data.cache": "memory",
    "network.widths": (24,),
    "network.encoder_blocks": (1,),
    "network.decoder_blocks": (),
    "network.expansion": 1,
    "sampling.points": 128,
    "sampling.samples": 1,
    "train.steps": 6,
    "train.validations": 2,
}


def unpacked(folder):
    with tarfile.open(Path(__file__).parent / "inference/exports/release_0_1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def sample():
    return np.random.default_rng(0).normal(size=(128, 3)) * [0.3, 0.3, 1]


def answers(model):
    """Some values of each of the network's outputs."""
    inputs = network_inputs(sample(), 128, model.network)._replace(period=period_code(2))
    apply = jax.jit(model.network.apply, compiler_options={"xla_backend_optimization_level": 0})
    outputs = [np.ravel(each) for each in jax.tree.leaves(apply(model.weights, *inputs))]
    return np.concatenate([each[:: 1 + len(each) // 23] for each in outputs]).tolist()


def unmerge(checkpoint):
    """Under a path such as `[2024]`, Orbax found nothing to merge, and wrote neither of these."""
    (checkpoint / "manifest.ocdbt").unlink()
    shutil.rmtree(checkpoint / "d")
