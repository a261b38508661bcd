"""Where labelled plants come from: a folder of scans, or the simulator."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from phenojax import io
from phenojax.datasets.records import Record, make_record
from phenojax.datasets.splits import SPLITS, split_by_plant
from phenojax.errors import InputError
from phenojax.geometry.sampling import MIN_POINTS
from phenojax.io.classes import STANDARD_CLASSES
from phenojax.io.labelled import common_class_table, read_labelled
from phenojax.scene import scene_of

_log = logging.getLogger(__name__)
_PARALLEL_FROM = 32  # plants; fewer do not repay starting processes


@dataclass(frozen=True)
class Folder:
    path: str
    weight: float = 1.0
    up: str = "auto"  # for scans whose sheet does not say
    credit: str = "not stated"
    licence: str = "not stated"

    simulated = False

    @property
    def name(self) -> str:
        return Path(self.path).resolve().name

    @cached_property
    def class_table(self) -> io.ClassTable:
        return common_class_table([scan for scans in self._splits.values() for scan in scans])

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "credit": self.credit, "licence": self.licence}

    def digest(self) -> str:
        """Changes with any label, point, split or up direction."""
        digest = hashlib.sha256(repr(self.class_table).encode())
        for split, scans in self._splits.items():
            for scan in scans:
                digest.update(
                    repr(
                        (split, scan.file, self._given_up(scan), scan.period, scan.layout)
                    ).encode()
                )
                parts = sorted(scan.path.rglob("*")) if scan.path.is_dir() else [scan.path]
                for part in filter(Path.is_file, parts):
                    with part.open("rb") as stream:
                        digest.update(part.name.encode())
                        digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()

    def count(self, split: str) -> int:
        return len(self._splits[split])

    def records(self, split: str) -> Iterator[Record]:
        for scan in self._splits[split]:
            cloud = read_labelled(scan)
            if len(cloud) < MIN_POINTS:
                raise InputError(f"{scan.path}: {len(cloud)} points; a plant needs {MIN_POINTS}")
            up = np.array(self._given_up(scan) or _found_up(scan, cloud))
            yield make_record(cloud, up, self.class_table, split == "train", scan.period)

    def _given_up(self, scan: io.Scan) -> tuple[float, float, float] | None:
        if scan.up or scan.auto_up or self.up == "auto":
            return scan.up
        return io.parse_up(self.up)

    @cached_property
    def _splits(self) -> dict[str, list[io.Scan]]:
        scans = io.find_scans([self.path])
        if problems := [scan.problem for scan in scans if scan.problem]:
            raise InputError("\n".join(problems))
        splits = split_by_plant(scans)
        if not splits["train"]:
            raise InputError(f"{self.path}: no scan is in the train split")
        return splits


@dataclass(frozen=True)
class Simulated:
    crop: str
    weight: float = 1.0
    train: int = 400
    val: int = 12
    test: int = 30
    points: int = 16_384
    stages: tuple[str, ...] = ()  # taken in turn; none draws each plant's at random
    seed: int = 0

    simulated = True
    class_table = STANDARD_CLASSES

    @property
    def name(self) -> str:
        return f"simulated {self.crop}"

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "credit": "the phenojax simulator", "licence": "Apache-2.0"}

    def digest(self) -> str:
        """Changes with the settings and with the simulator's code."""
        digest = hashlib.sha256(repr(asdict(self) | {"weight": None}).encode())
        for module in sorted((Path(__file__).parents[1] / "simulation").rglob("*.py")):
            digest.update(module.read_bytes())
        return digest.hexdigest()

    def count(self, split: str) -> int:
        return getattr(self, split)

    def records(self, split: str) -> Iterator[Record]:
        count = self.count(split)
        parallel = joblib.Parallel(-1 if count >= _PARALLEL_FROM else 1, return_as="generator")
        return parallel(joblib.delayed(self._record)(split, index) for index in range(count))

    def _record(self, split: str, index: int) -> Record:
        from phenojax.simulation import simulate_plant

        stage = self.stages[index % len(self.stages)] if self.stages else None
        # Three numbers, where `phenojax simulate` uses two: its plants are never these.
        seed = (self.seed, index, 1 + SPLITS.index(split))
        scan = simulate_plant(self.crop, seed, stage=stage, points=self.points)
        return make_record(
            scan.cloud, np.array(scan.up), self.class_table, split == "train", scan.period
        )


Source = Folder | Simulated


def _found_up(scan: io.Scan, cloud: io.Cloud) -> list[float]:
    try:
        scene = scene_of(cloud)
    except InputError as error:
        raise InputError(f"{scan.path}: {error}") from error
    if "up_doubtful" in scene.flags:
        _log.warning("%s: its up direction is a guess. Give it in the sheet's `up`", scan.path)
    return scene.up.tolist()
