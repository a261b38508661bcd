"""Simulated soybean alone, with no time limit, so that any machine trains the same model.

    python launch.py --config=configs/soybean_sim.py

Its score on real scans is the measure of the simulator's realism.
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("soybean")
    config.train.minutes = 0.0
    return config
