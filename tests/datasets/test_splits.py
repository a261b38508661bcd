from pathlib import Path

import pytest

from phenojax import InputError
from phenojax.datasets.splits import split_by_plant
from phenojax.io import Scan


def scan(file, plant=None, split=None, **more):
    return Scan(Path(file), file, plant=plant, split=split, **more)


def plants(scans):
    return {split: {s.plant for s in members} for split, members in split_by_plant(scans).items()}


def test_made_splits_keep_plants_whole_in_any_row_order():
    scans = [scan(f"{plant}_{day}.ply", f"p{plant}") for plant in range(20) for day in range(3)]
    made = plants(scans)
    assert [len(each) for each in made.values()] == [14, 3, 3]
    assert len(set.union(*made.values())) == 20
    assert plants(scans[::-1]) == made


def test_a_plant_in_two_splits_is_refused():
    with pytest.raises(InputError, match="plant 'a' is in both train and test"):
        split_by_plant([scan("1.ply", "a", "train"), scan("2.ply", "a", "test")])


def test_one_scan_under_two_names_is_refused_across_splits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("1.ply", "2.ply"):
        Path(name).write_bytes(b"the same")
    with pytest.raises(InputError, match=r"identical to 1\.ply"):
        split_by_plant([scan("1.ply", "a", "train"), scan("2.ply", "b", "test")])


def test_copies_follow_their_original_and_are_listed(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    start = bytes(2**16)
    for name, content in {"1.ply": b"a", "2.ply": b"a", "3.ply": b"b"}.items():
        Path(name).write_bytes(start + content)
    scans = [scan("1.ply", "a", "test"), scan("2.ply", "b"), scan("3.ply", "c"), scan("3.ply", "c")]
    assert plants(scans) == {"train": {"c"}, "val": set(), "test": {"a", "b"}}
    assert caplog.messages == ["2.ply is identical to 1.ply", "3.ply is listed more than once"]


def test_a_blank_split_follows_its_plant_and_val_comes_out_of_train():
    scans = [scan("1.ply", "a", "test"), scan("2.ply", "a"), scan("3.ply", "b"), scan("4.ply", "c")]
    made = plants(scans)
    assert made["test"] == {"a"}
    assert sorted(map(sorted, (made["train"], made["val"]))) == [["b"], ["c"]]


def test_a_single_plant_trains():
    assert plants([scan("1.ply", "a")]) == {"train": {"a"}, "val": set(), "test": set()}
