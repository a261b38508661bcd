import json
import re
import runpy
import shutil
import subprocess
import sys
import time

import jax
import numpy as np
import pytest

import phenojax
from phenojax import InputError, io
from phenojax.commands.main import main
from phenojax.datasets.sources import source_of
from phenojax.inference.card import BUNDLED, NESTED
from phenojax.simulation import STAGES
from phenojax.training.config import CONFIGS, STRUCTURE, flattened, load_config, with_overrides
from phenojax.training.structure import graph_source_of
from phenojax.training.workdir import Workdir
from toy_plants import TINY, toy_plant

PACKAGED = sorted(path.stem for path in CONFIGS.glob("*.py"))


def test_a_run_learns_logs_and_exports_its_best_weights(toy_run):
    card = json.loads((toy_run / "export" / "card.json").read_text())
    assert card["scores"]["test"][0]["miou"] > 90
    assert card["scores"]["test"][0]["classes"]["leaf"]["mcov"] > 90
    outputs = [(each["id"], each["names"], each["has_instances"]) for each in card["classes"]]
    assert outputs == [(0, ["leaf"], True), (1, ["stem", "main_stem"], False), (4, ["boll"], False)]

    log = io.read_table(toy_run / "metrics.csv")
    scored = [
        pair for pair in zip(log.numbers("val_score"), log.numbers("step"), strict=True) if pair[0]
    ]
    assert len(scored) == 2
    assert card["training"]["chosen_step"] == max(scored)[1]
    assert (toy_run / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(toy_folder, toy_model, tmp_path):
    overrides = TINY | {"data.path": toy_folder, "train.checkpoint_seconds": 0.2}
    command = [sys.executable, CONFIGS.parent / "launch.py", f"--config={CONFIGS / 'cotton.py'}"]
    command += [f"--workdir={tmp_path}", *(f"--config.{k}={v}" for k, v in overrides.items())]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and len(list(tmp_path.glob("checkpoints/[0-9]*"))) < 2:
            time.sleep(0.02)
        process.kill()
    assert not (tmp_path / "export").exists()

    resumed = subprocess.run(command, capture_output=True, text=True)
    assert resumed.returncode == 0, resumed.stderr
    assert "Resuming from step" in resumed.stderr
    weights = phenojax.load_model(tmp_path / "export").weights
    jax.tree.map(np.testing.assert_array_equal, weights, toy_model.weights)


def test_a_run_never_resumes_onto_other_settings_or_data(toy_run, toy_folder, tmp_path):
    with pytest.raises(InputError, match=r"train\.steps \(was 400, now 401\)"):
        phenojax.train("cotton", toy_run, TINY | {"data.path": toy_folder, "train.steps": 401})
    moved = shutil.copytree(toy_folder, tmp_path / "moved")
    edited = toy_plant(0)
    edited.classes[0] = 0
    io.write_ply(moved / "toy_0.ply", edited)
    with pytest.raises(InputError, match="this changed: the data"):
        phenojax.train("cotton", toy_run, TINY | {"data.path": moved})


def test_a_run_resumes_though_its_network_has_gained_a_setting(tmp_path):
    Workdir(tmp_path, {"seed": 0}, {}).export.mkdir()
    defaults = {"network.detail": False}
    with pytest.raises(InputError, match=r"network\.detail \(was False, now True\)"):
        Workdir(tmp_path, {"seed": 0, "network.detail": True}, defaults)
    Workdir(tmp_path, {"seed": 0} | defaults, defaults)
    assert "network.detail" in (tmp_path / "settings.json").read_text()


def test_a_run_resumes_though_the_config_has_gained_a_key(tmp_path):
    Workdir(tmp_path, {"seed": 0}, {}).export.mkdir()
    with pytest.raises(InputError, match=r"sampling\.turns \(was 1, now 2\)"):
        Workdir(tmp_path, {"seed": 0, "sampling.turns": 2}, {})
    Workdir(tmp_path, {"seed": 0, "sampling.turns": 1}, {})


def test_a_finished_first_run_is_not_exported_again(toy_folder, toy_run, tmp_path):
    settings = TINY | {"data.path": str(toy_folder)}
    first = tmp_path / "first.py"
    first.write_text(
        "from phenojax.training.config import load_config, with_overrides\n"
        f"def get_config(): return with_overrides(load_config('cotton'), {settings!r})\n"
    )
    card = shutil.copytree(toy_run, tmp_path / "run" / "init") / "export" / "card.json"
    card.write_text(older := json.dumps(json.loads(card.read_text()) | {"phenojax_version": "0"}))
    phenojax.train("cotton", tmp_path / "run", settings | {"init": first, "train.steps": 1})
    assert card.read_text() == older


def test_a_pod_model_must_have_seen_close_ups(toy_folder, toy_run, tmp_path):
    overrides = TINY | {"data.path": toy_folder, "pod_model": toy_run / "export"}
    with pytest.raises(InputError, match="not trained on close-ups"):
        phenojax.train("cotton", tmp_path, overrides)


@pytest.mark.parametrize("name", PACKAGED)
def test_every_config_names_only_what_exists(name):
    config = with_overrides(load_config(name), {})
    for key in ("init", "teacher", *NESTED):
        assert config[key] in ("", *BUNDLED, *PACKAGED), key
    assert dict(config.paper_settings).keys() <= flattened(config).keys()
    simulated = [config.data.simulated.to_dict(), *config.data.more]
    if config.data.dataset == STRUCTURE:
        sources = map(graph_source_of, config.data.more)
    else:
        sources = (source_of(dict(each), config.data.dataset) for each in simulated)
    for source in sources:
        if getattr(source, "stages", ()):
            assert set(source.stages) <= set(STAGES[source.crop])


@pytest.mark.parametrize("name", PACKAGED)
def test_every_config_gives_its_command_and_no_figure(name):
    text = runpy.run_path(str(CONFIGS / f"{name}.py"))["__doc__"]
    assert f"python launch.py --config=configs/{name}.py" in text
    assert not re.search(r"\b\d", text)


@pytest.mark.slow
def test_without_data_a_run_simulates_its_plants(tmp_path):
    few = {f"data.simulated.{split}": 2 for split in ("train", "val", "test")}
    few |= {"data.simulated.points": 2000, "data.simulated.stages": ("mature",)}
    model = phenojax.train("soybean", tmp_path, TINY | few | {"train.steps": 2})
    assert model.card.class_table[6] == ("pod",)
    assert all(output.simulated_only for output in model.card.classes)
    assert model.card.scores["test"][0]["simulated"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--config.train.stpes=3", "unknown config key train.stpes; did you mean train.steps?"),
        ("--config.train.steps=many", "train.steps: 'many' is not a value like"),
        ("--config.train.steps=0", "train.steps: 0 is too small"),
        ("--config.data.path=nowhere", "nowhere: no such file or folder"),
        ("--config=maize", "maize: no such config file"),
    ],
)
def test_a_wrong_call_names_its_cause(option, message, tmp_path, capsys):
    assert main(["train", "--config=cotton", f"--workdir={tmp_path}", option]) == 2
    assert message in capsys.readouterr().err
