import pytest

from trials import Trial


@pytest.fixture
def trial(tmp_path):
    """Two scans, a and b, with a sheet; not run yet."""
    trial = Trial(tmp_path)
    trial.add("a.ply", 0)
    trial.add("b.ply", 1)
    trial.sheet("file,plant,line", "a.ply,A,L", "b.ply,B,L")
    return trial
