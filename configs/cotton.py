from ml_collections import ConfigDict

from phenojax.training.config import default_config


def get_config() -> ConfigDict:
    return default_config("cotton")
