"""Where labelled plants come from: a folder of scans, or the simulator."""

import hashlib
import itertools
import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import joblib
import numpy as np
from jaxtyping import Float

from phenojax import io
from phenojax.datasets.pod_close_ups import CLOSE_UP_CLASSES, pod_close_ups
from phenojax.datasets.records import Record, make_record
from phenojax.datasets.splits import SPLITS, split_by_plant
from phenojax.errors import InputError
from phenojax.geometry.sampling import MIN_POINTS
from phenojax.io.classes import STANDARD_CLASSES
from phenojax.io.labelled import common_class_table, read_labelled
from phenojax.io.review import REVIEWED, has_only_model_labels, is_reviewed
from phenojax.io.stamps import stamp_of
from phenojax.scene import scene_of

if TYPE_CHECKING:
    from phenojax.simulation import SimulatedScan

_log = logging.getLogger(__name__)
_PARALLEL_FROM = 32  # plants; fewer do not repay starting processes
_CLOSE_UPS_PER_PLANT = 40
_FEWEST_PLANTS = 6  # to look at before saying that none has a pod
_CLEAN_EVERY = 7


@dataclass(frozen=True)
class Folder:
    path: str
    weight: float = 1.0
    up: str = "auto"  # for scans whose sheet does not say
    credit: str = "not stated"
    licence: str = "not stated"
    unmarked: tuple[str, ...] = ()  # organs that its plants may bear, but its labels never name
    make_val: bool = True  # whether to hold plants out for `val`, if the sheet has none

    simulated = False
    budget = 0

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
                stamp = stamp_of(scan.path)
                told = (split, scan.file, self._given_up(scan), scan.period, scan.layout)
                digest.update(repr((told, stamp and stamp.digest)).encode())
        return digest.hexdigest()

    def count(self, split: str) -> int:
        return len(self._splits[split])

    def records(self, split: str) -> Iterator[Record]:
        for scan in self._splits[split]:
            cloud = read_labelled(scan)
            cloud, up = _as_analyzed(scan, cloud, self._given_up(scan), self.class_table)
            if len(cloud) < MIN_POINTS:
                raise InputError(f"{scan.path}: {len(cloud)} points; a plant needs {MIN_POINTS}")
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
        trusted = [
            s
            for s in scans
            if is_reviewed(s.file, s.cells) or not has_only_model_labels(io.read_scan(s))
        ]
        if not trusted:
            raise InputError(
                f"{self.path}: every cloud still has a model's labels, and training on them would "
                f"teach it its own mistakes. Correct some, or put yes in the sheet's `{REVIEWED}`"
            )
        if len(trusted) < len(scans):
            _log.info(
                "Using the %d of %d clouds that were changed or reviewed", len(trusted), len(scans)
            )
        splits = split_by_plant(trusted, self.make_val)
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
    budget: int = 0  # points in a training sample, if fewer than `sampling.points`

    simulated = True
    unmarked = ()
    class_table = STANDARD_CLASSES
    code: ClassVar[tuple[str, ...]] = ("simulation/*.py",)

    @property
    def name(self) -> str:
        stages = f" ({', '.join(dict.fromkeys(self.stages))})" if self.stages else ""
        points = f" at {self.budget} points" if self.budget else ""
        return f"simulated {self.crop}{stages}{points}"

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "credit": "the phenojax simulator", "licence": "Apache-2.0"}

    def digest(self) -> str:
        """Changes with the settings and with the simulator's code."""
        settings = asdict(self) | {"weight": None}
        del settings["budget"]  # it changes no record
        digest = hashlib.sha256(repr(settings).encode())
        package = Path(__file__).parents[1]
        for module in sorted(path for pattern in self.code for path in package.glob(pattern)):
            digest.update(module.read_bytes())
        return digest.hexdigest()

    def count(self, split: str) -> int:
        return getattr(self, split)

    def records(self, split: str) -> Iterator[Record]:
        count = self.count(split)
        parallel = joblib.Parallel(-1 if count >= _PARALLEL_FROM else 1, return_as="generator")
        return parallel(joblib.delayed(self._record)(split, index) for index in range(count))

    def _record(self, split: str, index: int) -> Record:
        scan = self._scan(split, index, points=self.points)
        return make_record(
            scan.cloud, np.array(scan.up), self.class_table, split == "train", scan.period
        )

    def _scan(self, split: str, index: int, **capture: Any) -> "SimulatedScan":
        from phenojax.simulation import simulate_plant

        stage = self.stages[index % len(self.stages)] if self.stages else None
        # Three numbers, where `phenojax simulate` uses two: its plants are never these.
        seed = (self.seed, index, 1 + SPLITS.index(split))
        return simulate_plant(self.crop, seed, stage=stage, **capture)


@dataclass(frozen=True)
class SimulatedCloseUps(Simulated):
    """Its splits count close-ups of pods. Their plants have from half to twice `points`."""

    class_table = CLOSE_UP_CLASSES
    code = (*Simulated.code, "*/*close_ups.py")

    @property
    def name(self) -> str:
        return f"close-ups of {super().name}"

    def records(self, split: str) -> Iterator[Record]:
        left, first = self.count(split), 0
        while left:
            count = max(1 + left // _CLOSE_UPS_PER_PLANT, len(self.stages), _FEWEST_PLANTS)
            parallel = joblib.Parallel(-1 if count >= _PARALLEL_FROM else 1, return_as="generator")
            plants = (joblib.delayed(self._close_ups)(split, first + n) for n in range(count))
            records = list(itertools.islice(itertools.chain.from_iterable(parallel(plants)), left))
            if not records:
                raise InputError(f"data.more: {self.name} show no pod of enough points")
            left, first = left - len(records), first + count
            yield from records

    def _close_ups(self, split: str, index: int) -> list[Record]:
        rng = np.random.default_rng((self.seed, index, SPLITS.index(split)))
        capture: dict[str, Any] = {"points": round(self.points * 2 ** rng.uniform(-1, 1))}
        if index % _CLEAN_EVERY == 1:
            capture |= {"scanner": "ideal", "scanner_settings": {"noise_mm": rng.uniform(0, 0.3)}}
        close_ups = pod_close_ups(self._scan(split, index, **capture).cloud, rng)
        return list(itertools.islice(close_ups, _CLOSE_UPS_PER_PLANT))


Source = Folder | Simulated


def source_of(settings: dict[str, Any], crop: str) -> Source:
    """A labelled folder if the settings have a `path`, and otherwise the simulator."""
    settings = {k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
    if "path" in settings:
        return Folder(**settings)
    kind = SimulatedCloseUps if settings.pop("close_ups", False) else Simulated
    return kind(settings.pop("crop", crop), **settings)


def _as_analyzed(
    scan: io.Scan, cloud: io.Cloud, up: tuple[float, float, float] | None, table: io.ClassTable
) -> tuple[io.Cloud, Float[np.ndarray, "3"]]:
    """Without the pot and table, which the network is never shown; and its up direction."""
    assert cloud.classes is not None
    plant = np.isin(
        cloud.classes, [id_ for id_, names in table.items() if names[0] != "background"]
    )
    if (up and plant.all()) or len(cloud) < MIN_POINTS:
        return cloud, np.array(up)
    try:
        scene = scene_of(cloud, up, crop=scan.crop_box)
    except InputError as error:
        raise InputError(f"{scan.path}: {error}") from error
    if "up_doubtful" in scene.flags:
        _log.warning("%s: its up direction is a guess. Give it in the sheet's `up`", scan.path)
    return cloud.select(plant | ~scene.background), scene.up
