"""What makes a data set be built again, and what stops a run from resuming."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import phenojax
from phenojax import InputError, io
from phenojax.datasets import code_digest, records
from phenojax.datasets.plants import PlantsInMemory
from phenojax.datasets.sources import Folder, Simulated, SimulatedCloseUps
from phenojax.training.workdir import has_same_records
from toy_plants import TINY, write_toy_folder

builders = pytest.importorskip("phenojax.datasets.builders", reason="needs TFDS")

FEW = {"train": 1, "val": 0, "test": 1, "points": 1500, "stages": ("seedling",)}


def digest(*sources):
    return PlantsInMemory(sources).digest


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Rewrites a file in a copy of the package, which the digests are then taken from."""
    package = tmp_path / "code" / "phenojax"
    skipped = shutil.ignore_patterns("models", "__pycache__")
    shutil.copytree(Path(phenojax.__file__).parent, package, ignore=skipped)
    monkeypatch.setattr(code_digest, "_ROOT", package.parent)

    def rewrite(name, change):
        (package / name).write_text(change((package / name).read_text("utf-8")), "utf-8")
        code_digest.code_digest.cache_clear()

    yield rewrite
    code_digest.code_digest.cache_clear()


def test_comments_docstrings_and_unrelated_code_build_nothing_again(edit):
    before = digest(Simulated("cotton"))
    edit("simulation/cotton.py", lambda text: f"# A remark.\n\n{text}\n# And another.\n")
    edit("simulation/scans.py", lambda text: text.replace('"""', '"""Reworded. ', 1))
    edit("training/loop.py", lambda text: text + "LIMIT = 1\n")
    assert digest(Simulated("cotton")) == before


@pytest.mark.parametrize(
    "name",
    [
        "simulation/blades.py",
        "geometry/sampling.py",
        "datasets/records.py",
        "scene/soil.py",
        "io/formats/ply.py",
    ],
)
@pytest.mark.slow
def test_any_code_that_makes_records_builds_them_again(edit, toy_folder, name):
    sources = Simulated("cotton"), Folder(str(toy_folder))
    before = set(map(digest, sources))
    edit(name, lambda text: text + "LIMIT = 1\n")
    assert not before & set(map(digest, sources))


def test_only_settings_that_shape_records_count():
    plain = digest(Simulated("soybean"))
    assert digest(Simulated("soybean", weight=3.0, budget=512)) == plain
    assert plain not in (digest(Simulated("soybean", seed=1)), digest(SimulatedCloseUps("soybean")))


def test_a_crop_box_builds_a_folder_again(tmp_path):
    sheet = write_toy_folder(tmp_path) / "samples.csv"
    before, rows = digest(Folder(str(tmp_path))), io.read_table(sheet).rows
    rows[0]["crop_box"] = "-99 -99 0 99 99 200"
    io.write_table(sheet, list(rows[0]), rows)
    assert digest(Folder(str(tmp_path))) != before


def test_records_have_one_digest_wherever_they_are_stored(toy_folder):
    sources = [Folder(str(toy_folder)), Simulated("cotton", **FEW)]
    both = (
        PlantsInMemory(sources),
        builders.Cotton(config=builders.PlantsConfig(name="plants", sources=sources)),
    )
    for dataset in both:
        dataset.prepare()
    assert both[0].records_digest() == both[1].records_digest()


@pytest.mark.slow
def test_a_run_resumes_after_an_edit_unless_its_records_change(edit, tmp_path, monkeypatch):
    overrides = TINY | {f"data.simulated.{key}": value for key, value in FEW.items()}
    overrides |= {"train.steps": 1, "train.optimizer": "adamw", "heads.organs": "none"}
    train = partial(phenojax.train, "cotton", tmp_path / "run", overrides)
    weights = train().card_entries()["weights_digest"]
    edit("simulation/cotton.py", lambda text: text + "UNUSED = 1\n")
    assert train().card_entries()["weights_digest"] == weights

    edit("datasets/records.py", lambda text: text + "_KEPT_POINTS = 700\n")
    monkeypatch.setattr(records, "_KEPT_POINTS", 700)
    with pytest.raises(InputError, match="this changed: the data"):
        train()


def write_lattice(folder, first_class=0):
    """Plain text, so that its bytes never change."""
    header = ["ply", "format ascii 1.0", "element vertex 512"]
    header += [f"property float {name}" for name in ("x", "y", "z", "scalar_class")]
    rows = [f"{x} {y} {z} {z % 2 if x + y + z else first_class}" for x, y, z in np.ndindex(8, 8, 8)]
    (folder / "plant.ply").write_bytes("\n".join([*header, "end_header", *rows, ""]).encode())
    (folder / "samples.csv").write_bytes(b"file,up,split\nplant.ply,z,train\n")
    return Folder(str(folder))


def test_a_run_of_the_first_release_resumes_on_its_own_folder_only(tmp_path):
    stored = "a3005b3185e60cf5"  # the `data_digest` that version 0.1.0 wrote for this folder
    relabelled = PlantsInMemory([write_lattice(tmp_path, first_class=1)])
    assert not has_same_records(tmp_path, relabelled, stored)
    assert has_same_records(tmp_path, PlantsInMemory([write_lattice(tmp_path)]), stored)
    assert not has_same_records(tmp_path, relabelled, stored)


@pytest.mark.slow
def test_a_simulated_run_of_the_first_release_resumes(tmp_path, caplog):
    simulated, stored = Simulated("cotton", **FEW), "3daf79d7bea35e4d"
    assert has_same_records(tmp_path / "alone", PlantsInMemory([simulated]), stored)
    assert "older version" not in caplog.text
    mixed = PlantsInMemory([write_lattice(tmp_path), simulated])
    assert has_same_records(tmp_path / "mixed", mixed, stored)
    assert "older version" in caplog.text
