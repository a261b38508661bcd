"""Whatever a user does between runs, the tables are those of one fresh run of what they have now.

The fresh run measures scans whose labels already hold every correction, so it shares no state,
and none of the store's rules, with the folder under test.
"""

import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from kills import Killed, killed_after
from phenojax import io
from trials import Trial, box, flags, place_of, relabelled, toy_row

pytestmark = pytest.mark.slow

ANY = st.integers(0, 59)
NAMES = ["a.ply", "b.ply", "c.ply", "A_2.ply", "x/a.ply", "y/a.ply", "x/Müller.ply"]
LOW, TOPS = 150, (150, 400, 500)  # the lowest cuts the plant, between two organs
STATE_FLAGS = {"corrected", "reviewed", "scan_missing", "earlier_settings"}


@pytest.fixture(autouse=True)
def any_spacing_shows_fruit(monkeypatch):
    """In centimetres these scans are too coarse for bolls, which only a correction would keep."""
    monkeypatch.setattr("phenojax.traits.resolution.POINTS_TO_COUNT", 0)


@dataclass
class Scan:
    seed: int
    file: str
    tops: list  # of each plant's crop box; [None] for a scan of one plant with no box
    truth: io.Cloud  # with the corrections
    names: list
    unit: str = ""
    measured: bool = False  # at its present path, by a run that ended
    archived: bool = False
    corrected: set = field(default_factory=set)
    saved: dict = field(default_factory=dict)  # its files in `clouds/` that the user saved


class History(RuleBasedStateMachine):
    @initialize(sizes=st.lists(st.sampled_from([0, 1, 2]), min_size=2, max_size=3))
    def first_run(self, sizes):
        self.root = Path(tempfile.mkdtemp())
        self.trial, self.scans, self.steps = Trial(self.root), [], 0
        self.columns, self.options = ["file", "plant", "line", "unit", "crop_box"], {}
        for size in sizes:
            self.add(0, size)
        self.run()

    def teardown(self):
        if hasattr(self, "root"):
            self.run()
            shutil.rmtree(self.root)

    def pick(self, index, fits=lambda scan: not scan.archived):
        scans = [scan for scan in self.scans if fits(scan)]
        return scans[index % len(scans)] if scans else None

    def free_name(self, index):
        free = [name for name in NAMES if name not in {scan.file for scan in self.scans}]
        return free[index % len(free)]

    def unique(self, prefix):
        self.steps += 1
        return f"{prefix}{self.steps}"

    @rule(name=ANY, boxes=st.sampled_from([0, 1, 2]))
    def add(self, name, boxes):
        if len(self.scans) < 4:
            seed, tops = 2 * len(self.scans), [LOW] * boxes or [None]
            truth = toy_row(*range(seed, seed + len(tops)))
            scan = Scan(seed, self.free_name(name), tops, truth, [self.unique("P") for _ in tops])
            io.write_ply(self.trial.scans / scan.file, truth)
            self.scans.append(scan)

    @rule(index=ANY, name=ANY)
    def rename(self, index, name):
        if scan := self.pick(index):
            new = self.free_name(name)
            os.renames(self.trial.scans / scan.file, self.trial.scans / new)
            scan.file, scan.measured = new, False

    @rule(index=ANY, other=ANY)
    def swap_names(self, index, other):
        first, second = self.pick(index), self.pick(other)
        if first is not second:
            a, b, spare = (self.trial.scans / name for name in (first.file, second.file, "spare"))
            for source, target in ((a, spare), (b, a), (spare, b)):
                source.rename(target)
            first.file, second.file = second.file, first.file
            first.measured = second.measured = False

    @rule(copy=st.booleans())
    def move_the_scans(self, copy):
        move = shutil.copytree if copy else shutil.move
        self.trial.scans = Path(move(self.trial.scans, self.root / self.unique("scans")))
        for scan in self.scans:
            scan.measured = False

    @rule(index=ANY)
    def archive_or_bring_back(self, index):
        if scan := self.pick(index, lambda scan: scan.measured):
            places = [self.trial.scans / scan.file, self.root / "archive" / str(scan.seed)]
            source, target = places[:: -1 if scan.archived else 1]
            target.parent.mkdir(exist_ok=True)
            source.rename(target)
            scan.archived = not scan.archived

    @rule(index=ANY, edit=st.sampled_from(["name", "order", "column", "unit"]))
    def edit_the_sheet(self, index, edit):
        scan = self.pick(index, lambda scan: True)
        if edit == "name" and (scan.measured or not scan.archived):  # or nothing would tell it
            scan.names = [self.unique("P") for _ in scan.tops]
        elif edit == "order":
            self.scans.remove(scan)
            self.scans.insert(0, scan)
        elif edit == "column":
            self.columns = [*self.columns[:5], *(["notes"] * (len(self.columns) == 5))]
        elif edit == "unit":
            scan.unit = "" if scan.unit else "cm"

    @rule(index=ANY, place=ANY, top=st.sampled_from(TOPS))
    def change_a_crop_box(self, index, place, top):
        scan = self.pick(index, lambda scan: True)
        scan.tops[place % len(scan.tops)] = top

    @rule(options=st.sampled_from([{}, {"up": "auto"}, {"up": "-z"}]))
    def change_a_setting(self, options):
        self.options = options

    @rule(
        index=ANY,
        place=ANY,
        organ=st.sampled_from(["boll", "leaf"]),
        how=st.sampled_from(["plain", "reordered", "turned"]),
    )
    def correct(self, index, place, organ, how):
        """On the cloud that the last tables name; so after a kill, a run comes first."""
        if self.was_killed:
            self.run()
        scan = self.pick(index, lambda scan: scan.seed in self.cloud_of)
        place %= len(scan.tops)
        path = self.trial.out / self.cloud_of[scan.seed]
        if not path.exists():
            return
        cloud = io.read(path)
        order = self.order_of.get(path, slice(None)) if path in scan.saved else slice(None)
        cloud = cloud.select(order)
        truth = scan.truth
        chosen = truth.classes == 4 if organ == "boll" else truth.instances == 1
        chosen &= (place_of(truth) == place) & (truth.points[:, 2] < LOW)
        if not chosen.any():
            return
        scan.truth = relabelled(truth, chosen)
        scan.corrected.add(place)
        cloud = relabelled(io.Cloud(truth.points, cloud.classes, cloud.instances), chosen)
        self.order_of[path] = slice(None, None, -1) if how == "reordered" else slice(None)
        if how == "turned":
            cloud = io.Cloud(cloud.points[:, [1, 2, 0]], cloud.classes, cloud.instances)
        io.write_ply(path, cloud.select(self.order_of[path]))
        scan.saved[path] = path.read_bytes()

    @rule(index=ANY)
    def delete_the_clouds(self, index):
        if self.was_killed:
            self.run()
        scan = self.pick(index, lambda scan: scan.seed in self.cloud_of)
        for path in (*scan.saved, self.trial.out / self.cloud_of[scan.seed]):
            path.unlink(missing_ok=True)
        scan.truth = toy_row(*range(scan.seed, scan.seed + len(scan.tops)))
        scan.corrected, scan.saved = set(), {}

    @rule(steps=st.integers(0, 60))
    def killed_run(self, steps):
        self.write_sheet(self.trial)
        self.was_killed = True
        with suppress(Killed), killed_after(steps):
            self.trial.run(group_by="line", **self.options)

    @rule()
    def run(self):
        self.write_sheet(self.trial)
        rows = self.trial.run(group_by="line", **self.options)
        fresh = Trial(self.root / self.unique("fresh"))
        for scan in self.scans:
            io.write_ply(fresh.scans / scan.file, scan.truth)
        self.write_sheet(fresh)
        expected = fresh.run(group_by="line", **self.options)

        assert list(map(comparable, rows)) == list(map(comparable, expected))
        assert self.trial.table("groups.csv") == fresh.table("groups.csv")
        assert organs(self.trial) == organs(fresh)
        plants = [(scan, place) for scan in self.scans for place in range(len(scan.tops))]
        for (scan, place), row in zip(plants, rows, strict=True):
            assert ("corrected" in flags(row)) == (place in scan.corrected)
            assert ("scan_missing" in flags(row)) == scan.archived
            assert all(path.read_bytes() == saved for path, saved in scan.saved.items())
            shown = io.read(self.trial.out / row["cloud"]).points
            np.testing.assert_array_equal(np.sort(shown, 0), np.sort(scan.truth.points, 0))
            scan.measured = True
        self.cloud_of = {
            scan.seed: row["cloud"] for (scan, _), row in zip(plants, rows, strict=True)
        }
        self.order_of, self.was_killed = getattr(self, "order_of", {}), False

    def write_sheet(self, trial):
        rows = [
            {"file": scan.file, "plant": name, "line": "L", "unit": scan.unit}
            | {"crop_box": top and box(place, top)}
            for scan in self.scans
            for place, (name, top) in enumerate(zip(scan.names, scan.tops, strict=True))
        ]
        io.write_table(trial.scans / "samples.csv", self.columns, rows)


def comparable(row):
    ours = {"cloud": "", "message": "", "flags": flags(row) - STATE_FLAGS - {""}}
    return row | ours | {"verdict": row["verdict"].replace("minor", "ok")}


def organs(trial):
    """A correction keeps its organs' numbers, where a fresh run may number them anew."""
    unnumbered = {"cloud": "", "instance": ""}
    return sorted(tuple((row | unnumbered).values()) for row in trial.table("organs.csv"))


TestHistory = History.TestCase
TestHistory.settings = settings(
    max_examples=int(os.environ.get("PHENOJAX_HISTORIES", 12)),
    stateful_step_count=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
