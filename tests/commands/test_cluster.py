"""A Dask cluster on loopback whose workers come late, or are lost."""

import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from phenojax import InputError
from phenojax.commands import cluster

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed", reason="needs the `cluster` extra")


@pytest.fixture
def background():
    with ThreadPoolExecutor(1) as pool:
        yield pool


@pytest.fixture
def empty(background, monkeypatch, caplog):
    """It closes before `background`, which ends a run that a failed test left waiting."""
    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.05)
    monkeypatch.delenv("XLA_PYTHON_CLIENT_PREALLOCATE", raising=False)
    caplog.set_level(logging.INFO, "phenojax")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=0, **local) as started:
        yield started


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_no_workers_is_said_again_until_one_joins(empty, background, monkeypatch, caplog):
    monkeypatch.setattr(cluster, "_REMINDER_SECONDS", 0.2)
    calls = [("XLA_PYTHON_CLIENT_PREALLOCATE",)]
    run = background.submit(list, cluster.on_cluster(os.getenv, calls, empty.scheduler_address))
    wait_until(lambda: caplog.text.count("has no workers") > 1)
    assert f"dask worker {empty.scheduler_address}" in caplog.text
    empty.scale(1)
    assert run.result(60) == [(calls[0], "false")]  # so it does not take the whole GPU


def test_losing_every_worker_is_said_at_once(empty, background, caplog, tmp_path):
    def held(folder):
        (folder / "begun").touch()
        while not (folder / "go").exists():
            time.sleep(0.05)
        return "done"

    empty.scale(1)
    empty.wait_for_workers(1, 60)
    run = background.submit(list, cluster.on_cluster(held, [(tmp_path,)], empty.scheduler_address))
    wait_until((tmp_path / "begun").exists)
    assert "no workers" not in caplog.text
    empty.scale(0)
    wait_until(lambda: "has no workers" in caplog.text)
    empty.scale(1)
    wait_until(lambda: "A worker has joined" in caplog.text)
    (tmp_path / "go").touch()
    assert run.result(60) == [((tmp_path,), "done")]


def test_losing_the_scheduler_ends_the_wait(empty, background, caplog):
    run = background.submit(list, cluster.on_cluster(abs, [(1,)], empty.scheduler_address))
    wait_until(lambda: "has no workers" in caplog.text)
    empty.close()
    with pytest.raises(InputError, match="lost"):
        run.result(120)
