"""Writing a labelled folder of simulated plants."""

from typing import Any

from phenojax.simulation import simulate


def main(**arguments: Any) -> int:
    print(f"Wrote {arguments['count']} simulated plants to {simulate(**arguments)}")
    return 0
