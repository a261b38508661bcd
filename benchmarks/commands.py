"""Times every command and public function, on raw simulated cotton in a pot.
A batch is also timed on mature soybean.

    python benchmarks/commands.py [--model=cotton] [--points=20000,600000,6000000] [--save]

A command runs in a new process, with compiled programs cached; its memory is the peak of its
largest process. A function is timed on its second call. The scans differ in size, so a
recompilation would show. Open3D's clean-up is the soybean paper's: a radius filter, a statistical
filter and normals. Peak memory needs Linux or macOS.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from saved import Row, new_parser, publish
from scipy.spatial import KDTree

import phenojax
from phenojax import io
from phenojax.allocator import keep_freed_memory
from phenojax.geometry.neighbours import point_spacing
from phenojax.simulation import simulate_plant

DISTINCT, SHORT, LONG = 4, 4, 16
STAGES = {"cotton": "boll", "soybean": "mature"}
_LAUNCHER = (  # a bare process, which keeps this one's memory out of the peak
    "import resource, subprocess as s, sys;"
    "s.run(sys.argv[1:], check=True, stdout=s.DEVNULL, stderr=s.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def command(*arguments: object, environment: dict[str, str] | None = None) -> tuple[float, float]:
    """Seconds, and peak gigabytes."""
    call = [sys.executable, "-Sc", _LAUNCHER, sys.executable, "-m", "phenojax"]
    start = time.perf_counter()
    peak = subprocess.check_output([*call, *map(str, arguments)], env=environment)
    return time.perf_counter() - start, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9


def seconds(work: Callable[[], object], calls: int = 2) -> float:
    for _ in range(calls):
        start = time.perf_counter()
        work()
    return time.perf_counter() - start


def open3d_clean_up(path: Path) -> float:
    import open3d

    points = io.read(path).points
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    radius = 2 * point_spacing(points)

    def clean_up() -> None:
        kept, _ = cloud.remove_radius_outlier(3, radius)
        kept, _ = kept.remove_statistical_outlier(20, 2.0)
        kept.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(30))

    return seconds(clean_up, 1)


def write_scan(path: Path, seed: int, points: int, crop: str = "cotton") -> Path:
    """Neighbours lie together in the file. Shuffled points would slow Open3D several times."""
    size = points - seed * points // 100
    cloud = simulate_plant(crop, seed, stage=STAGES[crop], points=size, pot=True).cloud
    io.write_ply(path, cloud.select(KDTree(cloud.points, balanced_tree=False).indices))
    return path


def time_size(model: str, points: int, folder: Path) -> Iterator[Row]:
    scan, count = write_scan(folder / "0.ply", 0, points), itertools.count()
    ruler, done = folder / "ruler.csv", phenojax.measure(scan, folder / "done", unit="mm").folder
    io.write_table(ruler, ("file", "leaf_count"), [{"file": str(scan), "leaf_count": 30}])

    def out() -> Path:
        return folder / f"out{next(count)}"

    cases = {
        "read": (lambda: phenojax.read(scan), None),
        "inspect": (lambda: phenojax.inspect(scan), [scan]),
        "simulate": (
            lambda: phenojax.simulate("cotton", 1, 0, out(), "boll", points),
            ["--crop=cotton", "--count=1", "--stage=boll", f"--points={points}", f"--out={out()}"],
        ),
        "measure": (
            lambda: phenojax.measure(scan, out(), unit="mm"),
            [scan, "--unit=mm", f"--out={out()}"],
        ),
        "analyze": (
            lambda: phenojax.analyze(scan, model, out(), unit="mm"),
            [scan, "--unit=mm", f"--model={model}", f"--out={out()}"],
        ),
        "evaluate": (lambda: phenojax.evaluate(scan, loaded), [scan, f"--model={model}"]),
        "validate": (lambda: phenojax.validate(done, ruler), [done, ruler]),
    }
    loaded = phenojax.load_model(model)
    for name, (function, arguments) in cases.items():
        row = {"Command": f"`{name}`", "Points": points, "As a function, s": seconds(function)}
        if arguments:
            row["As a command, s"], row["Peak GB"] = command(name, *arguments)
        yield row


def time_batch(crop: str, model: str, points: int, folder: Path) -> Iterator[Row]:
    """A scan's time is what each one adds to a run that has started."""
    scans = [write_scan(folder / f"{seed}.ply", seed, points, crop) for seed in range(DISTINCT)]
    theirs = sum(map(open3d_clean_up, scans)) / len(scans)
    # Or the first, short run would compile, and the difference would be too small.
    command("analyze", *scans, "--unit=mm", f"--model={model}", f"--out={folder}/compiled")
    for workers in sorted({1, os.cpu_count() or 1}):
        times = []
        for size in (SHORT * workers // 2, LONG * workers // 2 + DISTINCT):
            inputs = [scans[number % DISTINCT] for number in range(max(size, DISTINCT))]
            options = [
                f"--model={model}",
                f"--workers={workers}",
                f"--out={folder}/{workers}_{size}",
            ]
            times.append((len(inputs), *command("analyze", *inputs, "--unit=mm", *options)))
        (few, short, _), (many, long, peak) = times
        ours = (long - short) / (many - few)
        yield {
            "Crop": crop,
            "Points": points,
            "Workers": workers,
            "Seconds a scan": ours,
            "Peak GB of a process": peak,
            "Open3D's clean-up, s": theirs,
            "Open3D's time over ours": theirs / ours,
        }


def time_start(model: str, folder: Path) -> Iterator[Row]:
    yield {"Work": "`phenojax --help`", "Seconds": command("--help")[0]}
    yield {"Work": "`load_model`", "Seconds": seconds(lambda: phenojax.load_model(model))}
    cold = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "cold")}
    demo, _ = command("demo", f"--out={folder / 'demo'}", environment=cold)
    yield {"Work": "`phenojax demo`, with nothing cached", "Seconds": demo}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--model", default="cotton")
    parser.add_argument("--points", default="20000,600000,6000000")
    parser.add_argument("--batch-points", type=int, default=600_000)
    parser.add_argument("--only", default="start,sizes,batch")
    given = parser.parse_args()
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as name:
        sizes = (time_size(given.model, int(n), Path(name, n)) for n in given.points.split(","))
        batches = (
            time_batch(crop, model, given.batch_points, Path(name, crop))
            for crop, model in (("cotton", given.model), ("soybean", "soybean"))
        )
        parts = {
            "start": time_start(given.model, Path(name)),
            "sizes": itertools.chain.from_iterable(sizes),
            "batch": itertools.chain.from_iterable(batches),
        }
        for part in given.only.split(","):
            peers = ["open3d"] if part == "batch" else []
            publish(f"commands_{part}", list(parts[part]), given.save, peers)


if __name__ == "__main__":
    main()
