"""The bundled `cotton` model: `cotton_mixed`, trained on with twice as many points in a sample.

python launch.py --config=configs/release_cotton.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config

_FIELD = {"stages": ("defoliated",), "scanner": "lidar", "train": 150, "val": 4, "test": 12}


def get_config() -> ConfigDict:
    config = load_config("cotton_mixed")
    config.update(init="cotton_mixed", seed=1)
    config.data.simulated.update(weight=1.2, train=800, points=40_000, seed=2)
    config.data.more = (_FIELD | {"weight": 0.2, "points": 40_000, "seed": 3},)
    config.sampling.update(points=16_384, most_points=0, samples=2)
    config.train.update(steps=2500, learning_rate=3e-3)
    return config
