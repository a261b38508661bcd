import os
from pathlib import Path

import pytest

import phenojax
from toy_plants import TINY, write_toy_folder

REPOSITORY = Path(__file__).resolve().parents[1]
SLOW_FIXTURES = {"toy_run", "shared", "browser"}


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    """A test is slow if it needs a trained model, the real scans or a browser."""
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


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
