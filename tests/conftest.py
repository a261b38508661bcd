import os
from pathlib import Path

import pytest

import phenojax
from toy_plants import TINY, write_toy_folder

REPOSITORY = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session", autouse=True)
def _own_caches(tmp_path_factory):
    """Tests neither read nor fill the user's caches."""
    os.environ["TFDS_DATA_DIR"] = str(tmp_path_factory.mktemp("tfds"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real scans and format samples, which is not part of the repository."""
    folder = REPOSITORY.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real scans in ../shared")
    return folder


@pytest.fixture(scope="session")
def open3d():
    reason = 'needs Open3D: pip install ".[papers]"'
    return pytest.importorskip("open3d", reason=reason, exc_type=ImportError)


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    return write_toy_folder(tmp_path_factory.mktemp("toys"))


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory, toy_folder):
    """The work folder of a finished run."""
    workdir = tmp_path_factory.mktemp("run")
    phenojax.train("cotton", workdir, TINY | {"data.path": toy_folder})
    return workdir


@pytest.fixture(scope="session")
def toy_model(toy_run):
    return phenojax.load_model(toy_run / "export")
