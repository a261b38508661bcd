from ml_collections import ConfigDict

from phenojax.training.config import default_config


def get_config() -> ConfigDict:
    config = default_config("soybean")
    config.sampling.points = 4096
    return config
