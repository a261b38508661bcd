"""How a model's scores move when the scans are changed in ways that should not matter.

    python benchmarks/robustness.py MODEL FOLDER [--split=test] [--only=NAME,NAME]

Every row runs the whole of `analyze`'s labelling, the search for up and background included.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from phenojax import io, load_model
from phenojax.allocator import keep_freed_memory
from phenojax.core.classes import BACKGROUND
from phenojax.core.labels import Labels
from phenojax.geometry.frame import rotation_to_z
from phenojax.geometry.neighbours import point_spacing
from phenojax.metrics.labels import LabelScores
from phenojax.pipeline.labelling import label_with_model, predicted_classes
from phenojax.scene import prepare
from phenojax.simulation.props import in_pot
from phenojax.traits import measure_plant

Change = Callable[[io.Cloud, np.random.Generator], io.Cloud]


def moved(move: Callable[[np.ndarray, np.random.Generator], np.ndarray]) -> Change:
    return lambda cloud, rng: replace(cloud, points=move(cloud.points, rng))


def denser(cloud: io.Cloud, rng: np.random.Generator) -> io.Cloud:
    """Fifteen copies of each point, scattered by a fifth of the spacing along each axis."""
    copies = cloud.select(np.repeat(np.arange(len(cloud)), 15))
    noise = rng.normal(0, 0.2 * point_spacing(cloud.points), copies.points.shape)
    return replace(copies, points=copies.points + noise)


CHANGES: dict[str, Change] = {
    "unchanged": lambda cloud, _: cloud,
    "shuffled": lambda cloud, rng: cloud.select(rng.permutation(len(cloud))),
    "turned": moved(lambda p, rng: Rotation.from_rotvec([0, 0, rng.uniform(0, 6.3)]).apply(p)),
    "scaled": moved(lambda p, _: 1000 * p),
    "moved": moved(lambda p, _: p + 5e6),
    "denser": denser,
    "any_way_up": moved(lambda p, rng: Rotation.random(rng=rng).apply(p)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder")
    parser.add_argument("--split", default="test")
    parser.add_argument("--only", default=",".join([*CHANGES, "potted"]))
    arguments = parser.parse_args()
    keep_freed_memory()
    model, plants = load_model(arguments.model), []
    table = predicted_classes(model.card)
    for scan in io.find_scans([arguments.folder]):
        if scan.split == arguments.split:
            cloud = io.read_scan(scan)
            upright = replace(cloud, points=cloud.points @ rotation_to_z(np.array(scan.up)).T)
            plants.append((replace(scan, up=(0.0, 0.0, 1.0), mm_per_unit=None), upright))

    for name in filter(CHANGES.get, arguments.only.split(",")):
        scores, lost = LabelScores(plants[0][0].classes, table), []
        for seed, (scan, plant) in enumerate(plants):
            cloud = CHANGES[name](plant, np.random.default_rng(seed))
            given = replace(scan, up=None) if name == "any_way_up" else scan
            labels = label_with_model(model, None, prepare(given, cloud))
            instances = 0 * cloud.classes if cloud.instances is None else cloud.instances
            scores.add(Labels(cloud.classes, instances), labels)
            lost.append(np.mean(labels.classes == BACKGROUND))
        summary = scores.summary()
        coverage = summary["classes"]["leaf"].get("mcov")
        print(
            f"{name:11} mIoU {summary['miou']:.2f}, background {np.mean(lost):.3%}"
            + (f", leaf mCov {coverage:.2f}" if coverage else ""),
            flush=True,
        )

    def height(scan: io.Scan, points: np.ndarray) -> float:
        prepared = prepare(scan, io.Cloud(points))
        labels = label_with_model(model, None, prepared)
        return measure_plant(prepared.points, *labels[:2], table, scaled=True).plant[
            "plant_height_mm"
        ]

    if "potted" in arguments.only:
        errors = []
        for seed, (scan, plant) in enumerate(plants):
            points = plant.points * 700 / np.ptp(plant.points[:, 2])
            potted = in_pot(points, seed)
            raw = replace(scan, up=None, pot_diameter_mm=potted.pot_diameter)
            turned = Rotation.random(rng=seed).apply(potted.points) / 321
            errors.append(abs(height(raw, turned) / height(scan, points) - 1))
        print(
            f"potted, any way up, scale from the pot: height within 2% of the clean scan's on "
            f"{np.sum(np.array(errors) < 0.02)} of {len(errors)}, worst {max(errors):.1%}"
        )


if __name__ == "__main__":
    main()
