"""Draws the pictures of docs/developers/simulation.md.

python benchmarks/simulation_pictures.py
"""

from collections.abc import Mapping

import numpy as np
from drawing import COLOURS, save
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from phenojax.core.classes import CLASS_NAMES
from phenojax.core.crops import CROPS
from phenojax.simulation import SCANNERS, STAGES, SimulatedScan, simulate_plant

_ELEVATION = np.radians(15)
_POINTS = 40_000


def draw(name: str, scans: Mapping[str, SimulatedScan]) -> None:
    figure = Figure(figsize=(2.1 * len(scans), 3.3), dpi=100, layout="constrained")
    shown: set[int] = set()
    for axes, (title, scan) in zip(figure.subplots(1, len(scans)), scans.items(), strict=True):
        x, y, z = scan.cloud.points.T
        classes = scan.cloud.classes
        assert classes is not None
        far_first = np.argsort(-y)
        light = 1 - 0.5 * (y[:, None] - y.min()) / np.ptp(y)
        height = z * np.cos(_ELEVATION) + y * np.sin(_ELEVATION)
        colours = (COLOURS[classes] * light)[far_first]
        axes.scatter(x[far_first], height[far_first], s=0.7, c=colours, linewidths=0)
        axes.set_title(f"{title}, {scan.plant_truth['plant_height_mm']:.0f} mm", fontsize=10)
        axes.set_aspect("equal", adjustable="datalim")
        axes.axis("off")
        shown |= set(classes.tolist())
    handles = [Patch(color=COLOURS[id_], label=CLASS_NAMES[id_]) for id_ in sorted(shown)]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    save(f"simulated_{name}", figure)


def main() -> None:
    for crop, stages in ((crop, STAGES[crop]) for crop in CROPS):
        scans = {
            stage: simulate_plant(crop, seed, stage=stage, points=_POINTS, scanner="ideal")
            for seed, stage in enumerate(stages, start=1)
        }
        draw(crop, scans)
    scans = {
        name: simulate_plant("cotton", 5, stage="boll", points=_POINTS, scanner=name, pot=True)
        for name in SCANNERS
    }
    draw("scanners", scans)


if __name__ == "__main__":
    main()
