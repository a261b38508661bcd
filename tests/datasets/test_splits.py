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


def test_one_scan_under_two_names_is_refused_across_splits():
    with pytest.raises(InputError, match=r"identical to 1\.ply"):
        split_by_plant(
            [scan("1.ply", "a", "train"), scan("2.ply", "b", "test", duplicate_of="1.ply")]
        )


def test_a_blank_split_follows_its_plant_and_val_comes_out_of_train():
    scans = [scan("1.ply", "a", "test"), scan("2.ply", "a"), scan("3.ply", "b"), scan("4.ply", "c")]
    made = plants(scans)
    assert made["test"] == {"a"}
    assert sorted(map(sorted, (made["train"], made["val"]))) == [["b"], ["c"]]


def test_a_single_plant_trains():
    assert plants([scan("1.ply", "a")]) == {"train": {"a"}, "val": set(), "test": set()}
