"""The bundled structure network: `structure_real`, which labels the real plants once more.

python launch.py --config=configs/release_structure.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("structure_real")
    config.update(init="structure_real", seed=2)
    config.data.more = tuple(
        each | {"seed": 2} if "crop" in each else each for each in config.data.more
    )
    config.train.update(steps=7500, learning_rate=2.4e-3)
    return config
