"""How long the report takes to write and to open.

python benchmarks/report.py [--save]           1,000 scans: 200 plants on five dates
python benchmarks/report.py --scans=10000
python benchmarks/report.py --out=DIR          keep the report, to look at it

Needs `chromium` on PATH, and playwright. The rows are ten simulated scans, repeated with noise;
each has its own side file.
"""

import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from saved import new_parser, publish

import phenojax
from phenojax import io
from phenojax.core.classes import STANDARD_CLASSES
from phenojax.export.report import write_preview, write_report
from phenojax.export.tables import Results
from phenojax.season.series import measure_series
from phenojax.store.paths import Paths, preview_key
from phenojax.traits import ORGAN_COLUMNS, PLANT_COLUMNS, SERIES_COLUMNS, measure_plant

SHEET_COLUMNS = ["plant", "date", "line", "treatment"]
COLUMNS = [
    ["file", *SHEET_COLUMNS, "cloud", "status", "flags", "message", *PLANT_COLUMNS],
    list(ORGAN_COLUMNS),
    ["plant", *SERIES_COLUMNS, "flags"],
]
DATES = 5
REPEATS = 3
FAILED = (199, 399, 599)  # few enough that pictures are in sight when the page opens
VISIBLE_PICTURES_DRAWN = """() => [...document.querySelectorAll("main canvas")]
    .filter((each) => each.clientWidth && each.getBoundingClientRect().top < innerHeight - 100)
    .every((each) => each.dataset.drawn)"""


def median_seconds(job: Callable[[], object], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measured_sources(folder: Path) -> list[tuple[io.Scan, dict]]:
    """Two plants on five dates, with previews."""
    phenojax.simulate("cotton", count=2, seed=0, dates=DATES, out=folder / "scans")
    sources = []
    for scan in io.find_scans([folder / "scans"]):
        cloud = io.read_scan(scan)
        labelled = cloud.points, cloud.classes, cloud.instances
        measured = measure_plant(*labelled, STANDARD_CLASSES, scaled=True, crop="cotton")
        write_preview(Paths(folder), scan.path.stem, *labelled, STANDARD_CLASSES, measured, True)
        sources.append((scan, measured.plant | {"flags": ";".join(measured.flags)}))
    return sources


def trial(folder: Path, sources: list[tuple[io.Scan, dict]], count: int) -> Results:
    rng = np.random.default_rng(0)
    plants = []
    for number in range(count):
        scan, traits = sources[number % len(sources)]
        plant, name = number // DATES, f"scan_{number:05d}"
        vigour = np.random.default_rng(plant // 4).normal(1, 0.1) * rng.normal(1, 0.02)
        row = {"file": f"{name}.ply", "plant": f"P{plant}", "date": scan.date}
        row |= {"line": f"L{plant // 4}", "treatment": ("dry", "watered")[plant // 2 % 2]}
        if number in FAILED:
            plants.append(row | {"status": "failed", "message": f"{name}.ply: it is cut short"})
            continue
        row |= {key: cell * vigour if "_mm" in key else cell for key, cell in traits.items()}
        plants.append(row | {"status": "ok", "cloud": f"clouds/{name}.ply"})
        script = Paths(folder).preview(scan.path.stem).read_text()
        script = script.replace(preview_key(scan.path.stem), preview_key(name))
        Paths(folder).preview(name).write_text(script)
    series = [row | {"flags": ";".join(row["flags"])} for row in measure_series(plants)]
    return Results(folder, [row | {"date": str(row["date"])} for row in plants], [], series)


def browse(report: Path) -> dict[str, float]:
    """Seconds for each step, in a fresh browser."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        steps = {
            "open, to the table and its visible pictures": lambda: (
                page.goto(report.resolve().as_uri()),
                page.wait_for_selector("canvas[data-drawn]"),
                page.wait_for_function(VISIBLE_PICTURES_DRAWN),
            ),
            "sort": lambda: page.click("#scans th button:text('plant height')"),
            "first chart": lambda: (
                page.click("[data-tab=distributions]"),
                page.wait_for_selector("#spread-chart .point"),
            ),
            "growth curves": lambda: (
                page.click("[data-tab=growth]"),
                page.wait_for_selector("#season-chart .point"),
            ),
        }
        return {name: median_seconds(step, 1) for name, step in steps.items()}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--scans", type=int, default=1000)
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.out or Path(scratch)
        results = trial(folder, measured_sources(folder), arguments.scans)
        pictures = [Path(row["file"]).stem if "cloud" in row else None for row in results.plants]
        page = results, pictures, COLUMNS, SHEET_COLUMNS, {"version": phenojax.__version__}
        seconds = {"write the page": median_seconds(lambda: write_report(*page))}
        (folder / "report.html").write_bytes(write_report(*page))
        visits = [browse(folder / "report.html") for _ in range(REPEATS)]
        seconds |= {step: statistics.median(visit[step] for visit in visits) for step in visits[0]}
    rows = [{"Scans": arguments.scans, "Step": s, "Seconds": t} for s, t in seconds.items()]
    publish("report", rows, arguments.save, ["playwright"])


if __name__ == "__main__":
    main()
