"""The bundled `cotton` model: `cotton_mixed`, trained on with bushy field plants.

python launch.py --config=configs/release_cotton.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config

_FIELD = {"crop": "field_cotton", "weight": 1.1, "train": 700, "points": 30_000, "seed": 7}


def get_config() -> ConfigDict:
    config = load_config("cotton_mixed")
    config.update(init="cotton_mixed", seed=1)
    config.data.more = (_FIELD | {"val": 6, "test": 12},)
    config.data.simulated.update(weight=1.4, train=900, seed=8)
    config.train.update(steps=6000, learning_rate=3e-3, reuse=5)
    return config
