"""A package that an install may lack is named before any work starts."""

import json
import shutil
import sys
from dataclasses import replace

import pytest

import phenojax
from phenojax import InputError, io
from phenojax.commands.main import main
from phenojax.geometry.outliers import require_open3d
from phenojax.inference.card import export_folder

PAPERS = r'need Open3D, but it is not installed.*pip install "\.\[papers\]"'


@pytest.fixture
def without_open3d(monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)


@pytest.fixture(scope="module")
def filtering_model():
    model = phenojax.load_model("seedling")
    sampling = replace(model.card.sampling, filters=True)
    return model.replace(replace(model.card, sampling=sampling), model.weights)


def test_training_with_filters_asks_for_open3d(without_open3d, tmp_path):
    with pytest.raises(InputError, match=PAPERS):
        phenojax.train("soybean_pvsegnet", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("config", "key"), [("finetune", "init"), ("soybean", "teacher")])
def test_training_from_a_model_with_filters_asks_for_open3d(
    config, key, without_open3d, filtering_model, toy_folder, tmp_path
):
    phenojax.inference.save_model(filtering_model, tmp_path / "model")
    overrides = {key: tmp_path / "model", "data.path": toy_folder}
    with pytest.raises(InputError, match=PAPERS):
        phenojax.train(config, tmp_path / "run", overrides)
    assert not (tmp_path / "run").exists()


def test_analyze_asks_for_open3d(without_open3d, toy_folder, tmp_path, capsys):
    card = shutil.copytree(export_folder("seedling"), tmp_path / "model") / "card.json"
    entries = json.loads(card.read_text())
    entries["sampling"]["filters"] = True
    card.write_text(json.dumps(entries))
    call = ["analyze", str(toy_folder), f"--model={card.parent}", f"--out={tmp_path / 'results'}"]
    assert main(call) == 2
    assert "[papers]" in capsys.readouterr().err
    assert not (tmp_path / "results").exists()


def test_evaluate_asks_for_open3d(without_open3d, filtering_model, toy_folder):
    with pytest.raises(InputError, match=PAPERS):
        phenojax.evaluate(toy_folder, filtering_model)


def test_an_open3d_that_does_not_start_names_the_missing_library(tmp_path, monkeypatch):
    (tmp_path / "open3d.py").write_text("raise ImportError('libusb-1.0.so.0: cannot open it')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "open3d", raising=False)
    with pytest.raises(InputError, match=r"does not start \(libusb"):
        require_open3d()


def test_an_e57_file_without_pye57_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pye57", None)
    (tmp_path / "a.e57").write_bytes(b"ASTM-E57" + bytes(1016))
    with pytest.raises(InputError, match=r"a\.e57: E57 files need .* Save the scan as PLY"):
        io.read(tmp_path / "a.e57")
