"""Plants among pots, tables, walls, stakes and floaters."""

import numpy as np
import pytest

from phenojax.io import read
from phenojax.scene import find_scene, scene_of
from phenojax.simulation.props import in_pot
from poses import degrees, turn


@pytest.mark.parametrize(
    ("props", "found"),
    [
        ({}, {"table"}),
        ({"table": False}, set()),
        ({"table": False, "seen": 0.8}, set()),
        ({"handles": True}, {"table"}),
        ({"square": True}, {"table"}),
        ({"wall": True}, {"table", "wall"}),
        ({"stake": True}, {"table", "stake"}),
    ],
)
def test_only_the_plant_is_left(cotton, props, found):
    potted, rotation = in_pot(cotton, 1, **props), turn(2)
    scene = find_scene(potted.points @ rotation.T / 40, pot_diameter_mm=potted.pot_diameter)
    assert set(scene.found) == found | {"pot", "soil", "floaters"}
    assert degrees(scene.up, rotation[:, 2]) < 2
    assert scene.background[~potted.is_plant].mean() > 0.99
    assert scene.background[potted.is_plant].mean() < 0.01
    height = np.ptp(cotton[:, 2])
    assert np.ptp(potted.points[~scene.background, 2]) == pytest.approx(height, rel=0.02)
    if "square" in props:
        assert (scene.mm_per_unit, scene.flags) == (None, ("no_pot_rim",))
    else:
        assert (scene.mm_per_unit, scene.flags) == (pytest.approx(40, rel=0.01), ())


def test_a_pot_seen_only_from_above(cotton):
    rng = np.random.default_rng(0)
    rim = rng.uniform([-110, -110, -1], [110, 110, 0], (15_000, 3))
    rim = rim[np.abs(np.hypot(rim[:, 0], rim[:, 1]) - 100) < 10]
    scene = find_scene(np.concatenate([cotton, rim]) @ turn(3).T)
    assert degrees(scene.up, turn(3)[:, 2]) < 3
    assert scene.background[len(cotton) :].all()
    assert scene.background[: len(cotton)].mean() < 0.01


def test_a_turntable_is_no_pot_and_gives_no_scale(cotton):
    disc = np.random.default_rng(0).uniform([-200, -200, -1], [200, 200, 0], (20_000, 3))
    disc = disc[np.hypot(disc[:, 0], disc[:, 1]) < 200]
    scene = find_scene(np.concatenate([cotton, disc]), pot_diameter_mm=200)
    assert (scene.up_source, scene.mm_per_unit, scene.flags) == ("table", None, ("no_pot_rim",))
    assert scene.background[len(cotton) :].mean() > 0.99


@pytest.mark.parametrize("potted", [False, True])
def test_mirroring_doubling_order_and_place_change_nothing(cotton, potted):
    points = in_pot(cotton, 1).points if potted else cotton
    scene, rows = find_scene(points, pot_diameter_mm=200), np.arange(len(points))
    for picked, signs, shift in [
        (rows, [-1, 1, 1], 0),
        (np.tile(rows, 2), 1, 0),
        (np.random.default_rng(0).permutation(rows), 1, 0),
        (rows, 1, 5e6),
    ]:
        other = find_scene(points[picked] * signs + shift, pot_diameter_mm=200)
        assert np.array_equal(other.background, scene.background[picked])
        assert other.up == pytest.approx(scene.up * signs, abs=1e-6)
        assert (other.mm_per_unit, other.flags) == (pytest.approx(scene.mm_per_unit), scene.flags)


@pytest.mark.parametrize(
    ("name", "up"),
    [
        ("houseplant.splat", [0, -1, 0]),
        ("maize_iphone.xyz", [0, 0, 1]),
        ("wheat_planteye.ply", [0, 0, 1]),
    ],
)
def test_real_raw_scans(shared, name, up):
    scene = scene_of(read(shared / "data/raw" / name))
    assert degrees(scene.up, np.array(up)) < 5
    assert "pot" in scene.found
    assert 0.3 < scene.background.mean() < 0.7


def test_tie_points_are_flagged(shared):
    assert "sparse_scan" in scene_of(read(shared / "data/raw/metashape_ties_s3g1.ply")).flags
