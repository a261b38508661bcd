"""Time and peak memory of the commands, each in a new process, on simulated cotton.

    python benchmarks/commands.py MODEL [--points=20000,600000,6000000]

The time per scan is what each scan after the first adds to a run, file to results. The scans
differ in size, so a recompilation would show in it. Peak memory needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from phenojax import io
from phenojax.simulation import simulate_plant

SCANS = 3


def run(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak gigabytes. A bare launcher keeps this process's memory out of the peak."""
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [
        sys.executable,
        "-c",
        launcher,
        sys.executable,
        "-m",
        "phenojax",
        *map(str, arguments),
    ]
    start = time.perf_counter()
    peak = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--points", default="20000,600000,6000000")
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores. phenojax --help: {run('--help')[0]:.2f} s")
    for number, points in enumerate(map(int, arguments.points.split(","))):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            files = [folder / f"{seed}.ply" for seed in range(SCANS)]
            for seed, file in enumerate(files):
                size = points + (1 - seed) * points // 50
                io.write_ply(file, simulate_plant("cotton", seed, stage="boll", points=size).cloud)
            for command in (("analyze", f"--model={arguments.model}"), ("measure",)):
                call = (*command, "--unit=mm", f"--out={folder / command[0]}")
                if number == 0:
                    run(*call, files[0])  # fills the cache of compiled programs
                first, _ = run(*call, files[0])
                every, peak = run(*call, *files)
                print(
                    f"{command[0]:8}{points:>10,} points: first scan {first:5.1f} s, "
                    f"then {(every - first) / (SCANS - 1):5.2f} s a scan, peak {peak:.2f} GB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
