"""A scan is known by its content, and a plant by its place in it."""

import builtins
import io as streams
import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from phenojax import InputError, io
from phenojax.store import opened_store, plan
from phenojax.store.names import Names
from toy_plants import BOLLS, HEIGHT_MM, LEAVES
from trials import POINTS, Trial, box, contents, flags, place_of, toy_row, without_bolls


def bolls(rows):
    return {row["plant"]: row["boll_count"] for row in rows}


@pytest.fixture
def opened(monkeypatch):
    """How often each file's name has been opened."""
    counts, open_ = Counter(), streams.open

    def counting(file, *arguments, **keywords):
        counts[Path(file) if isinstance(file, str | Path) else None] += 1
        return open_(file, *arguments, **keywords)

    for module in (streams, builtins):
        monkeypatch.setattr(module, "open", counting)
    return counts


def test_an_archived_scan_keeps_its_result_through_any_edit_of_the_sheet(trial):
    trial.run()
    trial.save("a.ply")
    for name in ("a.ply", "b.ply"):
        (trial.scans / name).unlink()
    trial.sheet("file,plant,line,notes", "a.ply,A,L,", "b.ply,B2,L,tall")
    rows = trial.run()
    assert bolls(rows) == {"A": 0, "B2": BOLLS}
    assert all("scan_missing" in flags(row) for row in rows)
    assert {organ["plant"] for organ in trial.results.organs} == {"A", "B2"}
    heights = [row["plant_height_mm"] for row in trial.run(unit="cm")]
    assert heights == pytest.approx([10 * HEIGHT_MM] * 2, rel=0.03)


@pytest.mark.parametrize("change", ["rename", "copy", "move_results"])
def test_a_corrected_scan_keeps_one_row_wherever_it_goes(trial, tmp_path, change):
    trial.run(group_by="line")
    saved = trial.save("a.ply")
    if change == "rename":
        (trial.scans / "a.ply").rename(trial.scans / "a1.ply")
        trial.sheet("file,plant,line", "a1.ply,A,L", "b.ply,B,L")
    elif change == "copy":
        trial.scans = shutil.copytree(trial.scans, tmp_path / "copy")
    else:
        trial.out = shutil.move(trial.out, tmp_path / "deeper" / "results")
    first, _ = rows = trial.run()
    assert (
        bolls(rows) == {"A": 0, "B": BOLLS} and (trial.out / first["cloud"]).read_bytes() == saved
    )
    assert trial.table("groups.csv")[0]["boll_count_n"] == "2"


def test_swapped_names_take_their_clouds_along(trial):
    trial.run()
    before = [(trial.clouds / name).read_bytes() for name in ("a.ply", "b.ply")]
    trial.add("a.ply", 1)
    trial.add("b.ply", 0)
    assert [row["cloud"] for row in trial.run()] == ["clouds/a.ply", "clouds/b.ply"]
    assert [(trial.clouds / name).read_bytes() for name in ("b.ply", "a.ply")] == before


def test_twins_get_a_row_each_only_while_both_are_listed(trial):
    trial.add("b.ply", 0)
    rows = trial.run(group_by="line")
    assert ["duplicate_scan" in flags(row) for row in rows] == [False, True]
    (group,) = trial.table("groups.csv")
    assert (group["n_scans"], group["n_check"], group["leaf_count_n"]) == ("2", "1", "1")
    trial.save("b.ply")
    trial.sheet("file,plant,line", "a.ply,A,L")
    (row,) = trial.run()
    assert (row["file"], row["boll_count"]) == ("a.ply", 0) and "duplicate_scan" not in flags(row)


def test_a_copy_under_another_plants_name_is_pointed_out(trial):
    trial.run()
    trial.add("c.ply", 0)
    trial.sheet("file,plant", "c.ply,C")
    assert "a copy of a.ply, and replaces the row that was A" in trial.run()[0]["message"]


def test_new_bytes_replace_a_result_but_not_a_correction(trial):
    trial.run()
    trial.save("a.ply")
    for name, seed in (("a.ply", 5), ("b.ply", 6)):
        trial.add(name, seed)
    a, b = trial.run()
    assert {"scan_changed", "corrected"} <= flags(a) and a["boll_count"] == 0
    np.testing.assert_array_equal(io.read(trial.out / b["cloud"]).points, toy_row(6).points)
    (trial.clouds / "a.ply").unlink()
    a, _ = trial.run()
    assert not {"scan_changed", "corrected"} & flags(a)
    np.testing.assert_array_equal(io.read(trial.out / a["cloud"]).points, toy_row(5).points)


@pytest.mark.parametrize("fault", ["cut file", "three points", "bad cell", "bad box", "empty box"])
def test_a_failure_never_replaces_a_result(trial, fault):
    good, tables = trial.run(), [trial.table(name) for name in ("plants.csv", "organs.csv")]
    files = contents(trial.scans)
    cells = {"bad cell": "inch,", "bad box": ",1 2 3", "empty box": f",{box(9)}"}
    if fault == "cut file":
        (trial.scans / "a.ply").write_bytes(b"ply\n")
    elif fault == "three points":
        io.write_ply(trial.scans / "a.ply", toy_row(0).select(np.arange(3)))
    else:
        trial.sheet("file,plant,line,unit,crop_box", f"a.ply,A,L,{cells[fault]}", "b.ply,B,L,,")
    a, _ = trial.run(up="auto" if fault == "three points" else "z")
    assert trial.results.failed == [a] and "The earlier result stands" in a["message"]
    assert (a["verdict"], a["plant_height_mm"]) == ("check", good[0]["plant_height_mm"])
    assert len(trial.table("organs.csv")) == len(tables[1])
    for path, content in files.items():
        path.write_bytes(content)
    trial.run()
    assert [trial.table(name) for name in ("plants.csv", "organs.csv")] == tables


@pytest.fixture
def pair(tmp_path):
    trial = Trial(tmp_path)
    trial.add("t.ply", 0, 1)
    trial.boxes = lambda **cells: trial.sheet(
        "file,plant,crop_box", *(f"t.ply,{name},{cell}" for name, cell in cells.items())
    )
    return trial


def test_plants_of_one_scan_share_one_reading_and_one_cloud(pair, opened):
    pair.boxes(B=box(1), A=box(0))
    b, a = pair.run()
    assert opened[pair.scans / "t.ply"] == 2  # to hash it, and to read it
    assert (a["cloud"], a["plant_in_scan"], b["plant_in_scan"]) == (b["cloud"], 1, 2)
    cloud = io.read(pair.out / a["cloud"])
    np.testing.assert_array_equal(cloud.fields["scalar_plant"], np.repeat([1, 2], POINTS))
    again = Trial(pair.out.parent / "again").run(pair.clouds)
    assert [row["plant_height_mm"] for row in again] == [row["plant_height_mm"] for row in (b, a)]


def test_a_correction_stays_in_its_place_whatever_the_boxes(pair):
    pair.boxes(A=box(0), B=box(1))
    pair.run()
    saved = pair.save("t.ply")
    pair.boxes(B=box(1, 500), A=box(0, 500))
    b, a = rows = pair.run()
    assert bolls(rows) == {"A": 0, "B": BOLLS} and "corrected" in flags(a) - flags(b)
    pair.boxes(A=box(1), B=box(0))
    assert bolls(pair.run()) == {"A": BOLLS, "B": 0}
    assert (pair.clouds / "t.ply").read_bytes() == saved


def test_a_wider_box_adds_points_to_a_corrected_plant(pair):
    pair.boxes(A=box(0, 130))  # it holds one boll, and cuts a leaf
    pair.run()
    saved = pair.save("t.ply")
    pair.boxes(A=box(0))
    (row,) = pair.run()
    assert row["plant_height_mm"] == pytest.approx(HEIGHT_MM, rel=0.03)
    assert (row["leaf_count"], row["boll_count"]) == (LEAVES, BOLLS - 1)
    assert (pair.clouds / "t.ply").read_bytes() == saved
    assert (io.read(pair.out / row["cloud"]).classes[:POINTS] != 7).all()


def test_crop_boxes_of_separate_runs_add_up(pair):
    pair.run(crop_box=box(0))
    pair.save("t.ply")
    rows = pair.run(crop_box=box(1))
    assert [(row["plant_in_scan"], row["boll_count"]) for row in rows] == [(1, 0), (2, BOLLS)]


def test_a_correction_follows_a_scan_that_is_parted_and_joined_again(pair):
    pair.run()
    pair.save("t.ply", lambda cloud: without_bolls(cloud, 0))
    pair.boxes(A=box(0), B=box(1))
    assert bolls(pair.run()) == {"A": 0, "B": BOLLS}
    pair.save("t.ply", lambda cloud: without_bolls(cloud, 1))
    pair.boxes(both="")
    assert bolls(pair.run()) == {"both": 0}


def test_a_box_moved_off_a_corrected_plant_leaves_the_correction_there(pair):
    pair.boxes(A=box(0))
    pair.run()
    pair.save("t.ply")
    pair.boxes(A=box(1))
    (row,) = pair.run()
    assert row["boll_count"] == BOLLS and "outside every crop box" in row["message"]
    pair.boxes(A=box(0, 500))
    assert bolls(pair.run()) == {"A": 0}


def test_an_edit_where_boxes_overlap_reaches_both_plants(pair):
    pair.boxes(A="-200 -200 -9 505 200 400", B=box(1))
    _, before = pair.run()
    pair.save("t.ply", lambda cloud: without_bolls(cloud, 1))
    _, after = pair.run()
    assert (after["leaf_count"], after["boll_count"]) == (before["leaf_count"], 0)
    assert set(place_of(io.read(pair.out / after["cloud"]))) == {0, 1}


@pytest.mark.parametrize("suffix", ["ply", "txt"])
def test_adding_a_scan_opens_no_other_scan_or_cloud(tmp_path, opened, suffix):
    trial, write = Trial(tmp_path), io.write_ply if suffix == "ply" else io.write_text
    for seed in range(3):
        opened.clear()
        write(trial.scans / f"s{seed}.{suffix}", toy_row(seed))
        trial.run()
    assert {path.stem for path in opened if path and path.suffix == f".{suffix}"} & {
        "s0",
        "s1",
    } == set()
    assert opened[trial.scans / f"s2.{suffix}"] and len(trial.results.plants) == 3


def test_planning_and_a_refused_run_write_nothing(trial):
    trial.run()
    trial.save("a.ply")
    trial.type(1, reviewed="yes")
    (trial.clouds / "b.ply").unlink()
    trial.sheet("file,plant", "b.ply,C")
    before = contents(trial.out)
    with opened_store(trial.out) as store:
        made_by = {"command": "measure", "methods": {}}
        assert len(plan(store, io.find_scans([trial.scans]), made_by, {}).tasks) == 2
    with pytest.raises(InputError, match="no column"):
        trial.run(group_by="block")
    assert contents(trial.out) == before


def test_naming_many_scans_of_one_name_tries_each_number_once(monkeypatch):
    names, tried = Names([], ["fused", "fused_3"]), []
    monkeypatch.setattr(names, "is_free", lambda n: tried.append(n) or Names.is_free(names, n))
    taken = [names.take("fused") for _ in range(500)]
    assert taken[:3] == ["fused", "fused_2", "fused_4"] and len(set(taken)) == 500
    assert len(tried) < 3 * 500


@pytest.mark.parametrize("name", [b"M\xfcller.ply", "é".encode() * 125 + b".ply", b"[a] 100%.ply"])
def test_any_file_name_works_and_can_be_mended(tmp_path, name):
    trial = Trial(tmp_path)
    try:
        trial.add(os.fsdecode(name), 0)
    except (OSError, UnicodeError):
        pytest.skip("this file system refuses the name")
    (row,) = trial.run()
    trial.type(0, reviewed="yes")
    assert "reviewed" in flags(trial.run()[0]) and (trial.out / row["cloud"]).exists()
    (trial.scans / os.fsdecode(name)).rename(trial.scans / "a.ply")
    (row,) = trial.run()
    assert Path(row["file"]).name == "a.ply" and "reviewed" in flags(row)


def test_a_missing_file_never_takes_another_folders_row(tmp_path):
    first, second = Trial(tmp_path), Trial(tmp_path)
    second.scans = tmp_path / "week2"
    first.add("p.ply", 0)
    first.sheet("file,plant,week", "p.ply,P,1")
    first.run()
    second.scans.mkdir()
    second.sheet("file,plant,week", "p.ply,P,2")
    assert [row["status"] for row in second.run()] == ["ok", "failed"]
    second.add("p.ply", 1)
    assert [(row["week"], row["status"]) for row in second.run()] == [("1", "ok"), ("2", "ok")]


def test_a_changed_scan_keeps_one_row_when_it_moves(trial, tmp_path):
    trial.run()
    trial.save("a.ply")
    trial.add("a.ply", 5)
    trial.run()
    trial.scans = trial.scans.rename(tmp_path / "moved")
    a, _ = trial.run()
    assert {"corrected", "scan_changed"} <= flags(a)


def test_a_cloud_may_be_renamed_together_with_its_scan(trial):
    trial.run()
    trial.save("a.ply")
    trial.run()
    for folder in (trial.scans, trial.clouds):
        (folder / "a.ply").rename(folder / "c.ply")
    trial.sheet("file,plant", "c.ply,A", "b.ply,B")
    a, _ = trial.run()
    assert (a["cloud"], a["boll_count"], a["message"]) == ("clouds/c.ply", 0, "")


def test_copies_with_a_crop_box_each_count_no_plant_twice(pair):
    pair.add("u.ply", 0, 1)
    pair.sheet("file,plant,crop_box", f"t.ply,A,{box(0)}", f"u.ply,B,{box(1)}")
    pair.run()
    pair.save("t.ply")
    pair.sheet("file,plant,crop_box", f"u.ply,A,{box(0)}", f"t.ply,B,{box(1)}")
    assert bolls(pair.run()) == {"A": 0, "B": BOLLS}
    pair.boxes(A=box(0), B=box(1, 500))
    assert [(row["plant"], row["boll_count"]) for row in pair.run()] == [("A", 0), ("B", BOLLS)]


def test_rows_that_name_no_usable_file_or_box_fail_alone(pair):
    pair.boxes(A="1 2", B="3 4")
    assert [row["status"] for row in pair.run()] == ["failed"] * 2
    pair.sheet("file,plant,crop_box", f"t.ply,A,{box(0)}", f"{'x' * 300}.ply,C,", ",D,")
    rows = {row["plant"]: row["status"] for row in pair.run()}
    assert rows == {"A": "ok", "C": "failed", "D": "failed"}
