"""Soybean and cotton plants with known traits, and a model of the scanners that record them."""

from phenojax.simulation.folder import simulate
from phenojax.simulation.scanners import SCANNERS, Scanner
from phenojax.simulation.scans import (
    STAGES,
    SimulatedScan,
    SimulatedSeason,
    simulate_plant,
    simulate_season,
)

__all__ = [
    "SCANNERS",
    "STAGES",
    "Scanner",
    "SimulatedScan",
    "SimulatedSeason",
    "simulate",
    "simulate_plant",
    "simulate_season",
]
