"""The default network on cotton: simulated plants, or the labelled folder given.

python launch.py --config=configs/cotton.py [--config.data.path=DIR]
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config


def get_config() -> ConfigDict:
    config = default_config("cotton")
    config.data.simulated.train = 600
    config.train.update(steps=2000, minutes=13.5, validations=4)
    return config
