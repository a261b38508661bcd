"""The trait methods on shapes and plants of known size, given true labels.

python benchmarks/traits.py [--data=DIR] [--only=pods,shapes,plants,seasons,real,time] [--save]

DIR holds the labelled folders `maize-leaves` and `soybean-season`, for `real`. `time` needs idle
cores, so it runs only if --only names it.
"""

import sys
import time
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from models import Bench
from saved import Row, new_parser, publish

from grouping import real_leaves
from phenojax.core.classes import POD, STANDARD_CLASSES, STEM
from phenojax.grouping.geometric import group_organs
from phenojax.io import Cloud
from phenojax.metrics.agreement import Agreement, agreement
from phenojax.season.series import measure_series
from phenojax.simulation import simulate_plant, simulate_season
from phenojax.traits import Measurements, measure_plant
from phenojax.traits.methods import with_defaults
from phenojax.traits.organs import measure_organs

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import organ_shapes as shapes

POINTS = 600_000
FIRST_SEED = 1000  # the methods were developed on lower seeds
SCANNER: dict[str, Any] = {"scanner": "ideal", "scanner_settings": {"noise_mm": 0.15}}
PAPER = {"pod_length": "shortest_path", "pod_width": "shortest_path"}
HIDDEN = {
    "whole": "nothing",
    "patch": "a patch",
    "flank": "a third of the girth",
    "far_side": "the far side",
    "one_camera": "all that one camera misses",
}
LEAVES: dict[str, dict[str, Any]] = {
    "Oval, lobed and strap leaves": {},
    "with only 300 points": {"count": 300},
    "with 1 mm of noise": {"noise_mm": 1.0},
    "as two faces, a tenth of the width apart": {"thickness": 0.1},
    "as a shell that is also wider than the leaf": {"thickness": 0.1, "rounded_rim": True},
}
PLANTS = {
    ("soybean", "mature"): ("pod",),
    ("soybean", "pod_fill"): ("pod", "leaf"),
    ("cotton", "boll"): ("leaf", "boll"),
    ("cotton", "defoliated"): ("boll",),
}
ORGAN_TRAITS = {
    "pod": ("length_mm", "width_mm", "seed_count"),
    "leaf": ("area_mm2",),
    "boll": ("length_mm", "width_mm", "volume_mm3"),
}

Pairs = dict[str, list[tuple[float, float]]]  # measured and true values, by trait


def pods() -> Iterator[Row]:
    """Generated pods, with every kind of end."""
    for methods, views in (({}, shapes.VIEWS), (PAPER, shapes.VIEWS[:1])):
        for view in views:
            makers = [partial(shapes.pod, count=2700, end=e, view=view) for e in shapes.POD_ENDS]
            pairs = _shape_pairs("pod", makers * (6 if methods else 30), methods)
            row = {"Method": "the paper's" if methods else "default", "Hidden": HIDDEN[view]}
            row["Pods"] = len(pairs["length_mm"])
            for size in ("length", "width", "thickness"):
                row[f"{size.title()} RMSE, mm"] = _agreement(pairs[f"{size}_mm"]).rmse
            yield row | {"Seeds right, %": 100 * np.mean([a == b for a, b in pairs["seed_count"]])}


def other_shapes() -> Iterator[Row]:
    """Generated leaves and bolls."""
    cases = {
        name: ("leaf", [partial(shapes.leaf, kind=k, **settings) for k in shapes.LEAF_KINDS] * 15)
        for name, settings in LEAVES.items()
    }
    cases["Bolls without bracts, partly hidden"] = "boll", [partial(shapes.boll, view="flank")] * 30
    for name, (organ, makers) in cases.items():
        pairs = _shape_pairs(organ, makers)
        yield {"Shapes": name} | {
            f"{trait.split('_')[0].title()} MAPE, %": _agreement(pairs[trait]).mape_percent
            for trait in ("length_mm", "width_mm", "area_mm2", "volume_mm3")
        }


def plants() -> Iterator[Row]:
    """Simulated plants, as an ideal scanner with 0.15 mm of noise sees them."""
    for (crop, stage), kinds in PLANTS.items():
        pairs: Pairs = defaultdict(list)
        for seed in range(FIRST_SEED, FIRST_SEED + 4):
            scan = simulate_plant(crop, seed, stage=stage, points=POINTS, **SCANNER)
            measured = _measure(scan.cloud, crop)
            for trait in ("plant_height_mm", "canopy_width_mm", "trifoliate_count"):
                if scan.plant_truth[trait]:
                    pairs[f"`{trait}`"].append((measured.plant[trait], scan.plant_truth[trait]))
            truth = {organ["instance"]: organ for organ in scan.organ_truth if organ["instance"]}
            for organ in (each for each in measured.organs if each["organ"] in kinds):
                for trait in ORGAN_TRAITS[organ["organ"]]:
                    if trait in organ and (true := truth[organ["instance"]][trait]):
                        pairs[f"{organ['organ']} `{trait}`"].append((organ[trait], true))
        for trait, values in pairs.items():
            scores = _agreement(values)
            row = {"Plants": f"{crop}, {stage}", "Trait": trait, "n": scores.n}
            yield row | {"Bias": scores.bias, "RMSE": scores.rmse, "MAPE, %": scores.mape_percent}


def seasons() -> Iterator[Row]:
    """Shedding in simulated cotton seasons of ten dates."""
    errors = []
    for seed in range(FIRST_SEED, FIRST_SEED + 12):
        season = simulate_season(seed, points=20_000, **SCANNER)
        rows = [
            {"plant": "a", "date": date(2025, 5, 1) + timedelta(day), **_measure(scan.cloud).plant}
            for scan, day in zip(season.scans, season.days, strict=True)
        ]
        rate = measure_series(rows)[0].get("shedding_rate_percent", np.nan)
        errors.append(abs(rate - season.series_truth["shedding_rate_percent"]))
    yield {
        "Seasons": len(errors),
        "With the exact shedding rate": np.sum(np.array(errors) < 0.01),
        "Largest error, in percentage points": np.nanmax(errors),
    }


def real(data: Path) -> Iterator[Row]:
    """Leaf areas and leaf grouping on the real sets' test splits."""
    with TemporaryDirectory() as work:
        (areas,) = Bench(data, Path(work)).leaf_area(["measure"])
    yield {"Organs": "leaves of real `maize-leaves`", **areas}
    yield from real_leaves(data / "soybean-season")


def timing() -> Iterator[Row]:
    """Processor time, at the paper's density and at ten times it."""
    clouds = {
        f"{crop}, {stage}": simulate_plant(crop, 0, stage=stage, points=POINTS, **SCANNER).cloud
        for crop, stage in (("soybean", "mature"), ("soybean", "pod_fill"), ("cotton", "boll"))
    }
    clouds |= {"100 pods": _hundred_pods(POINTS), "100 pods, dense": _hundred_pods(10 * POINTS)}
    for name, cloud in clouds.items():
        assert cloud.classes is not None and cloud.instances is not None
        group = partial(group_organs, cloud.points, cloud.classes, None, STANDARD_CLASSES)
        yield {
            "Plant": name,
            "Points": len(cloud),
            "Organs": cloud.instances.max(),
            "Measuring, s": _seconds(partial(_measure, cloud)),
            "Grouping, s": _seconds(group),
        }


def _hundred_pods(points: int) -> Cloud:
    """A simulated stem, with the paper's share of the points on generated pods around it."""
    rng = np.random.default_rng(FIRST_SEED)
    plant = simulate_plant("soybean", 2, stage="mature", points=points, **SCANNER).cloud
    each = int(0.43 * points / 100)
    stem = plant.select(rng.choice(np.flatnonzero(plant.classes != POD), points - 100 * each))
    places = stem.points[rng.choice(len(stem), 100)] + rng.normal(0, 25, (100, 3))
    return Cloud(
        np.vstack(
            [stem.points + rng.normal(0, 0.05, (len(stem), 3))]
            + [shapes.pod(rng, each).points + place for place in places]
        ),
        np.append(np.full(len(stem), STEM), np.full(100 * each, POD)),
        np.append(np.zeros(len(stem), int), np.repeat(np.arange(100) + 1, each)),
    )


def _seconds(work: Callable[[], object]) -> float:
    """The best of three runs."""
    return min(timeit.repeat(work, timer=time.process_time, repeat=3, number=1))


def _agreement(pairs: list[tuple[float, float]]) -> Agreement:
    return agreement(*np.reshape(pairs, (-1, 2)).T)


def _measure(cloud: Cloud, crop: str | None = None) -> Measurements:
    assert cloud.classes is not None and cloud.instances is not None
    return measure_plant(
        cloud.points, cloud.classes, cloud.instances, STANDARD_CLASSES, scaled=True, crop=crop
    )


def _shape_pairs(
    name: str, makers: Sequence[Callable[..., shapes.Shape]], methods: dict[str, str] | None = None
) -> Pairs:
    rng = np.random.default_rng(FIRST_SEED)
    pairs: Pairs = defaultdict(list)
    for make in makers:
        shape = make(rng)
        one = np.ones(len(shape.points), int)
        (organ,) = measure_organs(shape.points, one, (name,), with_defaults(methods or {}))
        for trait, value in shape.truth.items():
            if trait in organ:
                pairs[trait].append((organ[trait], value))
    return pairs


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--data", type=Path, help="the folder of real sets")
    parser.add_argument("--only")
    arguments = parser.parse_args()
    parts = {"pods": pods, "shapes": other_shapes, "plants": plants, "seasons": seasons}
    if arguments.data:
        parts["real"] = partial(real, arguments.data)
    names = arguments.only.split(",") if arguments.only else list(parts)
    parts["time"] = timing
    if not set(names) <= set(parts):
        parser.error(f"--only takes {', '.join(parts)}. `real` needs --data")
    for name in names:
        publish(f"traits_{name}", list(parts[name]()), arguments.save)


if __name__ == "__main__":
    main()
