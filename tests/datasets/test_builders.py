import sys
from dataclasses import replace

import numpy as np
import pytest

from phenojax import InputError, io
from phenojax.datasets.label_space import SeenLabel, allowed_outputs, output_classes
from phenojax.datasets.records import make_record
from phenojax.datasets.sources import Folder
from phenojax.simulation import simulate_plant
from toy_plants import TOY_CLASSES, toy_plant, write_toy_folder

builders = pytest.importorskip("phenojax.datasets.builders", reason="needs TFDS")


def built(builder, *sources):
    dataset = builder(config=builders.PlantsConfig(name="plants", sources=sources))
    dataset.download_and_prepare()
    return dataset


def test_a_changed_label_rebuilds_the_cache(tmp_path):
    source = {"path": str(write_toy_folder(tmp_path))}
    first = built(builders.Cotton, source)
    assert built(builders.Cotton, source).data_dir == first.data_dir
    np.testing.assert_array_equal(first.plants("test")[0][0].classes, toy_plant(5).classes)

    edited = toy_plant(5)
    edited.classes[0] = 4
    io.write_ply(tmp_path / "toy_5.ply", edited)
    assert built(builders.Cotton, source).plants("test")[0][0].classes[0] == 4
    assert "tensorflow" not in sys.modules


def test_a_split_past_the_buffer_of_tfds_needs_no_tensorflow(tmp_path, monkeypatch):
    monkeypatch.setattr("tensorflow_datasets.core.shuffle.MAX_MEM_BUFFER_SIZE", 1000)
    folder = write_toy_folder(tmp_path, splits=("train",) * 3 + ("val",))
    assert len(built(builders.Cotton, {"path": str(folder)}).plants("train")[0]) == 3
    assert "tensorflow" not in sys.modules


def test_a_cache_may_have_brackets_in_its_path(toy_folder, tmp_path, monkeypatch):
    config = builders.PlantsConfig(name="plants", sources=[{"path": str(toy_folder)}])
    first = builders.Cotton(config=config, data_dir=tmp_path / "trial [2024]")
    first.prepare()
    again = builders.Cotton(config=config, data_dir=tmp_path / "trial [2024]")
    monkeypatch.delattr(Folder, "records")  # so nothing can be built again
    again.prepare()
    assert again.records_digest() == first.records_digest()
    np.testing.assert_array_equal(again.plants("test")[0][0].classes, toy_plant(5).classes)


def test_a_mix_keeps_each_sources_labels(toy_folder):
    simulated = {"train": 2, "val": 0, "test": 1, "points": 1500, "stages": ["mature"]}
    dataset = built(builders.Soybean, {"path": str(toy_folder)}, simulated)
    assert [len(plants) for plants in dataset.plants("train")] == [4, 2]
    assert 6 in dataset.plants("train")[1][1].classes
    outputs = output_classes(dataset.seen_labels())
    assert outputs == {0: ("leaf",), 1: ("stem",), 2: ("main_stem",), 4: ("boll",), 6: ("pod",)}
    allowed = allowed_outputs(np.array([1, 4, -1]), TOY_CLASSES, outputs)
    assert allowed.astype(int).tolist() == [[0, 1, 1, 0, 0], [0, 0, 0, 1, 0], [0] * 5]


def test_names_never_told_apart_are_one_output_under_a_standard_id():
    names = [("stem", "main_stem", "pod"), ("leaf",), ("tendril",)]
    labels = [SeenLabel(id_, each, False, False) for id_, each in enumerate(names)]
    assert output_classes(labels) == {0: names[1], 1: names[0], 8: names[2]}


def test_a_blank_up_is_found(tmp_path):
    plant = simulate_plant("cotton", 1, stage="defoliated", points=8000).cloud
    io.write_ply(tmp_path / "hanging.ply", replace(plant, points=-plant.points))
    (tmp_path / "samples.csv").write_text("file,up\nhanging.ply,\n")
    for up, sign in (("auto", 1), ("z", -1)):
        (record,) = Folder(str(tmp_path), up=up).records("train")
        lowest = record.classes[np.argsort(sign * record.points[:, 2])[:30]]
        assert (lowest == 2).mean() > 0.5  # the foot of the main stem


def test_records_are_upright_with_organs_numbered_apart():
    plant = toy_plant(0)
    instances = np.where(plant.classes == 0, plant.instances, 1)  # bolls and stem reuse leaf 1's
    lying = replace(plant, points=plant.points[:, [0, 2, 1]] + 5e9, instances=instances)
    record = make_record(lying, np.array([0, 1, 0]), TOY_CLASSES, thin=False)
    assert np.corrcoef(record.points[:, 2], plant.points[:, 2])[0, 1] > 0.9999
    assert not record.instances[record.classes == 1].any()
    assert record.instances.max() == 5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda plant: replace(plant, classes=None), "no labels"),
        (lambda plant: replace(plant, classes=plant.classes + 1), "class id 2, 5 has no name"),
        (lambda plant: plant.select(np.arange(5)), "5 points"),
    ],
)
def test_an_unusable_scan_is_named(tmp_path, change, cause):
    write_toy_folder(tmp_path)
    io.write_ply(tmp_path / "toy_1.ply", change(toy_plant(1)))
    with pytest.raises(InputError, match=rf"toy_1\.ply.*{cause}"):
        built(builders.Cotton, {"path": str(tmp_path)})
