"""Draws the manual's pictures, all of simulated plants.

python benchmarks/pictures.py [--only=tutorial,simulation]

The tutorial's need `chromium` on PATH, and playwright.
"""

import argparse
import contextlib
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image
from playwright.sync_api import sync_playwright

from phenojax import io
from phenojax.commands.main import main as run_command
from phenojax.core.classes import BACKGROUND, CLASS_NAMES
from phenojax.simulation import SCANNERS, STAGES, SimulatedScan, simulate_plant

_IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
_COLOURS = to_rgba_array(
    ["#4fae54", "#d29a55", "#8a5226", "#e6cf1e", "#4a86f0", "#f274c4", "#dc4636", "#a8a8a8"]
)[:, :3]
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
        colours = (_COLOURS[classes] * light)[far_first]
        axes.scatter(x[far_first], height[far_first], s=0.7, c=colours, linewidths=0)
        axes.set_title(f"{title}, {scan.plant_truth['plant_height_mm']:.0f} mm", fontsize=10)
        axes.set_aspect("equal", adjustable="datalim")
        axes.axis("off")
        shown |= set(classes.tolist())
    handles = [Patch(color=_COLOURS[id_], label=CLASS_NAMES[id_]) for id_ in sorted(shown)]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    save(f"simulated_{name}", figure)


def save(name: str, picture: Figure | bytes) -> None:
    """A small palette keeps the files light."""
    if isinstance(picture, Figure):
        picture.savefig(png := BytesIO(), format="png", dpi=100)
        picture = png.getvalue()
    image = Image.open(BytesIO(picture)).convert("RGB")
    image.quantize(192, Image.Quantize.FASTOCTREE).save(_IMAGES / f"{name}.png", optimize=True)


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
    text = (_IMAGES.parent / "tutorial.md").read_text("utf-8")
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
        "Main stem, branches, pods": (cloud.points, _COLOURS[cloud.classes]),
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


def simulation() -> None:
    for crop, stages in STAGES.items():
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


def main() -> None:
    parts = {"tutorial": tutorial, "simulation": simulation}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(parts))
    for name in parser.parse_args().only.split(","):
        parts[name]()


if __name__ == "__main__":
    main()
