"""Draws the pictures of the README, the tutorial and the report, all of simulated plants.

python benchmarks/pictures.py

It needs `chromium` on PATH, and playwright.
"""

import contextlib
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from drawing import COLOURS, IMAGES, save
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

from phenojax import io
from phenojax.commands.main import main as run_command
from phenojax.core.classes import BACKGROUND


def side_views(name: str, panels: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> None:
    """Each panel has points and their colours."""
    figure = Figure((9, 4), layout="constrained")
    grid = figure.subplots(1, len(panels), sharey=True)
    for axes, (title, (points, colours)) in zip(grid, panels.items(), strict=True):
        order = np.argsort(points[:, 1])
        axes.scatter(*points[order][:, [0, 2]].T, s=0.4, c=colours[order], linewidths=0)
        axes.set(title=title, aspect="equal")
        axes.axis("off")
    save(name, figure)


def shaded(points: np.ndarray) -> np.ndarray:
    return 0.25 + 0.5 * (1 - (points[:, [1, 1, 1]] - points[:, 1].min()) / np.ptp(points[:, 1]))


def tutorial() -> None:
    """Follows the page's own steps, so the pictures show what a reader gets."""
    text = (IMAGES.parent / "tutorial.md").read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("trial.csv").write_text(re.findall(r"```csv\n(.*?)```", text, re.S)[0])
        for command in re.findall(r"^phenojax (.*)", text, re.M):
            run_command(shlex.split(command))
        scans = {path.name: io.read(path).points for path in sorted(Path("scans").glob("*.ply"))}
        side_views("tutorial_scans", {name: (each, shaded(each)) for name, each in scans.items()})
        labelled_plant(Path("results"))
        screenshots(Path("results/report.html").resolve())


def labelled_plant(results: Path) -> None:
    row = max(io.read_table(results / "plants.csv").rows, key=lambda row: int(row["pod_count"]))
    cloud = io.read(results / row["cloud"])
    plant = cloud.select(cloud.classes != BACKGROUND)
    pod_colours = np.random.default_rng(0).uniform(0.1, 0.9, (plant.instances.max() + 1, 3))
    pod_colours[0] = 0.75
    measured = f"{row['pod_count']} pods, mean length {float(row['mean_pod_length_mm']):.0f} mm"
    panels = {
        "The scan": (cloud.points, shaded(cloud.points)),
        "Main stem, branches, pods": (cloud.points, COLOURS[cloud.classes]),
        measured: (plant.points, pod_colours[plant.instances]),
    }
    side_views("demo", panels)


def screenshots(report: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(report.as_uri())
        page.wait_for_function("!document.querySelector('#scans canvas:not([data-drawn])')")
        table = page.locator("#scans").bounding_box()
        visible = {"x": 0, "y": 0, "width": 1280, "height": table["y"] + table["height"]}
        save("tutorial_table", page.screenshot(clip=visible))
        page.locator("#scans tbody tr").first.click()
        page.wait_for_selector("dialog .js-plotly-plot canvas")
        page.wait_for_timeout(3000)  # WebGL draws after its canvas appears
        save("report", page.screenshot())


if __name__ == "__main__":
    tutorial()
