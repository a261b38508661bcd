"""The simulator's speed, the sizes it covers, and its likeness to real scans.

python benchmarks/simulation.py speed
python benchmarks/simulation.py coverage [--count=200]
python benchmarks/simulation.py compare FOLDER --crop=cotton --stages=boll [--count=60]
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from saved import Row, markdown

from phenojax import io
from phenojax.core.classes import CLASS_NAMES, LEAF, ClassTable, class_label
from phenojax.core.crops import CROPS
from phenojax.geometry.neighbours import nearest
from phenojax.geometry.sampling import downsample, even_sample, in_plant_radii
from phenojax.simulation import STAGES, simulate_plant

LEAFY = ("seedling", "vegetative", "flowering", "pod_fill")
# Crop, stages, organ (None for the plant), column, and a range from floras, field studies
# or, where those give none, an estimate.
RANGES = (
    ("soybean", ("mature",), None, "plant_height_mm", 200, 1000),
    ("soybean", ("mature",), None, "node_count", 10, 20),
    ("soybean", ("mature",), None, "internode_length_mm", 30, 50),
    ("soybean", ("mature",), None, "stem_diameter_mm", 6, 12),
    ("soybean", ("mature",), None, "branch_count", 0, 11),
    ("soybean", ("mature",), None, "pod_count", 10, 120),
    ("soybean", ("mature",), None, "lowest_pod_height_mm", 100, 100),
    ("soybean", ("mature",), "branch", "angle_deg", 25, 84),
    ("soybean", ("mature",), "pod", "length_mm", 25, 85),
    ("soybean", ("mature",), "pod", "width_mm", 8, 15),
    ("soybean", ("mature",), "pod", "thickness_mm", 5, 8),
    ("soybean", ("mature",), "pod", "seed_count", 1, 4),
    ("soybean", LEAFY, "leaf", "length_mm", 30, 150),
    ("soybean", LEAFY, "leaf", "width_mm", 25, 80),
    ("cotton", ("boll",), None, "plant_height_mm", 940, 1360),
    ("cotton", STAGES["cotton"], None, "node_count", 9, 24),
    ("cotton", STAGES["cotton"], None, "internode_length_mm", 13, 51),
    ("cotton", ("boll",), None, "stem_diameter_mm", 10, 20),
    ("cotton", ("boll",), "branch", "length_mm", 140, 360),
    ("cotton", ("boll",), "branch", "angle_deg", 44, 69),
    ("cotton", STAGES["cotton"], "leaf", "length_mm", 30, 200),
    ("cotton", STAGES["cotton"], "leaf", "width_mm", 30, 150),
    ("cotton", STAGES["cotton"], "bud", "width_mm", 3, 10),
    ("cotton", STAGES["cotton"], "flower", "length_mm", 40, 60),
    ("cotton", STAGES["cotton"], "boll", "length_mm", 20, 50),
    ("cotton", STAGES["cotton"], "boll", "width_mm", 20, 62),
    ("cotton", STAGES["cotton"], "boll", "position", 1, 4),
)
_BUDGET = 4096
_NEIGHBOURS = 16


def speed() -> Iterator[Row]:
    for crop, stages in ((crop, STAGES[crop]) for crop in CROPS):
        for stage in stages:
            small = [_seconds(crop, stage, seed, 10_000) for seed in range(20)]
            large = [_seconds(crop, stage, seed, 600_000) for seed in range(3)]
            yield {
                "Plants": f"{crop}, {stage}",
                "Plants a CPU second, at 10,000 points": 1 / np.mean(small),
                "Slowest of 3 at 600,000, s": max(large),
            }


def _seconds(crop: str, stage: str, seed: int, points: int) -> float:
    start = time.process_time()
    simulate_plant(crop, seed, stage=stage, points=points)
    return time.process_time() - start


def coverage(count: int) -> Iterator[Row]:
    scans = {
        (crop, stages): [
            simulate_plant(crop, seed, stage=stages[seed % len(stages)], points=1, scanner="ideal")
            for seed in range(count)
        ]
        for crop, stages in {row[:2] for row in RANGES}
    }
    for crop, stages, organ, column, low, high in RANGES:
        rows = [scan.plant_truth for scan in scans[crop, stages]]
        if organ:
            rows = [row for scan in scans[crop, stages] for row in scan.organ_truth]
            rows = [row for row in rows if row["organ"] == organ]
        values = [row[column] for row in rows if row[column] is not None]
        least, median, most = np.percentile(values, [0, 50, 100])
        which = {LEAFY: "leafy", STAGES[crop]: "all"}.get(stages, stages[0])
        yield {
            "Plants": f"{crop}, {which}",
            "Trait": f"{organ or 'plant'} `{column}`",
            "Reference": f"{low} to {high}",
            "Simulated": f"{least:.0f} to {most:.0f}",
            "Median": median,
        }


def compare(folder: Path, crop: str, stages: Sequence[str], count: int) -> Iterator[Row]:
    """Scale-free statistics of even samples, as a network sees them. Test scans are left out."""
    scans = [scan for scan in io.find_scans([folder]) if scan.split != "test"]
    table = scans[0].classes
    if table is None:
        raise SystemExit(f"{folder} has no classes.csv")
    real = _statistics((io.read_scan(scan) for scan in scans), table)
    merged = np.full(len(CLASS_NAMES), -1)
    for id_, names in table.items():
        merged[[CLASS_NAMES.index(name) for name in names if name in CLASS_NAMES]] = id_
    clouds = (
        simulate_plant(crop, seed, stage=stages[seed % len(stages)], points=40_000).cloud
        for seed in range(count)
    )
    simulated = _statistics(
        (io.Cloud(each.points, merged[each.classes], each.instances) for each in clouds), table
    )
    for name in sorted(real):
        yield {"Median (10% to 90% of plants)": name} | {
            kind: "{1:.3g} ({0:.3g} to {2:.3g})".format(*np.percentile(values[name], [10, 50, 90]))
            for kind, values in (("Real", real), ("Simulated", simulated))
        }


def _statistics(clouds: Iterable[io.Cloud], table: ClassTable) -> dict[str, list[float]]:
    values = defaultdict(list)
    for cloud in clouds:
        assert cloud.classes is not None
        downsampled, stands_for = downsample(in_plant_radii(cloud.points), 5 * _BUDGET)
        sample, seeds = even_sample(downsampled, _BUDGET, start=0, smoothing=0)
        rows = np.unique(stands_for, return_index=True)[1][seeds]
        classes = cloud.classes[rows]
        distance, neighbours = nearest(sample, sample, _NEIGHBOURS)
        spacing = np.median(distance[:, 1])
        offsets = sample[neighbours] - sample[neighbours].mean(axis=1, keepdims=True)
        spread = np.sqrt(np.linalg.eigvalsh(offsets.transpose(0, 2, 1) @ offsets).clip(min=1e-12))
        values["plant radius, in point spacings"].append(1 / spacing)
        for id_, names in table.items():
            if (own := classes == id_).any():
                name = class_label(names)
                values[f"{name}: share of points"].append(own.mean())
                values[f"{name}: thickness"].append(np.median(spread[own, 0] / spread[own, 2]))
                values[f"{name}: breadth"].append(np.median(spread[own, 1] / spread[own, 2]))
        if cloud.instances is not None and (leaf := classes == LEAF).any():
            instance = cloud.instances[rows]
            touching = (instance[neighbours[:, :5]] != instance[:, None]) & leaf[neighbours[:, :5]]
            values["leaf: count"].append(len(np.unique(instance[leaf])))
            values["leaf: points beside another leaf"].append(touching.any(axis=1)[leaf].mean())
    return values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    jobs.add_parser("speed")
    jobs.add_parser("coverage").add_argument("--count", type=int, default=200)
    real = jobs.add_parser("compare")
    real.add_argument("folder", type=Path)
    real.add_argument("--crop", choices=list(STAGES), required=True)
    real.add_argument("--stages", help="joined by commas; all by default")
    real.add_argument("--count", type=int, default=60)
    given = parser.parse_args()
    if given.job == "speed":
        rows = speed()
    elif given.job == "coverage":
        rows = coverage(given.count)
    else:
        stages = given.stages.split(",") if given.stages else STAGES[given.crop]
        rows = compare(given.folder, given.crop, stages, given.count)
    print(markdown(list(rows)))


if __name__ == "__main__":
    main()
