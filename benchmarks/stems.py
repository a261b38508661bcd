"""Stem traits of generated shapes, and of simulated and real plants, given true labels.

python benchmarks/stems.py [--real=SOYBEAN_STEMS_DIR] [--split=test] [--plants=3] [--save]
"""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from models import Bench, matched_angles
from saved import Row, new_parser, publish

from phenojax.core.classes import STANDARD_CLASSES
from phenojax.simulation import simulate_plant
from phenojax.traits.stems import measure_stems

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from stem_shapes import KINDS, Shape, make_shape

POINTS = 600_000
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
    arguments = (plant.instances, STANDARD_CLASSES)
    plain = measure_stems(plant.points, plant.classes_without_main_stem, *arguments, scaled=True)
    stems = measure_stems(plant.points, plant.classes, *arguments, scaled=True)
    flat = measure_stems(
        plant.points, plant.classes, *arguments, scaled=True, diameter_method="flat"
    )
    found = [[*each.junction, each.angle_deg] for each in stems.branches or []]
    angles = matched_angles(plant.branches, np.reshape(found, (-1, 4)))
    return {
        "diameter": (stems.diameter or np.nan) - plant.diameter_mm,
        "flat": (flat.diameter or np.nan) - plant.diameter_mm,
        "length": (stems.main_stem_length or np.nan) / plant.length_mm - 1,
        "plain_length": (plain.main_stem_length or np.nan) / plant.length_mm - 1,
        "nodes": (stems.node_count or 0) - plant.node_count,
        "matches": len(angles),
        "junctions": len(plant.branches) + len(stems.branches or []),
        "angles": np.abs(angles[:, 0] - angles[:, 1]).sum(),
    }


def pooled(name: str, plants: Iterator[Shape]) -> Row:
    each = [errors(plant) for plant in plants]
    error = {key: np.abs([plant[key] for plant in each]) for key in each[0]}
    return {
        "Plants": name,
        "n": len(each),
        "Diameter RMSE, mm": np.sqrt(np.nanmean(error["diameter"] ** 2)),
        "With `flat`": np.sqrt(np.nanmean(error["flat"] ** 2)),
        "No diameter": np.isnan(error["diameter"]).sum(),
        "Length MAPE, %": 100 * error["length"].mean(),
        "Without a main-stem label": 100 * error["plain_length"].mean(),
        "Node MAE": error["nodes"].mean(),
        "Branch F": 2 * error["matches"].sum() / max(error["junctions"].sum(), 1),
        "Angle MAE, °": error["angles"].sum() / max(error["matches"].sum(), 1),
    }


def generated(count: int) -> list[Row]:
    groups = {"generated shapes": chain(*(shapes(kind, count) for kind in KINDS))}
    for crop in ("soybean", "cotton"):
        groups[f"simulated {crop}"] = chain(*(simulated(*s, count) for s in STAGES if crop in s))
    groups["both, rough scanner"] = chain(*(simulated(*s, 1, rough=True) for s in STAGES))
    return [pooled(name, plants) for name, plants in groups.items()]


def real(folder: Path, split: str) -> list[Row]:
    with TemporaryDirectory() as work:
        return list(Bench(folder.parent, Path(work), split).branches(["measure"], folder.name))


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--real", type=Path, help="a labelled folder with branch_angles.csv")
    parser.add_argument("--split", default="test", help="of the real plants")
    parser.add_argument("--plants", type=int, default=3, help="of each kind or stage; 0 for none")
    arguments = parser.parse_args()
    if arguments.real:
        publish("stems_real", real(arguments.real.resolve(), arguments.split), arguments.save)
    if arguments.plants:
        publish("stems", generated(arguments.plants), arguments.save)


if __name__ == "__main__":
    main()
