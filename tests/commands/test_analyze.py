import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import phenojax
from phenojax import io
from phenojax.commands.main import main
from toy_plants import BOLLS, HEIGHT_MM, LEAVES, toy_plant


def rows(path):
    return io.read_table(path).rows


def test_results_folder(toy_folder, toy_model, tmp_path):
    phenojax.analyze(toy_folder, toy_model, tmp_path, workers=1)
    plants = rows(tmp_path / "plants.csv")
    assert [row["plant"] for row in plants] == [f"00{i}" for i in range(6)]
    first = plants[0]
    assert list(first)[:5] == ["file", "plant", "unit", "split", "up"]
    assert (first["status"], first["scale_source"]) == ("ok", "unit")
    assert float(first["plant_height_mm"]) == pytest.approx(HEIGHT_MM, rel=0.02)
    assert (first["leaf_count"], first["boll_count"]) == (str(LEAVES), str(BOLLS))
    assert first["pod_count"] == ""  # the model has no such class, which is not a count of 0

    cloud = io.read(tmp_path / first["cloud"])
    np.testing.assert_array_equal(cloud.points, toy_plant(0).points)
    organs = [row for row in rows(tmp_path / "organs.csv") if row["file"] == first["file"]]
    assert {int(row["instance"]) for row in organs} >= set(cloud.instances) - {0}
    table = io.read_class_table(tmp_path / "clouds" / "classes.csv")
    assert (table[1], table[2]) == (("stem",), ("main_stem",))  # the graph parts them
    assert json.loads((tmp_path / "run.json").read_text())["model"]["hash"] == toy_model.digest()


def test_a_new_process_gives_the_same_labels_without_training_code(toy_run, toy_model, tmp_path):
    io.write_ply(tmp_path / "a.ply", replace(toy_plant(7), classes=toy_plant(7).classes[::-1]))
    program = (
        "import sys, phenojax; phenojax.analyze(*sys.argv[1:]);"
        "unwanted = {'tensorflow_datasets', 'grain', 'open3d', 'phenojax.training'};"
        "assert not unwanted & set(sys.modules)"
    )
    arguments = [tmp_path / "a.ply", toy_run / "export", tmp_path / "new"]
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
    io.write_ply(tmp_path / "a.ply", io.Cloud(toy_plant(7).points))  # labels in it are ignored
    phenojax.analyze(tmp_path / "a.ply", toy_model, tmp_path / "here")
    new, here = ((tmp_path / out / "clouds" / "a.ply").read_bytes() for out in ("new", "here"))
    assert new == here


def test_output_stays_in_the_input_frame_with_its_fields(toy_model, tmp_path):
    plant = toy_plant(7)
    points = plant.points[:, [1, 2, 0]] / 1000 + [5e6, 100, 4e5]  # y up, in metres
    points[3] = np.nan
    red = (np.arange(len(plant)) % 256).astype(np.uint8)
    io.write_ply(tmp_path / "a.ply", io.Cloud(points, fields={"red": red}))
    results = phenojax.analyze(tmp_path / "a.ply", toy_model, tmp_path / "out", unit="m", up="y")
    cloud = io.read(tmp_path / "out" / "clouds" / "a.ply")
    np.testing.assert_array_equal(cloud.points, np.delete(points, 3, axis=0))
    np.testing.assert_array_equal(cloud.fields["red"], np.delete(red, 3))
    assert results.plants[0]["plant_height_mm"] == pytest.approx(HEIGHT_MM, rel=0.02)
    organ = rows(tmp_path / "out" / "organs.csv")[0]
    centroid = cloud.points[cloud.instances == int(organ["instance"])].mean(0)
    np.testing.assert_allclose([float(organ[axis]) for axis in "xyz"], centroid, rtol=0, atol=2e-3)


def test_bad_scans_are_named_and_the_rest_are_written(toy_run, tmp_path, capsys):
    scans = tmp_path / "scans"
    io.write_ply(scans / "good.ply", toy_plant(7))
    io.write_ply(scans / "few.ply", toy_plant(7).select(np.arange(5)))
    (scans / "cut.ply").write_bytes((scans / "good.ply").read_bytes()[:5000])
    (scans / "empty.ply").touch()
    status = main(
        [
            "analyze",
            str(scans),
            f"--model={toy_run / 'export'}",
            f"--out={tmp_path / 'o'}",
            "--workers=1",
        ]
    )
    assert status == 1
    assert "Traceback" not in capsys.readouterr().err
    cut, empty, few, good = rows(tmp_path / "o" / "plants.csv")
    for row, cause in ((cut, "truncated"), (empty, "empty"), (few, "too few")):
        assert (row["status"], row["leaf_count"]) == ("failed", "")
        assert row["file"] in row["message"] and cause in row["message"]
    assert (good["status"], good["leaf_count"], good["plant_height_mm"]) == ("ok", str(LEAVES), "")
    assert "no_scale" in good["flags"]


def test_a_missing_export_is_a_wrong_call(toy_folder, tmp_path, capsys):
    assert main(["analyze", str(toy_folder), "--model=nowhere", f"--out={tmp_path / 'o'}"]) == 2
    assert "nowhere: not a model export" in capsys.readouterr().err
    assert not (tmp_path / "o").exists()


def test_evaluate_scores_the_test_split_as_training_did(toy_folder, toy_run, toy_model, capsys):
    assert main(["evaluate", str(toy_folder), f"--model={toy_run / 'export'}", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["split"], scores["scans"]) == ("test", 1)
    assert scores["miou"] == pytest.approx(toy_model.card.scores["test"][0]["miou"], abs=0.5)
    assert "mcov" in scores["classes"]["leaf"] and "mcov" not in scores["classes"]["boll"]
    assert phenojax.evaluate(toy_folder, toy_model, split="all")["scans"] == 6
