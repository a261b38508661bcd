import numpy as np
import pytest

from phenojax.core.errors import InputError
from phenojax.io import Cloud, read
from phenojax.scene import has_coarse_coordinates, scene_of

UTM = np.array([512_345.0, 5_648_349.0, 120.0])


def is_coarse(points):
    return has_coarse_coordinates(points, np.ones(len(points), bool))


def single(points):
    return points.astype(np.float32).astype(float)


@pytest.fixture(scope="module")
def plant(cotton):
    """In metres, and 0.6 m tall."""
    return cotton * 0.6 / np.ptp(cotton[:, 2])


@pytest.mark.parametrize("unit", [1, 39.37, 1000])
def test_rounding_is_judged_against_the_plant_in_any_unit(plant, unit):
    coarse = [plant.round(2), single(plant.round(2)), (plant + UTM).round(2), single(plant + UTM)]
    coarse += [single(plant + np.array([0, 512_345, 0])), plant.round(2)[:300]]
    fine = [plant, plant.round(3), plant + UTM, single(plant + 1000), plant[:120].repeat(9, axis=0)]
    assert [is_coarse(points * unit) for points in coarse] == [True] * len(coarse)
    assert [is_coarse(points * unit) for points in fine] == [False] * len(fine)


def test_a_height_map_is_not_rounded(plant):
    x, y = np.mgrid[:80, :80].reshape(2, -1) / 80
    assert not is_coarse(np.column_stack([x, y, np.sin(3 * x + y * y)]))
    assert is_coarse(np.column_stack([plant[:, :2].round(2), plant[:, 2]]))


def test_the_scene_flags_clouds_and_meshes(plant):
    assert "coarse_coordinates" not in scene_of(Cloud(plant.round(3))).flags
    assert "coarse_coordinates" in scene_of(Cloud(plant.round(2))).flags
    mesh = Cloud(plant[:3000].round(2), faces=np.arange(3000).reshape(-1, 3))
    assert "coarse_coordinates" in scene_of(mesh).flags


def test_a_wide_floor_does_not_hide_it(plant):
    floor = np.random.default_rng(0).uniform(-3, 3, (30_000, 3)) * [1, 1, 0.001]
    points = np.vstack([plant, floor]).round(2)
    assert not is_coarse(points)
    assert "coarse_coordinates" in scene_of(Cloud(points)).flags


def test_a_ruined_scan_is_told_how_to_export(plant):
    for points in (
        single(plant / 3 + UTM),
        single(plant / 3 + UTM[1] * np.array([1, 1, 0])),
        plant.round(),
    ):
        with pytest.raises(InputError, match=r"coarse_coordinates.*Export it again"):
            scene_of(Cloud(points))
    with pytest.raises(InputError, match="lie in one plane"):
        scene_of(Cloud(plant * [1, 1, 0]))


def test_files_written_by_other_programs_are_not_flagged(shared):
    paths = [*shared.glob("data/*/*.ply"), *shared.glob("formats/*.p[lc][yd]")]
    assert paths
    assert [path.name for path in paths if is_coarse(read(path).finite().points)] == []
