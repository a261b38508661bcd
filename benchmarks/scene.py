"""Accuracy of up, the background and the pot's scale.

python benchmarks/scene.py [DATA] [--split=test] [--save]
python benchmarks/scene.py [DATA] --fit       print the weights of phenojax/scene/plant_up.py
python benchmarks/scene.py --speed [--save]   CPU time to read, clean and write a large scan

DATA holds the labelled folders.
"""

import sys
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from saved import Row, new_parser, publish
from scipy.optimize import minimize
from scipy.special import softmax

from phenojax.core.classes import BACKGROUND
from phenojax.geometry.frame import rotation_to_z
from phenojax.io import Cloud, find_scans, read, read_scan, write_ply
from phenojax.scene import find_scene
from phenojax.scene.own_frame import to_own_frame
from phenojax.scene.plant_up import find_tips
from phenojax.simulation import simulate_plant
from phenojax.simulation.props import in_pot

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from poses import degrees, turn

CLEAN_SETS = ("cotton-bolls", "soybean-season", "seedlings", "soybean-stems", "maize-leaves")
ROTATIONS = 3
MADE_POTS = {
    "round pots": {},
    "square pots": {"square": True},
    "pots with handles, a stake and a wall": {"handles": True, "stake": True, "wall": True},
}
SPEED_POINTS = 600_000
SIMULATED = 24
FIRST_SIMULATED_SEED = 1000


def upright_scans(folder: Path, splits: tuple[str, ...]) -> Iterator[tuple[np.ndarray, Cloud]]:
    for scan in find_scans([folder]):
        if scan.split in splits and scan.up:
            cloud = read_scan(scan)
            yield cloud.points @ rotation_to_z(np.array(scan.up)).T, cloud


def clean_plants(folder: Path, split: str) -> Iterator[Row]:
    """Each scan is turned at random, and no up is given."""
    lost, errors, doubted = [], [], []
    for index, (points, _) in enumerate(upright_scans(folder, (split,))):
        for rotation in (turn(ROTATIONS * index + step) for step in range(ROTATIONS)):
            scene = find_scene(points @ rotation.T)
            lost.append(scene.background.mean())
            errors.append(degrees(scene.up, rotation[:, 2]))
            doubted.append("up_doubtful" in scene.flags)
    if errors:
        error, doubt = np.array(errors), np.array(doubted)
        yield {
            "Set": folder.name,
            "Scans": len(errors) // ROTATIONS,
            "Within 15°, %": 100 * np.mean(error < 15),
            "Median error, °": np.median(error),
            "`up_doubtful`, %": 100 * doubt.mean(),
            "Over 45° with no flag, %": 100 * np.mean((error > 45) & ~doubt),
            "Most points lost, %": 100 * max(lost),
        }


def pot_scores(name: str, cases: list[tuple[np.ndarray, np.ndarray, float | None]]) -> Row:
    """Each case has upright points, their plant mask and the pot's diameter; it is turned first."""
    found, truth, heights, scales, tilts = [], [], [], [], []
    for index, (points, is_plant, diameter) in enumerate(cases):
        rotation = turn(index)
        turned = points @ rotation.T
        scene = find_scene(turned, pot_diameter_mm=diameter)
        found.append(scene.background)
        truth.append(~is_plant)
        heights.append(np.ptp(turned[~scene.background] @ scene.up) / np.ptp(points[is_plant, 2]))
        scales.append(scene.mm_per_unit or np.nan)
        tilts.append(degrees(scene.up, rotation[:, 2]))
    called, true = np.concatenate(found), np.concatenate(truth)
    height, scale = np.abs(np.array([heights, scales]) - 1)
    return {
        "Plants": name,
        "Scans": len(cases),
        "Background IoU": 100 * (called & true).sum() / (called | true).sum(),
        "Plant points kept, %": 100 * (1 - called[~true].mean()),
        "Worst up, °": max(tilts),
        "Worst height, %": 100 * height.max(),
        "Worst scale, %": 100 * scale.max(),
    }


def potted_plants(data: Path, split: str) -> Iterator[Row]:
    cotton = [points for points, _ in upright_scans(data / "cotton-bolls", (split,))]
    for name, props in MADE_POTS.items():
        staged = [in_pot(points, 500 + index, **props) for index, points in enumerate(cotton)]
        cases = [
            (s.points, s.is_plant, None if props.get("square") else s.pot_diameter) for s in staged
        ]
        yield pot_scores(f"real cotton in synthetic {name}", cases)
    potted = upright_scans(data / "potted", (split,))
    if cases := [(points, cloud.classes != BACKGROUND, None) for points, cloud in potted]:
        yield pot_scores("real `potted`", cases)
    simulated = [
        simulate_plant(("cotton", "soybean")[seed % 2], seed, points=60_000, pot=True)
        for seed in range(FIRST_SIMULATED_SEED, FIRST_SIMULATED_SEED + SIMULATED)
    ]
    yield pot_scores(
        "simulated",
        [
            (s.cloud.points, s.cloud.classes != BACKGROUND, s.plant_truth["pot_diameter_mm"])
            for s in simulated
        ],
    )


def speed() -> Iterator[Row]:
    """The median of five runs. A larger scan is made of noisy copies of the smaller one."""
    rng = np.random.default_rng(0)
    for pot, copies in ((False, 1), (True, 1), (True, 10)):
        points = simulate_plant(
            "cotton", 1, points=SPEED_POINTS, pot=pot, pose="random"
        ).cloud.points
        points = np.concatenate([points + rng.normal(0, 0.2, points.shape) for _ in range(copies)])
        colours = dict.fromkeys(("red", "green", "blue"), np.zeros(len(points), np.uint8))
        with TemporaryDirectory() as folder:
            path = Path(folder) / "scan.ply"
            write_ply(path, Cloud(points.astype(np.float32), fields=colours))
            del points
            seconds = np.median([seconds_for(path) for _ in range(5)], axis=0)
            tracemalloc.start()
            seconds_for(path)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        yield {
            "Points": SPEED_POINTS * copies,
            "Pot": "yes" if pot else "no",
            **dict(zip(("Read, s", "Scene, s", "Write, s"), seconds, strict=True)),
            "Most MB allocated": peak / 1e6,
        }


def seconds_for(path: Path) -> np.ndarray:
    clock = [time.process_time()]
    cloud = read(path).finite()
    clock.append(time.process_time())
    labels = find_scene(cloud.points, pot_diameter_mm=200).background.astype(np.int32)
    clock.append(time.process_time())
    write_ply(path.with_name("out.ply"), replace(cloud, classes=labels, instances=labels))
    return np.diff([*clock, time.process_time()])


def fit(data: Path) -> None:
    """Fits on `train` and `val` plants and simulated ones. Each set weighs the same."""
    sets = [[p for p, _ in upright_scans(data / name, ("train", "val"))] for name in CLEAN_SETS]
    crops = ("cotton", "soybean") * 20
    sets.append([simulate_plant(c, i, points=15_000).cloud.points for i, c in enumerate(crops)])
    rows = []
    for plants in sets:
        for points in plants:
            frame, own = to_own_frame(points)
            tips, up = find_tips(own), frame.rotation[:, 2]
            low = tips.points @ up < (own @ up).min() + 0.15 * np.ptp(own @ up)
            is_base = low & (degrees(tips.directions[:, :2].sum(axis=1), up) < 30)
            if is_base.any():
                rows.append((tips.features, tips.directions, up, is_base, 1 / len(plants)))
    features, cues, ups, is_base, weight = map(np.array, zip(*rows, strict=True))
    spread = features.std(axis=(0, 1))

    def surprise(weights: np.ndarray) -> float:
        chance = (softmax(features / spread @ weights, axis=1) * is_base).sum(axis=1)
        return -weight @ np.log(chance + 1e-6) + 0.01 * weights @ weights

    base_weights = minimize(surprise, np.zeros(len(spread))).x / spread
    best = np.where(is_base, features @ base_weights, -np.inf).argmax(axis=1)
    cues = cues[np.arange(len(best)), best]
    direction_weights = minimize(
        lambda mix: weight @ degrees(mix @ cues, ups) + 30 * (mix.sum() - 1) ** 2,
        np.full(cues.shape[1], 1 / cues.shape[1]),
    ).x
    print("BASE_WEIGHTS", base_weights.round(2).tolist())
    print("DIRECTION_WEIGHTS", direction_weights.round(2).tolist())


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--split", default="test")
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--speed", action="store_true")
    given = parser.parse_args()
    if given.speed:
        publish("scene_speed", list(speed()), given.save)
        return
    if given.fit:
        fit(given.data)
        return
    rows = [row for name in CLEAN_SETS for row in clean_plants(given.data / name, given.split)]
    publish("scene_up", rows, given.save)
    publish("scene_pots", list(potted_plants(given.data, given.split)), given.save)


if __name__ == "__main__":
    main()
