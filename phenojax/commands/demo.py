"""A first run that needs no scans."""

from pathlib import Path

from phenojax.commands.analyze import analyze
from phenojax.export.tables import Results
from phenojax.simulation import simulate

_PLANTS, _POINTS = 4, 100_000


def demo(out: str | Path = "demo") -> Results:
    """Simulate mature soybeans in pots into `out/scans`, and analyze them into `out`."""
    scans = Path(out) / "scans"
    if not (scans / "samples.csv").exists():
        simulate("soybean", _PLANTS, 0, scans, stage="mature", points=_POINTS, pot=True)
    return analyze(scans, "soybean", out)
