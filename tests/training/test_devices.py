import socket
import subprocess
import sys

import jax.flatten_util
import numpy as np
import pytest

import phenojax
from phenojax import io
from toy_plants import TINY

pytestmark = pytest.mark.slow


def test_two_processes_train_as_one_does(toy_folder, tmp_path):
    overrides = TINY | {"data.path": toy_folder, "train.steps": 6, "train.validations": 1}
    overrides |= {"train.optimizer": "adamw", "heads.organs": "none"}
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, "-m", "phenojax", "train", "--config=cotton", "--processes=2"]
    command += [f"--coordinator={address}", f"--workdir={tmp_path / 'two'}"]
    command += [f"--config.{key}={value}" for key, value in overrides.items()]
    hosts = [subprocess.Popen([*command, f"--process-id={number}"]) for number in range(2)]
    try:
        assert [host.wait(600) for host in hosts] == [0, 0]
    finally:
        for host in hosts:
            host.kill()

    one = phenojax.train("cotton", tmp_path / "one", overrides)
    losses = [
        io.read_table(tmp_path / n / "metrics.csv").numbers("train_loss") for n in ("one", "two")
    ]
    np.testing.assert_allclose(*losses, rtol=1e-3)
    two = phenojax.load_model(tmp_path / "two" / "export")
    ours, theirs = (jax.flatten_util.ravel_pytree(model.weights)[0] for model in (one, two))
    assert np.abs(ours - theirs).mean() < 1e-4


def test_the_gpu_path_trains_and_labels_as_the_cpu_path_does(
    toy_folder, toy_run, tmp_path, monkeypatch
):
    """Device search, mixed precision and batched votes, on whichever device there is."""
    monkeypatch.setenv("PHENOJAX_GPU_PATH", "1")
    overrides = {"init": toy_run / "export", "data.path": toy_folder, "train.steps": 20}
    scores = phenojax.train("finetune", tmp_path, overrides).card.scores
    on_cpu = phenojax.load_model(toy_run / "export").card.scores["test"][0]["miou"]
    assert abs(scores["before"][0]["miou"] - on_cpu) < 2
    assert scores["test"][0]["miou"] > 90
