"""Results folders that commit 7fdd425 wrote, with `measure` and with `analyze --model=cotton`.

Each row's `plant` says what was done to it. `left` and `right` are crop boxes of one scan, and
`right` is corrected. `corrected` has an added class, and lost its top when it was saved.
"""

import shutil
from pathlib import Path

import pytest

import phenojax
from kills import Killed, killed_after
from trials import Trial, contents, flags, relabelled

pytestmark = pytest.mark.slow

USERS = ("corrected.ply", "archived_corrected.ply", "pair_2.ply", "edited_since.ply")
CORRECTED = {"corrected", "archived_corrected", "right", "edited_since"}
TRAITS = ("plant_height_mm", "canopy_width_mm", "leaf_count", "leaf_area_mm2", "status")


def unpacked(command, folder):
    shutil.unpack_archive(Path(__file__).with_name("format_1") / f"{command}.zip", folder)
    trial = Trial(folder)
    if command == "analyze":
        trial.run = lambda inputs=None, unit="mm": (
            phenojax.analyze(
                inputs or trial.scans, "cotton", trial.out, unit=unit, up="z", workers=1
            ).plants
        )
    return trial


def by_plant(trial):
    rows = trial.table("plants.csv")
    return {row["plant"]: {name: _rounded(row[name]) for name in TRAITS} for row in rows}


def _rounded(cell):
    return float(f"{float(cell):.4g}") if cell[:1].isdigit() else cell


@pytest.mark.parametrize("command", ["measure", "analyze"])
@pytest.mark.parametrize("listed", ["all", "one"])
def test_every_result_correction_and_note_is_kept(tmp_path, command, listed):
    trial = unpacked(command, tmp_path)
    before, organs = by_plant(trial), trial.table("organs.csv")
    saved = {name: (trial.clouds / name).read_bytes() for name in USERS}
    if listed == "one":
        trial.sheet("file,plant,line,date", "plain.ply,plain,Müller,2026-06-01")
    rows = trial.run()

    after = by_plant(trial)
    assert after.pop("edited_since")["leaf_area_mm2"] != before.pop("edited_since")["leaf_area_mm2"]
    # A scan that is measured again gets its graph's base. Today's model also labels some anew.
    anew = {"plain", "left"} if command == "analyze" else set()
    assert list(after) == list(before) and after["archived"] == before["archived"]
    for plant, old in before.items():
        for name, cell in old.items():
            if isinstance(cell, float) and (plant in anew or name == "plant_height_mm"):
                cell = pytest.approx(cell, rel=0.05 if plant in anew else 0.02, abs=1)
            assert after[plant][name] == cell, (plant, name)
    assert {row["plant"] for row in rows if "corrected" in flags(row)} == CORRECTED
    assert {row["plant"] for row in rows if row["message"]} == {"broken", "corrected"}

    def kinds(table):
        relabelled = ("plain.ply", "pair.ply") if command == "analyze" else ()
        rows = (row for row in table if row["file"] not in ("edited_since.ply", *relabelled))
        return [(row["file"], row["organ"]) for row in rows if row["organ"] != "branch"]

    assert kinds(trial.table("organs.csv")) == kinds(organs)
    assert ("corrected.ply", "tendril") in kinds(organs)
    sheet = {row["plant"]: row for row in trial.table("clouds/samples.csv")}
    assert (sheet["reviewed"]["reviewed"], sheet["reviewed"]["note"]) == ("yes", "looks right")
    assert {row["line"] for row in trial.table("groups.csv")} == {"Müller", "L2"}
    assert len(list((trial.out / "report").iterdir())) == len(rows) - 1
    assert {name: (trial.clouds / name).read_bytes() for name in USERS} == saved
    assert trial.run() == rows


def test_archived_and_corrected_plants_can_be_measured_again(tmp_path):
    trial = unpacked("measure", tmp_path)
    before = trial.run()
    for old, new in zip(before, trial.run(unit="cm"), strict=True):
        if old["status"] == "ok":
            assert new["plant_height_mm"] == pytest.approx(10 * old["plant_height_mm"], rel=0.02)
            assert new["leaf_count"] == old["leaf_count"]


def test_a_migration_may_be_killed_at_any_step(tmp_path):
    whole = unpacked("measure", tmp_path / "whole")
    whole.run()
    trial, steps = unpacked("measure", tmp_path / "killed"), 0
    while steps := steps + 1:
        try:
            with killed_after(steps):
                trial.run()
            break
        except Killed:
            continue
    assert steps > 8 and by_plant(trial) == by_plant(whole)
    assert len(contents(trial.out)) == len(contents(whole.out))


def test_a_damaged_record_or_roster_costs_no_correction(tmp_path):
    whole = unpacked("measure", tmp_path / "whole")
    whole.run()
    trial = unpacked("measure", tmp_path / "damaged")
    for name in ("edited_since.jsonl", "roster.json"):
        (trial.out / "records" / name).write_text("{}")
    trial.run()
    assert by_plant(trial) == by_plant(whole)


def test_a_class_without_a_name_waits_for_one(tmp_path):
    trial = unpacked("measure", tmp_path)
    before = by_plant(trial)["plain"]
    trial.save("plain.ply", lambda cloud: relabelled(cloud, cloud.instances == 1, 9))
    assert (
        "class id 9 has no name" in trial.run()[0]["message"] and by_plant(trial)["plain"] == before
    )
    with (trial.clouds / "classes.csv").open("a") as classes:
        classes.write("9,gall\n")
    row = trial.run()[0]
    assert (row["leaf_count"], row["message"]) == (before["leaf_count"] - 1, "")
