"""Organs grouped from geometry alone, given true classes.

python benchmarks/grouping.py [FOLDER ...] [--save]

It scores the `test` leaves of each labelled folder, and simulated pods. Only the first folder is
also grouped with the baselines.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from models import MISLABELLED
from saved import Row, new_parser, publish

from phenojax import io
from phenojax.core.classes import STANDARD_CLASSES
from phenojax.core.labels import Labels
from phenojax.grouping.geometric import group_organs
from phenojax.metrics.labels import LabelScores
from phenojax.simulation import simulate_plant

DEFAULT, BASELINES = "region_growing", ("plain_region_growing", "euclidean", "kmeans")
FOLDERS = [Path("../shared/data", name) for name in ("seedlings", "soybean-season")]
SEEDS = range(1000, 1004)  # the methods were developed on lower seeds
SCANNERS = {"clean": {"scanner": "ideal", "scanner_settings": {"noise_mm": 0.15}}, "rough": {}}


def scored(name: str, clouds: list[io.Cloud], organ: str, method: str = DEFAULT) -> Row:
    scores = LabelScores(STANDARD_CLASSES, STANDARD_CLASSES)
    for cloud in clouds:
        found = group_organs(cloud.points, cloud.classes, None, STANDARD_CLASSES, method)
        scores.add(Labels(cloud.classes, cloud.instances), Labels(cloud.classes, found))
    found = scores.summary()["classes"][organ]
    row = {"Organs": name, "Scans": len(clouds), "Method": f"`{method}`", "mCov": found["mcov"]}
    return row | {"Count RMSE": found["count_rmse"], "Count bias": found["count_bias"]}


def real_leaves(folder: Path, methods: Sequence[str] = (DEFAULT,)) -> Iterator[Row]:
    scans = [scan for scan in io.find_scans([folder]) if scan.split == "test"]
    clouds = [io.read_scan(scan) for scan in scans if MISLABELLED not in scan.file]
    for method in methods:
        yield scored(f"leaves of real `{folder.name}`", clouds, "leaf", method)


def rows(first: Path, *others: Path) -> Iterator[Row]:
    yield from real_leaves(first, (DEFAULT, *BASELINES))
    for folder in others:
        yield from real_leaves(folder)
    for name, scanner in SCANNERS.items():
        settings = {"stage": "mature", "points": 300_000, **scanner}
        clouds = [simulate_plant("soybean", seed, **settings).cloud for seed in SEEDS]
        yield scored(f"pods of simulated soybean, {name} scanner", clouds, "pod")


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("folders", type=Path, nargs="*", default=FOLDERS)
    arguments = parser.parse_args()
    publish("grouping", list(rows(*arguments.folders)), arguments.save)


if __name__ == "__main__":
    main()
