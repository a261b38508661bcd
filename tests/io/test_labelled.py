import numpy as np
import pytest

import phenojax
from phenojax.core.errors import InputError
from phenojax.io import Cloud, find_scans, write_ply
from phenojax.io.labelled import read_labelled

POINTS = np.random.default_rng(0).random((200, 3))
ZEROS = np.zeros(200, int)


@pytest.mark.parametrize("instances", [None, ZEROS])
def test_a_class_field_of_zeros_is_no_labelling(tmp_path, instances):
    write_ply(tmp_path / "in" / "a.ply", Cloud(POINTS, ZEROS, instances))
    with pytest.raises(InputError, match="no organ labels"):
        read_labelled(*find_scans([tmp_path / "in"]))
    (plant,) = phenojax.measure(tmp_path / "in", tmp_path / "out", up="z").plants
    assert plant["status"] == "failed" and "no organ labels" in plant["message"]


@pytest.mark.parametrize(
    ("classes", "instances", "tables"),
    [
        (ZEROS + 1, None, {}),
        (ZEROS, ZEROS + 1, {}),
        (ZEROS, None, {"classes.csv": "id,name\n0,stem\n"}),
        (ZEROS, None, {"samples.csv": "file,class_names\na.ply,0=leaf\n"}),
    ],
)
def test_a_cloud_can_be_of_one_class(tmp_path, classes, instances, tables):
    write_ply(tmp_path / "a.ply", Cloud(POINTS, classes, instances))
    for name, text in tables.items():
        (tmp_path / name).write_text(text)
    np.testing.assert_array_equal(read_labelled(*find_scans([tmp_path])).classes, classes)
