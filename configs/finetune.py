"""Adapts a trained model to your own labelled or corrected plants.

python launch.py --config=configs/finetune.py --config.init=MODEL --config.data.path=DIR
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config


def get_config() -> ConfigDict:
    config = default_config("labelled_folder")
    config.inherit = True
    config.data.cache = "memory"
    config.data.make_val = False  # few plants are labelled, and the last weights are kept
    config.train.update(steps=1500, minutes=3.5, learning_rate=2e-3, validations=1)
    return config
