"""The second step of `release_seedling`: `seedling_mixed`, trained on in larger batches.

python launch.py --config=configs/seedling_longer.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("seedling_mixed")
    config.update(init="seedling_mixed", seed=1)
    config.train.update(steps=9000, batch_size=4, learning_rate=4e-3)
    return config
