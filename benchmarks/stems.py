"""Reproduces the figures in docs/stems.md.

python benchmarks/stems.py [--real=SOYBEAN_STEMS_DIR] [--split=test] [--plants=10]
"""

import argparse
import csv
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment

from phenojax.core.classes import STANDARD_CLASSES
from phenojax.geometry.frame import Frame
from phenojax.io import find_scans, read_scan
from phenojax.simulation import simulate_plant
from phenojax.traits.stems import StemTraits, measure_stems

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from stem_shapes import KINDS, Shape, make_shape

POINTS = 600_000
MATCH_MM = 20.0
FIRST_SEED = 2000  # the method was developed on lower seeds
SCAN = {"noise_mm": 0.15, "hole_share": 0.03, "gap_share": 0.05}
STAGES = (
    ("soybean", "mature"),
    ("soybean", "pod_fill"),
    ("soybean", "flowering"),
    ("soybean", "vegetative"),
    ("cotton", "bud"),
    ("cotton", "boll"),
    ("cotton", "defoliated"),
)
COLUMNS = (
    "Plants", "Diameter RMSE, mm", "Flat fit RMSE, mm", "Length MAPE", "Length MAPE, `stem` only",
    "Node MAE", "Node MAE, `stem` only", "Branch F", "Angle MAE",
)  # fmt: skip


def matched_angles(
    true: Float[np.ndarray, "branches 4+"], stems: StemTraits
) -> Float[np.ndarray, "matches 2"]:
    """True and measured angles of the junctions that pair up one to one."""
    found = np.array([[*each.junction, each.angle_deg] for each in stems.branches or []])
    found = found.reshape(-1, 4)
    distance = np.linalg.norm(true[:, None, :3] - found[:, :3], axis=2)
    rows, columns = linear_sum_assignment(np.where(distance <= MATCH_MM, distance, 1e9))
    close = distance[rows, columns] <= MATCH_MM
    return np.column_stack([true[rows[close], 3], found[columns[close], 3]])


def score_real(folder: Path, split: str) -> None:
    with (folder / "branch_angles.csv").open(newline="") as stream:
        manual = list(csv.DictReader(stream))
    pairs, true_count, found_count = [], 0, 0
    for scan in find_scans([folder]):
        if scan.split != split:
            continue
        cloud = read_scan(scan)
        assert scan.up is not None and scan.mm_per_unit and scan.classes
        assert cloud.classes is not None
        frame = Frame.around(cloud.points, np.asarray(scan.up), scan.mm_per_unit)
        rows = [row for row in manual if row["file"] == scan.file]
        # A junction whose place was not recorded cannot be matched, and counts as missed.
        true = np.array(
            [[row[key] or "nan" for key in (*"xyz", "angle_deg")] for row in rows], float
        )
        true[:, :3] = frame.to_upright(true[:, :3])
        points, instances = frame.to_upright(cloud.points), np.zeros(len(cloud), int)
        stems = measure_stems(points, cloud.classes, instances, scan.classes, scaled=True)
        pairs.append(matched_angles(true, stems))
        true_count += len(true)
        found_count += len(stems.branches or [])
    manual_deg, found_deg = np.concatenate(pairs).T
    print(
        f"Real {split}: {len(pairs)} plants, {true_count} junctions, {found_count} found, "
        f"{len(found_deg)} matched; F {2 * len(found_deg) / (true_count + found_count):.3f}, "
        f"angle r {np.corrcoef(manual_deg, found_deg)[0, 1]:.3f}, "
        f"MAE {np.abs(found_deg - manual_deg).mean():.1f}, "
        f"bias {(found_deg - manual_deg).mean():+.1f} degrees"
    )


def shapes(kind: str, count: int) -> Iterator[Shape]:
    first = FIRST_SEED + 100 * KINDS.index(kind)
    for seed in range(first, first + count):
        yield make_shape(kind, seed, per_mm2=0.2 * POINTS / len(make_shape(kind, seed, 0.2).points))


def simulated(crop: str, stage: str, count: int, *, rough: bool = False) -> Iterator[Shape]:
    """`rough` takes the simulator's photogrammetry, with its blur, shells and webs."""
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        scan = simulate_plant(
            crop,
            [seed, STAGES.index((crop, stage))],
            stage=stage,
            points=POINTS,
            scanner="photogrammetry" if rough else "ideal",
            scanner_settings={} if rough else SCAN,
        )
        cloud, truth = scan.cloud, scan.plant_truth
        assert cloud.classes is not None and cloud.instances is not None
        keys = (*"xyz", "angle_deg", "length_mm")
        branches = [
            [row[key] for key in keys] for row in scan.organ_truth if row["organ"] == "branch"
        ]
        yield Shape(
            cloud.points,
            cloud.classes,
            cloud.instances,
            scan.stem_base,
            truth["main_stem_length_mm"],
            truth["stem_diameter_mm"],
            truth["node_count"],
            np.reshape(branches, (-1, 5)),
        )


def errors(plant: Shape) -> dict[str, float]:
    """NaN where a trait was not measured."""
    start = time.process_time()
    arguments = (plant.instances, STANDARD_CLASSES)
    plain = measure_stems(plant.points, plant.classes_without_main_stem, *arguments, scaled=True)
    seconds = time.process_time() - start
    stems = measure_stems(plant.points, plant.classes, *arguments, scaled=True)
    flat = measure_stems(
        plant.points, plant.classes, *arguments, scaled=True, diameter_method="flat"
    )
    angles = matched_angles(plant.branches, stems)
    return {
        "diameter": (stems.diameter or np.nan) - plant.diameter_mm,
        "flat": (flat.diameter or np.nan) - plant.diameter_mm,
        "length": (stems.main_stem_length or np.nan) / plant.length_mm - 1,
        "plain_length": (plain.main_stem_length or np.nan) / plant.length_mm - 1,
        "nodes": (stems.node_count or 0) - plant.node_count,
        "plain_nodes": (plain.node_count or 0) - plant.node_count,
        "matches": len(angles),
        "junctions": len(plant.branches) + len(stems.branches or []),
        "angles": np.abs(angles[:, 0] - angles[:, 1]).sum(),
        "seconds": seconds,
    }


def print_row(name: str, plants: list[dict[str, float]]) -> None:
    error = {key: np.abs([plant[key] for plant in plants]) for key in plants[0]}
    cells = [name]
    for key in ("diameter", "flat"):
        empty = np.isnan(error[key]).sum()
        rmse = np.sqrt(np.nanmean(error[key] ** 2))
        cells.append(f"{rmse:.3f}" + (f" ({empty} empty)" if empty else ""))
    cells += [f"{error[key].mean():.2%}" for key in ("length", "plain_length")]
    cells += [f"{error[key].mean():.2f}" for key in ("nodes", "plain_nodes")]
    cells.append(f"{2 * error['matches'].sum() / max(error['junctions'].sum(), 1):.2f}")
    cells.append(f"{error['angles'].sum() / max(error['matches'].sum(), 1):.1f}°")
    print("|", " | ".join(cells), "|", flush=True)


def score_generated(count: int) -> None:
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    families = {
        "shapes": {f"Shapes, {kind}": shapes(kind, count) for kind in KINDS},
        "simulated": {f"Simulated {' '.join(each)}": simulated(*each, count) for each in STAGES},
    }
    seconds = []
    for family, groups in families.items():
        pooled = []
        for name, plants in groups.items():
            rows = [errors(plant) for plant in plants]
            print_row(name, rows)
            pooled += rows
        print_row(f"**All {family}**", pooled)
        seconds += [row["seconds"] for row in pooled]
    rough = (plant for each in STAGES for plant in simulated(*each, 1 + count // 5, rough=True))
    print_row("All simulated, rough scans", [errors(plant) for plant in rough])
    print(f"\nCPU seconds a plant: median {np.median(seconds):.2f}, most {max(seconds):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, help="labelled folder with branch_angles.csv")
    parser.add_argument("--split", default="test")
    parser.add_argument("--plants", type=int, default=10, help="generated plants in each row")
    options = parser.parse_args()
    if options.real:
        score_real(options.real, options.split)
    if options.plants:
        score_generated(options.plants)


if __name__ == "__main__":
    main()
