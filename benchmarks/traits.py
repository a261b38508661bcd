"""Reproduces the figures in docs/traits.md.

python benchmarks/traits.py [--data=DIR] [--only=pods,command,shapes,plants,seasons,real,time]

DIR holds the labelled folders `maize-leaves` and `soybean-season`.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from phenojax.core.classes import LEAF, POD, STANDARD_CLASSES, STEM
from phenojax.geometry.frame import Frame
from phenojax.grouping.geometric import group_organs
from phenojax.io import Cloud, Scan, find_scans, read_scan, read_table, write_ply
from phenojax.metrics.agreement import agreement
from phenojax.metrics.organs import coverage_and_counts, overlaps
from phenojax.season.series import measure_series
from phenojax.simulation import simulate_plant, simulate_season
from phenojax.traits import Measurements, measure_plant
from phenojax.traits.methods import with_defaults
from phenojax.traits.organs import measure_organs

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import organ_shapes as shapes
from stem_shapes import make_shape

POINTS = 600_000
FIRST_SEED = 1000  # the methods were developed on lower seeds
SCANNER: dict[str, Any] = {"scanner": "ideal", "scanner_settings": {"noise_mm": 0.15}}
PAPER = {"pod_length": "shortest_path", "pod_width": "shortest_path"}

Pairs = dict[str, list[tuple[float, float]]]  # measured and true values, by trait


def pods() -> None:
    """Generated pods, with every kind of end."""
    for count, methods, views in (
        (2700, {}, shapes.VIEWS),
        (9000, {}, shapes.VIEWS[:3]),
        (2700, PAPER, shapes.VIEWS[:1]),
    ):
        for view in views:
            makers = [partial(shapes.pod, count=count, end=e, view=view) for e in shapes.POD_ENDS]
            pairs = _shape_pairs("pod", makers * (6 if methods else 30), methods)
            _show(f"{count} points, {view}{', paper' * bool(methods)}", pairs)


def command() -> None:
    """Bare stems with 100 partly hidden spindles each, in metres, through `phenojax measure`."""
    rng = np.random.default_rng(FIRST_SEED)
    pairs: Pairs = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder, truth = Path(name), {}
        for seed in range(FIRST_SEED, FIRST_SEED + 4):
            density = 0.2 * 0.6 * POINTS / len(make_shape("bare", seed, 0.2).points)
            stem = make_shape("bare", seed, per_mm2=density)
            fruit = [shapes.spindle(rng, view=view) for view in (shapes.VIEWS[1:4] * 34)[:100]]
            places = stem.points[rng.choice(len(stem.points), 100)] + rng.normal(0, 25, (100, 3))
            parts = [stem.points, *(p.points + at for p, at in zip(fruit, places, strict=True))]
            organ = np.repeat(np.arange(101), [len(part) for part in parts])
            cloud = Cloud(np.vstack(parts) / 1000, np.where(organ, POD, STEM), organ)
            write_ply(folder / f"{seed}.ply", cloud)
            sizes = {"main_stem_length_mm": stem.length_mm, "stem_diameter_mm": stem.diameter_mm}
            truth[str(seed), "0"] = sizes
            truth |= {(str(seed), str(at)): pod.truth for at, pod in enumerate(fruit, start=1)}
        options = [f"--out={folder / 'out'}", "--unit=m", "--up=z"]
        subprocess.run(["phenojax", "measure", *folder.glob("*.ply"), *options], check=True)
        for table in ("plants.csv", "organs.csv"):
            for row in read_table(folder / "out" / table).rows:
                known = truth.get((Path(row["file"]).stem, row.get("instance", "0")), {})
                for trait, value in known.items():
                    pairs[trait].append((float(row.get(trait) or "nan"), value))
    _show("phenojax measure", pairs)


def other_shapes() -> None:
    """Generated leaves and bolls, and pods that touch."""
    for settings in (
        {},
        {"count": 300},
        {"noise_mm": 1.0},
        {"thickness": 0.1},
        {"thickness": 0.1, "rounded_rim": True},
    ):
        makers = [partial(shapes.leaf, kind=kind, **settings) for kind in shapes.LEAF_KINDS]
        _show(f"leaves {settings}", _shape_pairs("leaf", makers * 15))
    for view in shapes.VIEWS:
        _show(f"bolls, {view}", _shape_pairs("boll", [partial(shapes.boll, view=view)] * 30))
    rng = np.random.default_rng(FIRST_SEED)
    cluster = [
        p + 150 * np.array([at % 5, at // 5, 0])
        for at in range(20)
        for p in shapes.touching_pods(rng, 3)
    ]
    truth = np.repeat(np.arange(len(cluster)) + 1, len(cluster[0]))
    _show_grouping(
        "60 touching pods", [Cloud(np.vstack(cluster), np.full(len(truth), POD), truth)], POD
    )


def plants() -> None:
    """Simulated plants with true labels, as an ideal scanner with 0.15 mm of noise sees them."""
    for crop, stage in (
        ("soybean", "mature"),
        ("soybean", "pod_fill"),
        ("cotton", "boll"),
        ("cotton", "defoliated"),
    ):
        pairs: Pairs = defaultdict(list)
        clouds = []
        for seed in range(FIRST_SEED, FIRST_SEED + 4):
            scan = simulate_plant(crop, seed, stage=stage, points=POINTS, **SCANNER)
            measured = _measure(scan.cloud, crop)
            clouds.append(scan.cloud)
            for trait in ("plant_height_mm", "canopy_width_mm", "trifoliate_count"):
                if scan.plant_truth[trait]:
                    pairs[trait].append((measured.plant[trait], scan.plant_truth[trait]))
            truth = {organ["instance"]: organ for organ in scan.organ_truth if organ["instance"]}
            for organ in measured.organs:
                for trait, value in truth.get(organ["instance"], {}).items():
                    if value and trait in organ and trait.endswith(("mm", "mm2", "mm3", "count")):
                        pairs[f"{organ['organ']} {trait}"].append((organ[trait], value))
        _show(f"{crop} {stage}", {k: v for k, v in pairs.items() if " height" not in k})
        _show_grouping("  from geometry", clouds, POD if crop == "soybean" else LEAF)


def seasons() -> None:
    """Shedding in simulated cotton seasons of ten dates."""
    errors = []
    for seed in range(FIRST_SEED, FIRST_SEED + 12):
        season = simulate_season(seed, points=20_000, **SCANNER)
        rows = [
            {"plant": "a", "date": date(2025, 5, 1) + timedelta(day), **_measure(scan.cloud).plant}
            for scan, day in zip(season.scans, season.days, strict=True)
        ]
        rate = measure_series(rows)[0].get("shedding_rate_percent", np.nan)
        errors.append(rate - season.series_truth["shedding_rate_percent"])
    print("shedding errors, points:", np.round(errors, 1))


def real(data: Path) -> None:
    """Leaf areas and leaf grouping on the real sets' test splits."""
    table = read_table(data / "maize-leaves" / "leaf_areas.csv")
    areas = {(row["file"], int(row["instance"])): float(row["area_mm2"]) for row in table.rows}
    pairs = [
        (organ["area_mm2"], areas[key])
        for scan, cloud in _test_scans(data / "maize-leaves")
        for organ in _measure(cloud).organs
        if (key := (scan.path.name, organ["instance"])) in areas and organ["organ"] == "leaf"
    ]
    print("maize-leaves", agreement(*np.transpose(pairs)))
    # In one scan, single labels cover several leaflets.
    season = _test_scans(data / "soybean-season")
    _show_grouping("soybean-season", [c for s, c in season if s.path.stem != "20180711_HN51"], LEAF)


def timing() -> None:
    """Processor time, at the paper's density and at ten times it."""
    clouds = {
        f"{crop} {stage}": simulate_plant(crop, 0, stage=stage, points=POINTS, **SCANNER).cloud
        for crop, stage in (("soybean", "mature"), ("soybean", "pod_fill"), ("cotton", "boll"))
    }
    clouds |= {"100 pods": _hundred_pods(POINTS), "100 pods, dense": _hundred_pods(10 * POINTS)}
    for name, cloud in clouds.items():
        assert cloud.classes is not None and cloud.instances is not None
        group = partial(group_organs, cloud.points, cloud.classes, None, STANDARD_CLASSES)
        print(
            f"{name}, {len(cloud):,} points, {cloud.instances.max()} organs: "
            f"measuring {_seconds(partial(_measure, cloud)):.2f} s, "
            f"grouping {_seconds(group):.2f} s"
        )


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
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def _measure(cloud: Cloud, crop: str | None = None) -> Measurements:
    assert cloud.classes is not None and cloud.instances is not None
    return measure_plant(
        cloud.points, cloud.classes, cloud.instances, STANDARD_CLASSES, scaled=True, crop=crop
    )


def _test_scans(folder: Path) -> Iterator[tuple[Scan, Cloud]]:
    for scan in find_scans([folder]):
        if scan.split == "test":
            cloud = read_scan(scan)
            frame = Frame.around(cloud.points, np.array(scan.up), scan.mm_per_unit or 1.0)
            yield scan, Cloud(frame.to_upright(cloud.points), cloud.classes, cloud.instances)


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


def _show(title: str, pairs: Pairs) -> None:
    print(title)
    for trait, values in pairs.items():
        measured, true = np.transpose(values)
        scores = agreement(measured, true)
        exact = f", right {np.mean(measured == true):.1%}" * trait.endswith("count")
        print(
            f"    {trait:22} n {scores.n:4}, bias {scores.bias:+.2f}, RMSE {scores.rmse:.3f}, "
            f"MAPE {scores.mape_percent:.2f}%{exact}"
        )


def _show_grouping(title: str, clouds: list[Cloud], class_id: int) -> None:
    found = []
    for cloud in clouds:
        assert cloud.classes is not None and cloud.instances is not None
        organs = group_organs(cloud.points, cloud.classes, None, STANDARD_CLASSES)
        rows = cloud.classes == class_id
        found.append(overlaps(cloud.instances[rows], organs[rows], None))
    if any(len(each.true_sizes) for each in found):
        scores = coverage_and_counts(found)
        print(
            f"{title}: mCov {scores['mcov']:.1f}, count RMSE {scores['count_rmse']:.2f}, "
            f"bias {scores['count_bias']:+.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of real sets")
    parser.add_argument("--only", default="pods,command,shapes,plants,seasons,real,time")
    arguments = parser.parse_args()
    parts = {
        "pods": pods,
        "command": command,
        "shapes": other_shapes,
        "plants": plants,
        "seasons": seasons,
        "time": timing,
    }
    parts["real"] = lambda: real(arguments.data) if arguments.data else print("real: needs --data")
    for name in arguments.only.split(","):
        parts[name]()


if __name__ == "__main__":
    main()
