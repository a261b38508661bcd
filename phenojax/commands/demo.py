"""A first run that needs no scans."""

from pathlib import Path
from typing import Any

from phenojax.commands.analyze import analyze
from phenojax.commands.run import print_outcome
from phenojax.export.tables import Results
from phenojax.simulation import simulate

_PLANTS, _POINTS = 4, 100_000
_SHOWN = ("file", "plant_height_mm", "stem_diameter_mm", "pod_count", "mean_pod_length_mm")


def demo(out: str | Path = "demo") -> Results:
    """Simulate mature soybeans in pots into `out/scans`, and analyze them into `out`."""
    scans = Path(out) / "scans"
    if not (scans / "samples.csv").exists():
        simulate("soybean", _PLANTS, 0, scans, stage="mature", points=_POINTS, pot=True)
    return analyze(scans, "soybean", out)


def main(**arguments: Any) -> int:
    results = demo(**arguments)
    print("Simulated soybean plants, as measured:")
    for cells in [_SHOWN, *([row.get(name, "") for name in _SHOWN] for row in results.plants)]:
        print("".join(f"{c:>19.1f}" if isinstance(c, float) else f"{c:>19}" for c in cells))
    return print_outcome(results)
