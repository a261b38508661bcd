"""Damage to the folder's own files costs at most one scan's work."""

import json
import shutil

import pytest

from phenojax import InputError
from trials import TABLES, Trial, contents

DAMAGE = {
    "empty": lambda content: b"",
    "no keys": lambda content: b"{}\n[]",
    "cut": lambda content: content[: len(content) * 9 // 10],
    "one byte": lambda content: content[:-40] + bytes([content[-40] ^ 1]) + content[-39:],
    "gone": None,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.slow
def test_any_one_file_may_be_damaged(trial, tmp_path, damage):
    trial.run(group_by="line")
    saved = trial.save("a.ply")
    trial.type(1, reviewed="yes", note="bent")
    (trial.scans / "a.ply").rename(trial.scans / "c.ply")
    trial.sheet("file,plant,line", "c.ply,A,L", "b.ply,B,L")
    trial.run()
    tables = [trial.table(name) for name in TABLES]
    files = [trial.out / "run.json", *contents(trial.out / "records")]
    assert len(files) > 8
    for at, path in enumerate(files):
        copy = Trial(tmp_path)
        copy.out = shutil.copytree(trial.out, tmp_path / f"copy{at}")
        damaged = copy.out / path.relative_to(trial.out)
        if DAMAGE[damage]:
            damaged.write_bytes(DAMAGE[damage](path.read_bytes()))
        else:
            damaged.unlink()
        for unit in ("cm", "mm"):  # so that every array is needed
            copy.run(unit=unit)
        assert [copy.table(name) for name in TABLES] == tables, path.name
        assert copy.table("clouds/samples.csv") == trial.table("clouds/samples.csv")
        assert (copy.out / "clouds" / "a.ply").read_bytes() == saved


def test_a_scan_is_dropped_by_deleting_its_record_and_cloud(trial):
    trial.run()
    files = len(contents(trial.out))
    trial.sheet("file,plant", "b.ply,B")
    for path in ("records/a.jsonl", "clouds/a.ply"):
        (trial.out / path).unlink()
    assert [row["plant"] for row in trial.run()] == ["B"]
    assert len(contents(trial.out)) == files - 6  # its points, labels, graph and picture go too


@pytest.mark.parametrize("name", ["a.jsonl", "index.json"])
def test_a_newer_format_is_refused_and_left_alone(trial, name):
    trial.run()
    (trial.out / "records" / name).write_text(json.dumps({"format_version": 99}))
    before = contents(trial.out)
    with pytest.raises(InputError, match="newer phenojax"):
        trial.run()
    assert contents(trial.out) == before


def test_an_edit_that_no_run_has_seen_outlives_its_record(trial):
    trial.run()
    trial.save("a.ply")
    (trial.out / "records" / "a.jsonl").write_text("{}")
    assert [row["boll_count"] for row in trial.run()] == [0, 2]
