import json
import logging
import os
import shutil

import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest

import phenojax
from phenojax import InputError
from phenojax.inference.storage import read_arrays, write_arrays
from phenojax.training.checkpoints import saved_checkpoints
from phenojax.training.schedule import Progress
from phenojax.training.workdir import Workdir
from stored_models import AWKWARD, RUN, unmerge, unpacked


@pytest.fixture
def released(tmp_path):
    return unpacked(tmp_path / AWKWARD)


def resumed(released):
    paths = {"data.path": released / "plants", "teacher": released / "exports" / "nested"}
    phenojax.train("cotton", released / "run", RUN | paths)
    return phenojax.load_model(released / "run" / "export")


@pytest.mark.slow
def test_a_finished_run_of_the_first_release_exports_the_same_weights(released):
    unmerge(released / "run" / "checkpoints" / "6" / "arrays")
    before = phenojax.load_model(released / "run" / "export")
    after = resumed(released)
    assert (before.card.format_version, after.card.format_version) == (2, 3)
    jax.tree.map(np.testing.assert_array_equal, after.weights, before.weights)


@pytest.mark.slow
def test_an_unfinished_run_of_the_first_release_goes_on_where_it_was(released, caplog):
    run = released / "run"
    unbroken = phenojax.load_model(run / "export").arrays()
    for later in ("export", "checkpoints/6"):
        shutil.rmtree(run / later)
    caplog.set_level(logging.INFO, "phenojax")
    arrays = resumed(released).arrays()
    assert "Resuming from step 3" in caplog.text
    assert [path.name for path in saved_checkpoints(run / "checkpoints")] == ["3", "6"]
    assert read_arrays(run / "checkpoints" / "6" / "arrays")["state/step"] == 6
    # No loss depends on the embedding's bias, so it follows rounding, which differs with JAX.
    for name in unbroken.keys() - {"known_plants", "params/organs/output/bias"}:
        np.testing.assert_allclose(arrays[name], unbroken[name], atol=1e-4)


def test_the_last_two_checkpoints_are_kept_and_a_damaged_one_is_named(tmp_path):
    folder, like = Workdir(tmp_path / AWKWARD, {}, {}), {"b": np.zeros(2), "a": (np.zeros(()),)}
    for step in (8, 9, 10):
        folder.save({"b": np.full(2, step), "a": (np.array(-step),)}, Progress(step))
    checkpoints = folder.path / "checkpoints"
    assert {path.name for path in checkpoints.iterdir()} == {"9", "10"}
    np.testing.assert_equal(folder.restore(like), ({"b": [10, 10], "a": (-10,)}, Progress(10)))
    with pytest.raises(InputError, match="not of this run's network"):
        folder.restore(like | {"b": np.zeros(3)})

    arrays = checkpoints / "10" / "arrays"
    changed = read_arrays(arrays) | {"b": np.full(2, 11)}
    shutil.rmtree(arrays)
    with pytest.raises(InputError, match="10: damaged; delete it"):
        folder.restore(like)
    write_arrays(arrays, changed)
    with pytest.raises(InputError, match="10: damaged; delete it"):
        folder.restore(like)
    shutil.rmtree(arrays.parent)
    assert folder.restore(like)[1].step == 9


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX names and permissions")
def test_a_checkpoint_is_one_of_orbax_with_the_usual_permissions(tmp_path):
    before = os.umask(0o002)
    try:
        Workdir(tmp_path / "[2024] **?", {}, {}).save({"a": np.arange(3)}, Progress(4))
    finally:
        os.umask(before)
    step = (tmp_path / "[2024] **?").rename(tmp_path / "run") / "checkpoints" / "4"
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in step.parent.rglob("*")}
    assert modes == {(True, 0o775), (False, 0o664)}
    assert ocp.PyTreeCheckpointer().restore(step / "arrays")["a"].tolist() == [0, 1, 2]
    assert ocp.Checkpointer(ocp.JsonCheckpointHandler()).restore(step / "progress")["step"] == 4


def test_a_newer_run_folder_is_refused(tmp_path):
    (tmp_path / "export").mkdir()
    (tmp_path / "settings.json").write_text(json.dumps({"format_version": 9}))
    with pytest.raises(InputError, match="format 9 needs a newer phenojax"):
        Workdir(tmp_path, {}, {})
