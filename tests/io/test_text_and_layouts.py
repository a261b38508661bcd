"""Text clouds as people save them, and labels as other programs lay them out."""

import numpy as np
import pytest

from phenojax.core.errors import InputError
from phenojax.io import find_scans, read, read_scan

POINTS = [[1.5, -2.0, 3.25], [4.0, 5.5, 6.0]]


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, **layout):
        (tmp_path / "a.txt").write_bytes(text.encode())
        return read(tmp_path / "a.txt", **layout)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2 3.25\n4 5.5 6",
        "\ufeff1.5,-2,3.25\r\n4,5.5,6\r\n",
        "1.5, -2, 3.25,\n\n4, 5.5, 6,\n,,,\n",
        "X;Y;Z\n1,5;-2;3,25\n4;5,5;6\n",
        "1,5 -2 3,25\n4 5,5 6\n",
        '"x","y","z"\n"1,5","-2","3,25"\n"4","5,5","6"\n',
        "Plot 7, scanned 2024\n\nz (mm)\ty (mm)\tx (mm)\n3.25\t-2\t1.5\n6\t5.5\t4\n",
        "//X Y Z\n2\n1.5 -2 3.25\n# a comment\n4 5.5 6\n",
        "1\n1.5 -2 3.25\n1\n4 5.5 6\n",
        ",x,y,z\n0,1.5,-2,3.25\n1,4,5.5,6\n",
        '"x" "y" "z"\n"1" 1.5 -2 3.25\n"2" 4 5.5 6\n',
        "0,1,2\n1.5,-2,3.25\n4,5.5,6\n",
        "name,x,y,z\na,1.5,-2,3.25\nb,4,5.5,6\n",
    ],
)
def test_spellings_of_one_cloud(read_text, text):
    assert read_text(text).points.tolist() == POINTS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 3\n4 5", "line 2 has 2 values"),
        ("1 2\n4 5 6\n", "line 1 is not a point"),
        ("1 2 3\n4 five 6\n", "line 2: 'five' is not a number"),
        ("1,234 2.5 3\n4 5 6\n", "one decimal mark"),
        ("x,y,z\n1,5,2,5,3,5\n", "Decimal commas need another separator"),
        ("1 2 3\n#DIV/0! 5 6\n", "line 2: '#DIV/0!' is not a number"),
        ("a,b,c\n1,2,3\n", "no x, y and z"),
        ("".join(f"{row} 0.5 0.5 0.5\n" for row in range(9)), "row numbers"),
        ("x y z class\n1 2 3 0.5\n", "whole numbers"),
    ],
)
def test_unclear_text_is_refused(read_text, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(text)


def test_missing_coordinates_stay_as_records(read_text):
    cloud = read_text("x,y,z\n1,2,3\nNA,5,\n")
    assert (len(cloud), len(cloud.finite())) == (2, 1)


def test_labels_after_cloudcompare(read_text):
    cloud = read_text("//X Y Z Class scalar_INSTANCE\n1 2 3 4.0 7.0\n1 2 3 nan nan\n1 2 3 -3 -1\n")
    assert cloud.classes.tolist() == [4, -1, -1]
    assert cloud.instances.tolist() == [7, 0, 0]
    assert cloud.classes.dtype == np.int32
    assert not cloud.fields


def test_labels_are_never_guessed(read_text):
    text = "1 2 3 0 0.6 0.8 4\n4 5 6 1 0 0 2\n"
    assert read_text(text).classes is None
    assert list(read_text(text).fields) == ["nx", "ny", "nz", "column_7"]
    assert read_text(text, columns="x y z nx ny nz label").classes.tolist() == [4, 2]


def test_named_classes_get_standard_ids(read_text):
    text = "x y z Organ\n1 2 3 0\n1 2 3 1\n1 2 3 2\n1 2 3 -1\n"
    cloud = read_text(text, class_field="organ", class_names="0=Main stem; 1=leaves; 2=tassel")
    assert cloud.classes.tolist() == [2, 0, 8, -1]
    with pytest.raises(InputError, match="class 2, which class_names does not name"):
        read_text(text, class_field="organ", class_names={0: "stem", 1: "leaf"})


def test_instances_from_zero_need_saying_so(read_text):
    text, columns = "5 2 3 0 0\n1 2 3 1 0\n1 2 3 0 6\n", "x y z instance semantic"
    with pytest.raises(InputError, match="first_instance"):
        read_text(text, columns=columns)
    assert read_text(text, columns=columns, first_instance=0).instances.tolist() == [1, 3, 2]
    assert read_text(text, columns=columns, first_instance=1).instances.tolist() == [0, 1, 0]


def test_a_sheet_gives_the_layout(tmp_path):
    (tmp_path / "a.txt").write_text("1 2 3 1\n5 2 3 0\n")
    (tmp_path / "samples.csv").write_text(
        "file,columns,class_names\na.txt,x y z class,0=stem 1=pod"
    )
    (scan,) = find_scans([tmp_path])
    assert scan.classes == {1: ("stem",), 6: ("pod",)}
    assert read_scan(scan).classes.tolist() == [6, 1]


def test_s3dis_folders(tmp_path):
    folder = tmp_path / "plant" / "Annotations"
    folder.mkdir(parents=True)
    for name in ("leaf_1", "mainstem_1", "pod_1", "pod_2", "stem_1"):
        (folder / f"{name}.txt").write_text("1.5 2 3 10 20 30\n")
    (scan,) = find_scans([tmp_path])
    cloud = read_scan(scan)
    assert cloud.classes.tolist() == [0, 2, 6, 6, 1]
    assert cloud.instances.tolist() == [1, 0, 2, 3, 0]
    assert cloud.fields["green"].tolist() == [20] * 5
