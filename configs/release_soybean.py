"""The bundled `soybean` model: `soybean_taught`, made wider and trained on with new plants.

python launch.py --config=configs/release_soybean.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("soybean_taught")
    config.update(init="soybean_taught", teacher="soybean_taught", seed=2)
    config.network.expansion = 4
    stems, mature, thin = config.data.more
    config.data.more = (
        stems,
        mature | {"weight": 0.8, "train": 700, "seed": 15},
        thin | {"weight": 1.6, "train": 2400, "seed": 14},
    )
    config.data.simulated.update(weight=0.4, seed=16)
    config.train.update(steps=12_000, learning_rate=3e-3, validations=6)
    return config
