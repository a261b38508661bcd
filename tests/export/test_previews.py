import base64
import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import KDTree

from phenojax.core.classes import BACKGROUND, BUD, LEAF, STANDARD_CLASSES
from phenojax.export.report import write_preview
from phenojax.export.report.thinning import thin
from phenojax.simulation import simulate_plant
from phenojax.store.paths import Paths
from phenojax.traits import Measurements, measure_plant

NOTHING = Measurements({}, [], ["no_plant"])


def written(folder, points, classes, instances=None, measured=NOTHING, name="a"):
    instances = np.zeros(len(points), int) if instances is None else instances
    write_preview(Paths(folder), name, points, classes, instances, STANDARD_CLASSES, measured, True)
    script = Paths(folder).preview(name).read_text(encoding="ascii")
    return json.loads(script[script.index("{") : script.rindex(")")])


def unpacked(preview):
    packed = b"".join(base64.b64decode(layer["points"]) for layer in preview["layers"])
    cells = np.frombuffer(packed, "<u4")[:, None] >> np.array([0, 10, 20]) & 1023
    return cells * preview["step"] + preview["corner"]


@pytest.mark.parametrize("method", ["stem_base", "z_range"])
def test_what_is_drawn_is_what_was_measured(tmp_path, method):
    cloud = simulate_plant("cotton", seed=0, stage="bud").cloud
    points = cloud.points + np.array([5e6, -2e6, 300.0])  # as in a georeferenced scan
    settings = {"scaled": True, "base_offset_mm": 15, "methods": {"plant_height": method}}
    measured = measure_plant(points, cloud.classes, cloud.instances, STANDARD_CLASSES, **settings)
    preview = written(tmp_path, points, cloud.classes, cloud.instances, measured)

    assert preview["top"][2] == pytest.approx(measured.plant["plant_height_mm"], abs=0.01)
    length = np.linalg.norm(np.diff(preview["centreline"], axis=0), axis=1).sum()
    assert length + 15 == pytest.approx(measured.plant["main_stem_length_mm"], rel=0.02)
    shift = measured.drawing.top - preview["top"]
    assert KDTree(points).query(unpacked(preview) + shift)[0].max() < preview["step"]
    places = [[organ[axis] for axis in "xyz"] for organ in measured.organs]
    drawn = [organ["at"] for organ in preview["organs"]] + shift
    np.testing.assert_allclose(drawn, places, atol=0.01, rtol=0)


def test_a_rare_class_survives_and_the_room_and_floaters_are_cut_away():
    rng = np.random.default_rng(0)
    classes = rng.permutation(np.repeat([LEAF, BUD, BACKGROUND, -1], [400_000, 60, 800_000, 900]))
    points = rng.random((len(classes), 3))
    points[classes == BACKGROUND] *= 6
    points[np.flatnonzero(classes == LEAF)[:100]] = 1e4
    layers = dict(thin(points, classes, STANDARD_CLASSES))
    assert set(layers) == {"leaf", "bud", "background", "unlabelled"}
    assert len(layers["bud"]) > 15 and (classes[layers["bud"]] == BUD).all()
    rows = np.concatenate(list(layers.values()))
    assert len(rows) < 9000 and points[rows].max() < 1.2


def test_any_name_gives_the_same_small_file_twice(tmp_path):
    points = np.random.default_rng(0).random((50_000, 3))
    names = ['棉花 #1 100% "a"', "x" * 250, "..", "bad\udce9"]
    previews = [written(tmp_path, points, np.zeros(len(points), int), name=n) for n in names]
    assert all(preview == previews[0] for preview in previews)
    files = list((tmp_path / "report").iterdir())
    assert len(files) == len(names)
    assert all(file.name.isascii() and file.stat().st_size < 60_000 for file in files)


@pytest.mark.parametrize(("count", "class_id"), [(0, 0), (1, 0), (50, BACKGROUND), (50, -1)])
def test_scans_without_a_plant(tmp_path, count, class_id):
    preview = written(tmp_path, np.ones((count, 3), np.float32), np.full(count, class_id))
    assert len(unpacked(preview)) == count


def test_workers_import_no_plotting_library():
    code = "import sys, phenojax.export.report; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"plotly", "matplotlib", "jax"} & set(modules)
