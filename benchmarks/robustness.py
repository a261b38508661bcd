"""How a model's scores move when the scans are changed in ways that should not matter.

    python benchmarks/robustness.py [MODEL [FOLDER]] [--only=NAME,NAME] [--save]

Every row runs the whole of `analyze`'s labelling, the search for up and background included.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from saved import new_parser, publish
from scipy.spatial.transform import Rotation

from phenojax import io, load_model
from phenojax.allocator import keep_freed_memory
from phenojax.core.classes import BACKGROUND
from phenojax.core.labels import Labels
from phenojax.geometry.frame import rotation_to_z
from phenojax.geometry.neighbours import point_spacing
from phenojax.metrics.labels import LabelScores
from phenojax.pipeline.labelling import label_with_model, model_classes
from phenojax.scene import prepare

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
    parser = new_parser(__doc__)
    parser.add_argument("model", nargs="?", default="cotton")
    parser.add_argument("folder", nargs="?", default="../shared/data/cotton-bolls")
    parser.add_argument("--split", default="test")
    parser.add_argument("--only", default=",".join(CHANGES))
    arguments = parser.parse_args()
    keep_freed_memory()
    model, plants = load_model(arguments.model), []
    table = model_classes(model.card)
    for scan in io.find_scans([arguments.folder]):
        if scan.split == arguments.split:
            cloud = io.read_scan(scan)
            upright = replace(cloud, points=cloud.points @ rotation_to_z(np.array(scan.up)).T)
            plants.append((replace(scan, up=(0.0, 0.0, 1.0), mm_per_unit=None), upright))

    rows = []
    for name in arguments.only.split(","):
        scores, lost = LabelScores(plants[0][0].classes, table), []
        for seed, (scan, plant) in enumerate(plants):
            cloud = CHANGES[name](plant, np.random.default_rng(seed))
            given = replace(scan, up=None) if name == "any_way_up" else scan
            labels = label_with_model(model, None, prepare(given, cloud))
            instances = 0 * cloud.classes if cloud.instances is None else cloud.instances
            scores.add(Labels(cloud.classes, instances), labels)
            lost.append(np.mean(labels.classes == BACKGROUND))
        row = {"Scans are": name.replace("_", " "), "mIoU": scores.summary()["miou"]}
        rows.append(row | {"Points called background, %": 100 * np.mean(lost)})
    publish("robustness", rows, arguments.save)


if __name__ == "__main__":
    main()
