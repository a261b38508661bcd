import logging
import sys
from dataclasses import replace

import numpy as np
import pytest

import phenojax
from phenojax import InputError, io
from phenojax.datasets.sources import Folder
from toy_plants import TOY_CLASSES, toy_plant

pytestmark = pytest.mark.slow


@pytest.fixture
def clouds(toy_folder, toy_model, tmp_path):
    phenojax.analyze(toy_folder, toy_model, tmp_path / "out", workers=1)
    return tmp_path / "out" / "clouds"


def files(folder):
    return {scan.file for scans in Folder(str(folder))._splits.values() for scan in scans}


def test_only_changed_or_reviewed_clouds_are_learned_from(clouds):
    resaved = io.read(clouds / "toy_0.ply").select(slice(None, None, -1))
    fields = {name.removeprefix("scalar_"): v.astype("f4") for name, v in resaved.fields.items()}
    io.write_ply(clouds / "toy_0.ply", replace(resaved, fields=fields))
    with pytest.raises(InputError, match="its own mistakes"):
        files(clouds)

    changed = io.read(clouds / "toy_1.ply")
    changed.classes[0] = 4
    io.write_ply(clouds / "toy_1.ply", changed)
    rows = io.read_table(clouds / "samples.csv").rows
    rows[2]["reviewed"] = "x"
    io.write_table(clouds / "samples.csv", list(rows[0]), rows)
    assert files(clouds) == {"toy_1.ply", "toy_2.ply"}


def test_a_new_class_is_learned_from_partial_labels(clouds, toy_run, tmp_path, caplog, monkeypatch):
    monkeypatch.setitem(sys.modules, "phenojax.datasets.builders", None)  # it must not need TFDS
    for path in clouds.glob("*.ply"):
        cloud = io.read(path)
        cloud.classes[np.isin(cloud.classes, (1, 2)) & (cloud.points[:, 2] < 40)] = 8
        cloud.classes[::2] = io.UNLABELLED
        io.write_ply(path, cloud)
    io.write_class_table(clouds, io.read_class_table(clouds / "classes.csv") | {8: ("hypocotyl",)})
    caplog.set_level(logging.INFO, "phenojax")
    overrides = {"init": toy_run / "export", "data.path": clouds, "train.steps": 150}
    model = phenojax.train("finetune", tmp_path / "run", overrides | {"train.learning_rate": 0.01})

    stems = {1: ("stem",), 2: ("main_stem",)}  # the graph parted them in the clouds
    assert model.card.class_table == TOY_CLASSES | stems | {8: ("hypocotyl",)}
    before, after = (model.card.scores[key][0]["classes"] for key in ("before", "test"))
    assert before["hypocotyl"]["iou"] == 0 and after["hypocotyl"]["iou"] > 60
    assert "before training" in caplog.text and "after training" in caplog.text
    plant = toy_plant(20)
    classes = model.predict(plant.points).classes
    assert (np.where(classes == 2, 1, classes) == plant.classes).mean() > 0.9


def test_finetuning_needs_a_model_and_data(toy_folder, tmp_path):
    with pytest.raises(InputError, match="give the model to start from"):
        phenojax.train("finetune", tmp_path, {"data.path": toy_folder})
    with pytest.raises(InputError, match="needs a labelled folder"):
        phenojax.train("finetune", tmp_path, {"init": "cotton"})


def test_training_sees_the_plant_without_its_pot(tmp_path):
    scans = phenojax.simulate("soybean", 1, 3, tmp_path, "mature", 30_000, pot=True)
    (record,) = Folder(str(scans)).records("train")
    classes = io.read(next(scans.glob("*.ply"))).classes
    assert (classes == 7).mean() > 0.3 and (record.classes == 7).mean() < 0.03
    assert (record.classes != 7).sum() >= 0.99 * (classes != 7).sum()
