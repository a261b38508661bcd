"""The bundled `cotton` model: `cotton_mixed`, trained on with bushy field plants.

python launch.py --config=configs/release_cotton.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config

_NEW_PLANTS = {"endless": True, "train": 48, "val": 2, "test": 8}


def get_config() -> ConfigDict:
    config = load_config("cotton_mixed")
    config.update(init="cotton_mixed", seed=1)
    config.data.more = (
        _NEW_PLANTS | {"points": (12_000, 70_000), "weight": 1.3},
        _NEW_PLANTS | {"points": (80_000, 500_000), "weight": 0.4, "seed": 1},
        _NEW_PLANTS | {"points": (15_000, 90_000), "weight": 1.1, "crop": "field_cotton"},
    )
    config.data.simulated.weight = 0.0
    config.sampling.method = "voxels"
    config.train.update(steps=9500, reuse=5, learning_rate=2e-3)
    return config
