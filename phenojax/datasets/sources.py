"""Where labelled plants come from: a folder of scans, or the simulator."""

import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np

from phenojax.core.classes import STANDARD_CLASSES
from phenojax.core.errors import InputError
from phenojax.datasets.folders import Folder
from phenojax.datasets.pod_close_ups import CLOSE_UP_CLASSES, pod_close_ups
from phenojax.datasets.records import LabelledPlant, make_record
from phenojax.datasets.splits import SPLITS

if TYPE_CHECKING:
    from phenojax.simulation import SimulatedScan

_PARALLEL_FROM = 32  # plants; fewer do not repay starting processes
_CLOSE_UPS_PER_PLANT = 40
_FEWEST_PLANTS = 6  # to look at before saying that none has a pod
_CLEAN_EVERY = 7
ENDLESS = 10**7  # plants; more than any run sees


@dataclass(frozen=True)
class Simulated:
    crop: str
    weight: float = 1.0
    train: int = 400
    val: int = 12
    test: int = 30
    points: int | tuple[int, int] = 16_384  # in a scan; or the fewest and the most
    stages: tuple[str, ...] = ()  # taken in turn; none draws each plant's at random
    seed: int = 0
    budget: int = 0  # points in a training sample, if fewer than `sampling.points`
    endless: bool = False  # whether each training sample is of a new plant

    simulated = True
    unmarked = ()
    class_table = STANDARD_CLASSES

    @property
    def name(self) -> str:
        stages = f" ({', '.join(dict.fromkeys(self.stages))})" if self.stages else ""
        points = f" at {self.budget} points" if self.budget else ""
        return f"simulated {self.crop}{stages}{points}"

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "credit": "the phenojax simulator", "licence": "Apache-2.0"}

    def digest(self) -> str:
        """Changes with the settings that shape its records."""
        shaping = replace(self, weight=1.0, budget=0, endless=False)
        return hashlib.sha256(repr(shaping).encode()).hexdigest()

    def count(self, split: str) -> int:
        return getattr(self, split)

    def records(self, split: str) -> Iterator[LabelledPlant]:
        count = self.count(split)
        parallel = joblib.Parallel(-1 if count >= _PARALLEL_FROM else 1, return_as="generator")
        return parallel(joblib.delayed(self.record)(split, index) for index in range(count))

    def record(self, split: str, index: int) -> LabelledPlant:
        scan = self._scan(split, index, points=self._points(split, index))
        return make_record(
            scan.cloud, np.array(scan.up), self.class_table, split == "train", scan.period
        )

    def _points(self, split: str, index: int) -> int:
        if isinstance(self.points, int):
            return self.points
        rng = np.random.default_rng((self.seed, index, SPLITS.index(split), *self.points))
        return round(np.exp(rng.uniform(*np.log(self.points))))

    def _scan(self, split: str, index: int, **capture: Any) -> "SimulatedScan":
        from phenojax.simulation import simulate_plant

        stage = self.stages[index % len(self.stages)] if self.stages else None
        # Three numbers, where `phenojax simulate` uses two: its plants are never these.
        seed = (self.seed, index, 1 + SPLITS.index(split))
        return simulate_plant(self.crop, seed, stage=stage, **capture)


@dataclass(frozen=True)
class EndlessPlants:
    """A source's `train` split, made on demand and without an end."""

    source: Simulated

    def __len__(self) -> int:
        return ENDLESS

    def __getitem__(self, index: int) -> LabelledPlant:
        return self.source.record("train", index)


@dataclass(frozen=True)
class SimulatedCloseUps(Simulated):
    """Its splits count close-ups of pods. Their plants have from half to twice `points`."""

    class_table = CLOSE_UP_CLASSES

    def __post_init__(self) -> None:
        if self.endless:
            raise InputError("data.more: close-ups cannot be `endless`; give more for `train`")

    @property
    def name(self) -> str:
        return f"close-ups of {super().name}"

    def records(self, split: str) -> Iterator[LabelledPlant]:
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

    def _close_ups(self, split: str, index: int) -> list[LabelledPlant]:
        rng = np.random.default_rng((self.seed, index, SPLITS.index(split)))
        points = round(self._points(split, index) * 2 ** rng.uniform(-1, 1))
        capture: dict[str, Any] = {"points": points}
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
