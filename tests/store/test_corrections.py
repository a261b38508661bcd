"""Whatever the user typed or saved is used, or a message says why not."""

import os
import stat
from dataclasses import replace

import numpy as np
import pytest

import phenojax
from phenojax import io
from phenojax.datasets.folders import Folder
from toy_plants import BOLLS, HEIGHT_MM, LEAVES
from trials import Trial, box, flags, relabelled, toy_row, without_bolls

SURVEY = np.array([512_345.0, 5_412_345.0, 120.0])


def moved(change):
    return lambda cloud: replace(without_bolls(cloud), points=change(cloud.points))


def with_field(cloud, name, values):
    fields = {key: v for key, v in cloud.fields.items() if "Classification" not in key}
    return replace(cloud, fields=fields | {name: np.asarray(values, np.float32)})


SAVED = {
    "reordered": lambda c: without_bolls(c).select(np.random.default_rng(0).permutation(len(c))),
    "rounded and reordered": lambda c: moved(lambda p: p.round(3))(c).select(slice(None, None, -1)),
    "turned": moved(lambda points: points[:, [1, 2, 0]]),
    "scaled and shifted": moved(lambda points: points / 1000 + 7),
    "one segment": lambda c: without_bolls(c).select(c.points[:, 2] > 50),
    "set class": lambda c: with_field(c, "Classification", without_bolls(c).classes),
    "set class in a new field": lambda c: with_field(c, "scalar_Classification", c.classes == 4),
    "set class among gaps": lambda c: with_field(
        c, "Classification", np.where(c.classes == 4, 1, np.nan)
    ),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.slow
def test_saved_labels_go_onto_the_scans_own_points(trial, tmp_path, how, archived):
    before, _ = trial.run()
    if archived:
        (trial.scans / "a.ply").unlink()
    saved = trial.save("a.ply", SAVED[how])
    row, other = trial.run()
    assert (row["leaf_count"], row["boll_count"], other["boll_count"]) == (LEAVES, 0, BOLLS)
    assert row["plant_height_mm"] == pytest.approx(before["plant_height_mm"], rel=0.01)
    assert "corrected" in flags(row) and ("edit_not_used" in flags(row)) == (how == "one segment")
    assert (trial.clouds / "a.ply").read_bytes() == saved and trial.run()[0] == row
    # Training and `measure` find in `clouds/` what was measured.
    again, _ = Trial(tmp_path / "again").run(trial.clouds)
    assert again["boll_count"] == 0
    assert again["plant_height_mm"] == pytest.approx(row["plant_height_mm"], rel=1e-3)


def test_survey_coordinates_that_were_saved_as_floats(trial):
    plant = toy_row(0)
    io.write_ply(trial.scans / "a.ply", replace(plant, points=plant.points / 1000 + SURVEY))
    trial.sheet("file,unit", "a.ply,m")
    trial.run()
    trial.save(
        "a.ply",
        lambda c: replace(
            relabelled(c, c.classes == 4), points=c.points.astype("f4").astype(float)
        ),
    )
    (row,) = trial.run()
    assert row["boll_count"] == 0 and row["plant_height_mm"] == pytest.approx(HEIGHT_MM, rel=0.03)


def test_set_class_can_make_a_leaf_and_a_scans_own_field_is_no_label(trial):
    ground = with_field(toy_row(1), "scalar_Classification", np.full(len(toy_row(1)), 2))
    io.write_ply(trial.scans / "b.ply", ground)
    trial.run()
    trial.save(
        "a.ply", lambda c: with_field(c, "scalar_Classification", c.classes * (c.classes != 4))
    )
    trial.save("b.ply", lambda cloud: cloud.select(slice(None, None, -1)))
    a, b = trial.run()
    assert (a["boll_count"], b["boll_count"]) == (0, BOLLS)
    assert "corrected" in flags(a) - flags(b) and "no label" in b["message"]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda cloud: without_bolls(toy_row(1)), "not the scan's own"),
        (lambda cloud: SAVED["turned"](cloud).select(slice(1, None)), "not the scan's own"),
        (lambda cloud: relabelled(cloud, cloud.classes == 4, 12), "class id 12 has no name"),
        (lambda cloud: io.Cloud(cloud.points), "no `class` field"),
    ],
)
def test_a_cloud_that_cannot_be_used_leaves_the_result_and_says_why(trial, edit, cause):
    before, _ = trial.run()
    good = (trial.clouds / "a.ply").read_bytes()
    saved = trial.save("a.ply", edit)
    for _ in range(2):
        row, _ = trial.run()
        assert cause in row["message"] and row["verdict"] == "check"
        assert (row["boll_count"], row["plant_height_mm"]) == (BOLLS, before["plant_height_mm"])
    assert (trial.clouds / "a.ply").read_bytes() == saved
    assert [each["file"] for each in trial.table("clouds/samples.csv")] == ["b.ply"]
    (trial.clouds / "a.ply").write_bytes(good)
    assert trial.run()[0]["flags"] == before["flags"]


@pytest.mark.parametrize("name", ["a - Cloud.ply", "a.segmented.ply", "A_fixed.ply", "a.bin"])
def test_a_file_beside_a_cloud_is_pointed_out_until_it_is_saved_over_it(trial, name):
    trial.run()
    saved = trial.save("a.ply", under=name)
    a, b = trial.run()
    assert name in a["message"] and "edit_not_used" in flags(a) - flags(b)
    (trial.clouds / "a.ply").write_bytes(saved)
    a, _ = trial.run()
    assert (a["boll_count"], a["message"]) == (0, "")


def test_undoing_or_deleting_withdraws_a_correction(trial):
    first = trial.run()
    ours = (trial.clouds / "a.ply").read_bytes()
    for name in ("a.ply", "b.ply"):
        trial.save(name)
    trial.run()
    (trial.clouds / "a.ply").write_bytes(ours)
    (trial.clouds / "b.ply").unlink()
    assert [row | {"message": ""} for row in trial.run()] == first


def test_up_is_found_again_after_a_correction(trial):
    trial.run()
    trial.save("a.ply")
    found = trial.run(up="auto")
    assert trial.run(up="x")[0]["plant_height_mm"] < 0.6 * HEIGHT_MM
    assert trial.run(up="auto") == found


@pytest.mark.parametrize(
    "cells", [{"base_offset_mm": "50"}, {"crop_box": box(0, 99)}, {"up": "y"}, {"reviewed": "hm"}]
)
def test_a_setting_typed_into_the_clouds_sheet_gets_a_message(trial, cells, caplog):
    trial.run()
    trial.type(0, **cells)
    a, b = trial.run()
    (column,) = cells
    assert column in a["message"] and column in caplog.text
    assert "edit_not_used" in flags(a) - flags(b)


def test_marks_and_notes_outlive_the_sheet_and_a_resaving_by_excel(trial, caplog):
    trial.sheet(
        "file,plant,date,scale", "a.ply,007,2026-06-03,0.98765432", "b.ply,008,2026-06-04,1"
    )
    trial.run(unit=None)
    trial.type(
        0, reviewed="TRUE", note="bent", plant="7", date="03/06/2026", up="Z", scale="0.987654"
    )
    assert "reviewed" in flags(trial.run(unit=None)[0]) and "not used" not in caplog.text
    (trial.clouds / "samples.csv").unlink()
    trial.run(unit=None)
    row, _ = trial.table("clouds/samples.csv")
    assert (row["reviewed"], row["note"], row["plant"]) == ("TRUE", "bent", "007")
    trial.type(0, reviewed="")
    assert "reviewed" not in flags(trial.run(unit=None)[0])


def test_a_cloud_that_is_saved_during_a_run_is_not_overwritten(trial, monkeypatch):
    from phenojax.commands import workers

    trial.run()
    process, saved = workers.process, []
    with monkeypatch.context() as patch:
        patch.setattr(workers, "process", lambda j: saved.append(trial.save("a.ply")) or process(j))
        assert "edited during the run" in trial.run(unit="cm")[0]["message"]
    assert (trial.clouds / "a.ply").read_bytes() == saved[0]
    assert "corrected" in flags(trial.run(unit="cm")[0])
    assert trial.run()[0]["boll_count"] == 0


def test_training_and_the_tables_agree_on_what_is_corrected(toy_model, tmp_path):
    trial = Trial(tmp_path)
    trial.add("pair.ply", 0, 1)
    for seed, name in enumerate(("resaved", "set", "plain"), start=2):
        trial.add(f"{name}.ply", seed)
    singles = (f"{name}.ply,{name},train," for name in ("resaved", "set", "plain"))
    pair = (f"pair.ply,{name},train,{box(at)}" for at, name in enumerate("AB"))
    trial.sheet("file,plant,split,crop_box", *pair, *singles)
    phenojax.analyze(trial.scans, toy_model, trial.out, up="z", workers=1)
    trial.save("pair.ply", lambda c: relabelled(c, (c.points[:, 2] > 200) & (c.points[:, 0] < 200)))
    trial.save("resaved.ply", lambda cloud: cloud.select(slice(None, None, -1)))
    trial.save("set.ply", lambda c: with_field(c, "Classification", c.points[:, 2] > 200))
    other = toy_model.replace(replace(toy_model.card, crop="any"), toy_model.weights)
    rows = phenojax.analyze(trial.scans, other, trial.out, up="z", workers=1).plants
    learned = Folder(str(trial.clouds))._splits
    assert {row["plant"] for row in rows if "corrected" in flags(row)} == {"A", "set"}
    assert {scan.plant for scans in learned.values() for scan in scans} == {"A", "set"}
    assert ["confidence" in row for row in rows] == [False, True, True, False, True]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_every_file_and_folder_is_open_to_colleagues(trial, monkeypatch):
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(
        os, "mkdir", lambda path, mode=0o777: modes.append(mode) or mkdir(path, mode)
    )
    umask = os.umask(0o022)
    try:
        trial.run()
    finally:
        os.umask(umask)
    assert set(modes) == {0o777}  # on Windows, a file keeps the rights of the folder it was made in
    assert all(path.stat().st_mode & stat.S_IROTH for path in trial.out.rglob("*"))


@pytest.mark.parametrize("then", ["delete the copy", "new bytes"])
def test_a_saved_cloud_that_no_longer_counts_is_still_never_overwritten(trial, then):
    trial.run()
    unnamed = lambda cloud: relabelled(cloud, cloud.classes == 4, 12)  # noqa: E731
    saved = trial.save("a.ply", SAVED["set class"] if then == "delete the copy" else unnamed)
    row, _ = trial.run()
    if then == "new bytes":
        trial.add("a.ply", 5)
    else:
        (trial.out / row["cloud"]).unlink()
    for _ in range(2):
        assert trial.run()[0]["boll_count"] == BOLLS
    assert (trial.clouds / "a.ply").read_bytes() == saved


def test_of_the_two_class_fields_the_one_that_changed_last_holds(trial):
    trial.run()
    bolls = toy_row(0).classes == 4

    def set_class(cloud):
        field = cloud.fields["scalar_Classification"]
        return with_field(cloud, "scalar_Classification", np.where(bolls, 7, field))

    steps = [
        (without_bolls, 1),
        (set_class, 7),
        (lambda c: c, 7),
        (lambda c: relabelled(c, bolls, 2), 2),
    ]
    for edit, expected in steps:
        trial.save("a.ply", edit)
        assert set(io.read(trial.out / trial.run()[0]["cloud"]).classes[bolls]) == {expected}


def test_set_class_gives_back_a_leaf_that_was_all_the_background(trial):
    plant = toy_row(0)
    io.write_ply(trial.scans / "a.ply", relabelled(plant, plant.instances == 1, 7))
    trial.run()
    trial.save("a.ply", lambda cloud: with_field(cloud, "scalar_Classification", plant.classes))
    np.testing.assert_array_equal(
        io.read(trial.out / trial.run()[0]["cloud"]).classes, plant.classes
    )


def test_a_cloud_that_was_open_during_a_run_wipes_no_plant_that_the_run_added(tmp_path):
    trial = Trial(tmp_path)
    trial.add("t.ply", 0, 1)
    trial.run(crop_box=box(0))
    opened = io.read(trial.clouds / "t.ply")
    trial.run(crop_box=box(1))
    trial.save("t.ply", lambda _: without_bolls(opened))
    assert [row["boll_count"] for row in trial.run(crop_box=box(1))] == [0, BOLLS]
