"""A long run that is killed three times, against an unbroken one. 2% of its files are bad.

    python benchmarks/season.py [--scans=1000] [--model=seedling] [--save]

The scans are small simulated seedlings. Without `--model`, the command is `measure`.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from saved import new_parser, publish

import phenojax

TABLES = ("plants.csv", "organs.csv", "series.csv", "clouds/samples.csv")


def run(arguments: list[object], out: Path, kill_at: int | None = None) -> dict[int, float]:
    """Gigabytes in all its processes, by the number of scans done."""
    call = [sys.executable, "-m", "phenojax", *map(str, arguments), f"--out={out}"]
    memory = {}
    with psutil.Popen(call, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            time.sleep(0.5)
            done = len(list(out.glob("records/*.jsonl")))
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                memory.setdefault(done, sum(each.memory_info().rss for each in family) / 1e9)
                if kill_at and done >= kill_at:
                    process.kill()
    return memory


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--scans", type=int, default=1000)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        count, folder = arguments.scans, Path(name)
        scans = phenojax.simulate("soybean", count, 0, folder / "scans", "seedling", 2000)
        for path in sorted(scans.glob("*.ply"))[::50]:
            path.write_bytes(path.read_bytes()[:5000])
        call = (
            ["analyze", scans, f"--model={arguments.model}"]
            if arguments.model
            else ["measure", scans]
        )
        start = time.perf_counter()
        memory = run(call, folder / "unbroken")
        row = {"Scans": count, "Seconds": time.perf_counter() - start}
        for share in (0.1, 0.5, 0.9):
            done = min(memory, key=lambda done: abs(done - share * count))
            row[f"GB after {share:.0%}"] = memory[done]
        for kill_at in (count // 5, count // 2, 4 * count // 5, None):
            run(call, folder / "killed", kill_at)
        tables = [
            [(folder / out / t).read_bytes() for t in TABLES] for out in ("unbroken", "killed")
        ]
        row["Failed"] = tables[0][0].count(b",failed,failed,")
        row["Same tables after three kills"] = "yes" if tables[0] == tables[1] else "no"
    publish("season", [row], arguments.save)


if __name__ == "__main__":
    main()
