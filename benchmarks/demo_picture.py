"""Redraws the README's picture from a demo: python benchmarks/demo_picture.py demo"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from phenojax import io

CLASS_COLOURS = np.array(["#4caf50", "#a1763a", "#3b2a14", "", "", "", "#d9822b", "#c9ccd6"])


def main() -> None:
    results = Path(sys.argv[1])
    row = max(io.read_table(results / "plants.csv").rows, key=lambda row: int(row["pod_count"]))
    cloud = io.read(results / row["cloud"])
    cloud = cloud.select(np.argsort(cloud.points[:, 1]))
    pod_colours = np.random.default_rng(0).uniform(0.1, 0.9, (cloud.instances.max() + 1, 3))
    pod_colours[0] = 0.75
    measured = f"{row['pod_count']} pods, {float(row['mean_pod_length_mm']):.1f} mm long"
    panels = {
        "The scan": (np.s_[:], "#777777"),
        "Main stem, branches, pods": (np.s_[:], CLASS_COLOURS[cloud.classes]),
        measured: (cloud.classes != 7, pod_colours[cloud.instances[cloud.classes != 7]]),
    }
    figure = Figure((9, 4.2), layout="constrained")
    grid = figure.subplots(1, 3, sharex=True, sharey=True)
    for axes, (title, (rows, colours)) in zip(grid, panels.items(), strict=True):
        axes.scatter(*cloud.points[rows][:, [0, 2]].T, s=0.4, c=colours, linewidths=0)
        axes.set(title=title, aspect="equal")
        axes.axis("off")
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "demo.png", dpi=100)


if __name__ == "__main__":
    main()
