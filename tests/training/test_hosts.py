"""Two hosts on loopback, of which the first is slow or fails."""

import os
import socket
import subprocess
import sys

import pytest

from toy_plants import TINY

pytestmark = pytest.mark.slow

# Runs the command, after making one of the trainer's functions wait and perhaps fail.
HOST = """
import sys, time
from pkgutil import resolve_name
from phenojax.commands.main import main

owner, name, seconds, failure, *command = sys.argv[1:]
owner = resolve_name(owner)
original = getattr(owner, name)

def hindered(*arguments):
    time.sleep(float(seconds))
    if failure:
        raise OSError(failure)
    return original(*arguments)

if "--process-id=0" in command:
    setattr(owner, name, hindered)
sys.exit(main(command))
"""
BUILD = ("phenojax.datasets.builders:PlantsBuilder", "prepare")


def two_hosts(folder, toy_folder, hindered, seconds=0, failure=""):
    """Each one's exit status and messages."""
    overrides = TINY | {"data.path": toy_folder, "train.steps": 2, "train.validations": 2}
    overrides |= {"train.optimizer": "adamw", "heads.organs": "none"}
    overrides |= {"data.cache": folder / "cache"}
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, "-c", HOST, *hindered, str(seconds), failure]
    command += ["train", "--config=cotton", f"--workdir={folder / 'run'}", "--processes=2"]
    command += [f"--coordinator={address}", *(f"--config.{k}={v}" for k, v in overrides.items())]
    loopback = os.environ | {"JAX_COORDINATOR_BIND_ADDRESS": address}
    logs, hosts = [folder / f"{number}.log" for number in range(2)], []
    try:
        for number, log in enumerate(logs):
            with log.open("wb") as stream:
                own = [*command, f"--process-id={number}"]
                hosts.append(subprocess.Popen(own, stderr=stream, env=loopback))
        return [host.wait(280) for host in hosts], [log.read_text("utf-8") for log in logs]
    finally:
        for host in hosts:
            host.kill()


def test_a_host_waits_for_a_build_that_outlasts_a_collective(toy_folder, tmp_path):
    statuses, messages = two_hosts(tmp_path, toy_folder, BUILD, seconds=40)
    assert statuses == [0, 0], messages
    assert "Waiting for the first host" in messages[1]
    assert (tmp_path / "run" / "export" / "card.json").exists()


@pytest.mark.parametrize(
    ("hindered", "work"),
    [
        (BUILD, "building the data set"),
        (("phenojax.training.workdir:Workdir", "save"), "scoring and saving a checkpoint"),
        (("phenojax.training.run", "final_scores"), "scoring and exporting the model"),
    ],
    ids=["build", "checkpoint", "export"],
)
def test_a_host_ends_with_the_first_hosts_message(toy_folder, tmp_path, hindered, work):
    statuses, messages = two_hosts(tmp_path, toy_folder, hindered, failure="the disk is full")
    assert statuses == [2, 2], messages
    assert f"phenojax: the first host failed while {work}: the disk is full" in messages[1]
