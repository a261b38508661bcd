"""Runs that are repeated, added to, interrupted and spread out."""

import errno
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

import phenojax
from phenojax import InputError, io
from phenojax.commands import workers
from phenojax.commands.run import Run
from phenojax.pipeline.labelling import FileLabels
from phenojax.store import opened_store
from toy_plants import LEAVES, TOY_CLASSES, toy_plant, write_toy_folder

pytestmark = pytest.mark.slow

TABLES = ("plants.csv", "organs.csv", "series.csv", "clouds/samples.csv")


def tables(folder):
    return [(folder / name).read_bytes() for name in TABLES]


def edit_sheet(path, row, **cells):
    rows = io.read_table(path).rows
    rows[row] |= cells
    io.write_table(path, list(rows[row]), rows)


@pytest.fixture
def scans(tmp_path):
    return write_toy_folder(tmp_path / "scans", ["train"] * 3)


@pytest.fixture
def done(monkeypatch):
    """The names of the scans that this process has worked on since it was last asked."""
    names, process = [], workers.process
    monkeypatch.setattr(workers, "process", lambda job: names.append(job.task.name) or process(job))
    return lambda: [names.pop(0) for _ in list(names)]


def test_only_scans_whose_file_or_settings_changed_are_done_again(scans, tmp_path, done):
    out = tmp_path / "out"
    phenojax.measure(scans, out)
    first = tables(out)
    assert len(done()) == 3
    (scans / "toy_0.ply").touch()
    phenojax.measure(scans, out)
    assert (done(), tables(out)) == ([], first)

    edit_sheet(scans / "samples.csv", 0, plant="renamed")
    edit_sheet(scans / "samples.csv", 1, unit="cm")
    io.write_ply(scans / "toy_2.ply", toy_plant(9))
    phenojax.measure(scans, out)
    assert done() == ["toy_1", "toy_2"]
    phenojax.measure(scans, tmp_path / "fresh")
    assert tables(out) == tables(tmp_path / "fresh")

    done()
    phenojax.measure(scans, out, methods=["plant_height:z_range"])
    assert len(done()) == 3


def test_another_model_redoes_its_scans_and_flags_the_others(scans, toy_model, tmp_path, done):
    phenojax.analyze(scans, toy_model, tmp_path / "out")
    other = toy_model.replace(replace(toy_model.card, crop="any"), toy_model.weights)
    done()
    plants = phenojax.analyze(scans / "toy_1.ply", other, tmp_path / "out", up="z").plants
    assert done() == ["toy_1"]
    assert ["earlier_settings" in row["flags"] for row in plants] == [True, False, True]


def test_next_weeks_scans_add_to_the_folder_and_moved_ones_keep_their_rows(tmp_path, done):
    for week, scale in ((1, 1), (2, 2)):
        folder = write_toy_folder(tmp_path / f"week{week}", ["train"])
        io.write_ply(folder / "toy_0.ply", toy_plant(week))
        edit_sheet(folder / "samples.csv", 0, date=f"2026-06-0{week}", unit="", scale=scale)
        results = phenojax.measure(folder, tmp_path / "out")
    assert [row["cloud"] for row in results.plants] == ["clouds/toy_0.ply", "clouds/toy_0_2.ply"]
    assert results.series[0]["scan_count"] == 2
    assert {row["cloud"] for row in results.organs} == {row["cloud"] for row in results.plants}
    before = tables(tmp_path / "out")
    done()
    phenojax.measure(shutil.move(tmp_path / "week1", tmp_path / "archive"), tmp_path / "out")
    assert (done(), tables(tmp_path / "out")) == ([], before)


def test_a_corrected_cloud_is_measured_and_never_overwritten(scans, toy_model, tmp_path):
    out = tmp_path / "out"
    phenojax.analyze(scans, toy_model, out)
    path = out / "clouds" / "toy_1.ply"
    cloud = io.read(path)
    leaf = cloud.instances == np.bincount(cloud.instances[cloud.classes == 0]).argmax()
    io.write_ply(
        path, replace(cloud, classes=np.where(leaf, 8, cloud.classes)).select(slice(None, None, -1))
    )
    io.write_class_table(out / "clouds", TOY_CLASSES | {8: ("tendril",)})
    edit_sheet(out / "clouds" / "samples.csv", 2, reviewed="Yes", note="looks right")
    kept = {name: (out / "clouds" / name).read_bytes() for name in ("toy_1.ply", "toy_2.ply")}

    plants = phenojax.analyze(scans / "toy_0.ply", toy_model, out, up="z").plants
    assert "corrected" in plants[1]["flags"] and plants[1]["leaf_count"] == LEAVES - 1
    io.write_ply(scans / "toy_1.ply", toy_plant(9))
    plants = phenojax.analyze(scans, toy_model, out, grouping="euclidean").plants
    marks = [
        {"corrected", "reviewed", "scan_changed"} & set(row["flags"].split(";")) for row in plants
    ]
    assert marks == [set(), {"corrected", "scan_changed"}, {"reviewed"}]
    assert kept == {name: (out / "clouds" / name).read_bytes() for name in kept}
    assert io.read_class_table(out / "clouds" / "classes.csv")[8] == ("tendril",)
    assert io.read_table(out / "clouds" / "samples.csv").rows[2]["note"] == "looks right"

    path.write_bytes(b"half saved")
    (row,) = phenojax.analyze(scans, toy_model, out).failed
    assert row["leaf_count"] == LEAVES - 1 and "toy_1.ply is not used" in row["message"]
    assert path.read_bytes() == b"half saved"


@pytest.mark.parametrize("name", ["toy_1.ply", "organs.csv", "classes.csv"])
def test_a_full_disk_or_an_open_table_leaves_the_earlier_tables(scans, tmp_path, monkeypatch, name):
    out = tmp_path / "out"
    phenojax.measure(scans, out)
    before, rename = tables(out), Path.replace

    def refuse(draft, target):
        if target.name == name and (name.endswith(".ply") or ".drafts" not in target.parts):
            raise OSError(errno.ENOSPC, "refused")
        return rename(draft, target)

    edit_sheet(scans / "samples.csv", 1, unit="cm")
    with monkeypatch.context() as patch, pytest.raises((OSError, InputError), match="refused"):
        patch.setattr(Path, "replace", refuse)
        phenojax.measure(scans, out)
    assert tables(out) == before
    for folder in (out, tmp_path / "fresh"):
        phenojax.measure(scans, folder)
    assert tables(out) == tables(tmp_path / "fresh") != before


def relabelled(path, new_class, where):
    cloud = io.read(path)
    io.write_ply(path, replace(cloud, classes=np.where(where(cloud), new_class, cloud.classes)))


def test_added_classes_keep_their_ids_and_can_be_renamed(scans, tmp_path):
    out = tmp_path / "out"
    phenojax.measure(scans, out)
    relabelled(out / "clouds" / "toy_0.ply", 8, lambda cloud: cloud.instances == 1)
    relabelled(out / "clouds" / "toy_1.ply", 9, lambda cloud: cloud.instances == 1)
    for name in ("tendrl", "tendril"):
        table = TOY_CLASSES | {8: (name,), 9: ("nodule",)}
        io.write_class_table(out / "clouds", table)
        organs = phenojax.measure(scans, out).organs
        assert [row["organ"] for row in organs if row["instance"] == 1] == [name, "nodule", "leaf"]
        assert io.read_class_table(out / "clouds" / "classes.csv") == table


def test_archived_scans_keep_their_rows_and_a_mended_typo_leaves_none(scans, tmp_path):
    edit_sheet(scans / "samples.csv", 0, file="toy0.ply")
    assert len(phenojax.measure(scans, tmp_path / "out").failed) == 1
    edit_sheet(scans / "samples.csv", 0, file="toy_0.ply")
    (scans / "toy_1.ply").unlink()
    plants = {row["file"]: row for row in phenojax.measure(scans, tmp_path / "out").plants}
    assert [row["leaf_count"] for row in plants.values()] == [LEAVES] * 3
    assert "scan_missing" in plants["toy_1.ply"]["flags"]


def test_another_crop_box_replaces_the_row_and_a_copy_is_flagged(scans, tmp_path):
    for top in (150, 400):
        box = f"-99,-99,-1,99,99,{top}"
        results = phenojax.measure(scans / "toy_0.ply", tmp_path / "out", up="z", crop_box=box)
    assert [row["leaf_count"] for row in results.plants] == [LEAVES]
    copy = shutil.copy(scans / "toy_0.ply", scans / "copy.ply")
    both = [scans / "toy_0.ply", copy]
    plants = phenojax.measure(both, tmp_path / "out", up="z", crop_box=box).plants
    assert ["duplicate_scan" in row["flags"] for row in plants] == [False, True]


def test_only_what_the_user_typed_stays_in_the_clouds_sheet(scans, toy_model, tmp_path):
    out, sheet = tmp_path / "out", tmp_path / "out" / "clouds" / "samples.csv"
    edit_sheet(scans / "samples.csv", 0, **{"Reviewed?": "JS"})
    phenojax.analyze(scans, toy_model, out)
    for row in (1, 2):
        edit_sheet(sheet, row, reviewed="yes")
    (out / "clouds" / "toy_1.ply").unlink()
    edit_sheet(scans / "samples.csv", 0, split="")
    phenojax.analyze(scans, toy_model, out)
    cells = [(row["split"], row["reviewed"]) for row in io.read_table(sheet).rows]
    assert cells == [("", ""), ("train", ""), ("train", "yes")]
    with pytest.raises(InputError, match="the results of `analyze`"):
        phenojax.measure(scans, out)


def test_the_scale_outlives_a_pot_that_the_user_cut_away(tmp_path):
    scans = phenojax.simulate("soybean", 1, 3, tmp_path / "scans", "mature", 40_000, pot=True)
    (scan,) = scans.glob("*.ply")
    (first,) = phenojax.measure(scan, tmp_path / "out", pot_diameter=200).plants
    cloud = io.read(tmp_path / "out" / first["cloud"])
    io.write_ply(tmp_path / "out" / first["cloud"], cloud.select(cloud.classes != 7))
    for diameter in (200, 400):
        (row,) = phenojax.measure(scan, tmp_path / "out", pot_diameter=diameter).plants
        assert row["plant_height_mm"] == pytest.approx(
            first["plant_height_mm"] * diameter / 200, rel=0.01
        )


def test_a_second_run_in_the_same_folder_is_refused(scans, tmp_path):
    with opened_store(tmp_path / "out"), pytest.raises(InputError, match="another run"):
        phenojax.measure(scans, tmp_path / "out")


def test_groups_follow_later_runs(scans, tmp_path):
    with pytest.raises(InputError, match="no column 'line'"):
        phenojax.measure(scans, tmp_path / "out", group_by="line")
    phenojax.measure(scans, tmp_path / "out", group_by="Split")
    edit_sheet(scans / "samples.csv", 0, split="val")
    phenojax.measure(scans, tmp_path / "out")
    rows = io.read_table(tmp_path / "out" / "groups.csv").rows
    assert {row["split"] for row in rows} == {"train", "val"}


def test_a_crashed_worker_fails_one_scan(scans, tmp_path):
    class Crashing(FileLabels):
        def read(self, scan):
            return os._exit(1) if scan.file == "toy_1.ply" else super().read(scan)

    run = Run.of(scans, tmp_path / "out", (), workers=2)
    plants = run.start(Crashing(), TOY_CLASSES, {"command": "measure"}).plants
    assert [row["status"] for row in plants] == ["ok", "failed", "ok"]
    assert "toy_1.ply: its worker crashed" in plants[1]["message"]


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    """Scans with a bad one among them, under a non-ASCII path, and an unbroken run's tables."""
    folder = write_toy_folder(tmp_path_factory.mktemp("大豆 été") / "scans", ["train"] * 24)
    (folder / "toy_5.ply").write_bytes(b"ply\n")
    (folder / "toy_6.ply").rename(folder / "棉花 #6.ply")
    edit_sheet(folder / "samples.csv", 6, file="棉花 #6.ply")
    assert len(phenojax.measure(folder, folder.parent / "unbroken", workers=1).failed) == 1
    return folder, tables(folder.parent / "unbroken")


def started(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_for_clouds(process, out, count):
    while process.poll() is None and len(list(out.glob("clouds/*.ply"))) < count:
        time.sleep(0.005)


def test_a_killed_run_on_all_cores_ends_with_the_tables_of_an_unbroken_one(season, tmp_path):
    scans, unbroken = season
    call = ("phenojax", "measure", scans, f"--out={tmp_path}", "--workers=2")
    for count in (3, 9):
        with started(*call) as process:
            wait_for_clouds(process, tmp_path, count)
            children = psutil.Process(process.pid).children()
            process.kill()
        assert children and not (tmp_path / "plants.csv").exists()
    assert started(*call).wait() == 1
    assert tables(tmp_path) == unbroken


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_tables(season, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the `cluster` extra")
    (scans, unbroken), out = season, tmp_path / "out"
    local = ("--host=127.0.0.1", "--no-dashboard", f"--scheduler-file={tmp_path / 'at.json'}")
    cluster = [started("dask", "scheduler", "--port=0", "--dashboard-address=127.0.0.1:0", *local)]
    cluster += [started("dask", "worker", "--no-nanny", "--nthreads=1", *local) for _ in range(2)]
    try:
        with distributed.Client(scheduler_file=tmp_path / "at.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        with started("phenojax", "measure", scans, f"--out={out}", f"--scheduler={address}") as run:
            wait_for_clouds(run, out, 3)
            cluster[-1].kill()
            assert run.wait(300) == 1
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    assert tables(out) == unbroken


def test_spawned_workers_label_as_this_process_does(scans, toy_run, tmp_path):
    for count in (1, 2):
        phenojax.analyze(scans, toy_run / "export", tmp_path / str(count), workers=count)
    assert tables(tmp_path / "1") == tables(tmp_path / "2")
