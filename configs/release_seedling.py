"""The bundled `seedling` model: `seedling_longer`, made wider, with denser scans and with grasses.

python launch.py --config=configs/release_seedling.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config

_TRACKS = {
    "path": "../shared/data/seedling-tracks",
    "weight": 1.0,
    "credit": "Li, Liu, Xu and Jin, TrackPlant3D, Comput. Electron. Agric. 226, 109435",
    "licence": "none stated",
}
_YOUNG = {"val": 6, "test": 12, "points": 12_000, "seed": 9}


def get_config() -> ConfigDict:
    config = load_config("seedling_longer")
    config.update(init="seedling_longer", seed=2)
    config.network.expansion = 4
    config.data.more = (
        _TRACKS,
        *(each | {"weight": 0.06} for each in config.data.more),
        _YOUNG | {"crop": "maize", "weight": 0.5, "train": 1200},
        _YOUNG | {"crop": "sorghum", "weight": 0.15, "train": 400},
    )
    config.train.update(steps=7000, batch_size=2, learning_rate=2.5e-3)
    return config
