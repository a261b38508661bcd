"""Times adding one scan to a results folder of 1,000 scans, and to one of 10,000.

    python benchmarks/store.py [--scans=1000,10000] [--out=DIR] [--save]

Every scan is a small simulated plant named `fused.ply`, in a folder of its own, as COLMAP leaves
them. The timed run is a new process. It counts each scan and cloud that it opens, through Python's
audit hook. With `--out`, the folders are kept, and the next call adds another scan to them. Peak
memory needs Linux.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from saved import Row, new_parser, publish

import phenojax
from phenojax import io
from phenojax.simulation import simulate_plant

POINTS, REPEATS = 600, 3
TIMED_RUN = """
import json, re, sys, time
start, opened = time.perf_counter(), set()
sys.addaudithook(lambda event, given: event == "open" and opened.add(str(given[0])))
import phenojax
rows = phenojax.measure(sys.argv[1], sys.argv[2], unit="mm", up="z", group_by="line").plants
seconds = time.perf_counter() - start
read = [name for name in opened if name.endswith(".ply") and ".drafts" not in name]
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e3
print(json.dumps([len(rows), seconds, peak, len(read)]))
"""


def write_scans(folder: Path, count: int, plant: io.Cloud) -> None:
    rows = []
    for number in range(count):
        file = f"{number}/fused.ply"
        rows.append({"file": file, "plant": f"P{number}", "line": f"L{number // 10}"})
        if not (folder / file).exists():
            io.write_ply(folder / file, replace(plant, points=plant.points * (1 + number * 1e-5)))
    io.write_table(folder / "samples.csv", list(rows[0]), rows)


def time_adding(folder: Path, count: int, plant: io.Cloud) -> Row:
    """The run with the median time."""
    scans, results = folder / "scans", folder / "results"
    count = max(count, len(list(scans.glob("*/"))))
    write_scans(scans, count, plant)
    phenojax.measure(scans, results, unit="mm", up="z")
    runs = []
    for added in range(1, REPEATS + 1):
        write_scans(scans, count + added, plant)
        call = [sys.executable, "-c", TIMED_RUN, scans, results]
        runs.append(json.loads(subprocess.run(call, check=True, capture_output=True).stdout))
    rows, seconds, peak, read = sorted(runs, key=lambda run: run[1])[REPEATS // 2]
    return {"Rows": rows, "Seconds": seconds, "Peak MB": peak, "Scans and clouds opened": read}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--scans", default="1000,10000")
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    plant = simulate_plant("cotton", 0, stage="bud", points=POINTS).cloud
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.out or Path(scratch)
        sizes = arguments.scans.split(",")
        rows = [time_adding(folder / size, int(size), plant) for size in sizes]
    publish("store", rows, arguments.save)


if __name__ == "__main__":
    main()
