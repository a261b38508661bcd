"""The default network on soybean: simulated plants, or the labelled folder given.

python launch.py --config=configs/soybean.py [--config.data.path=DIR]
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config


def get_config() -> ConfigDict:
    config = default_config("soybean")
    config.data.simulated.train = 600
    config.sampling.update(points=4096, turns=2)
    config.train.update(steps=3500, minutes=13.5, validations=4)
    return config
