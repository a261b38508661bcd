"""The default network on soybean: simulated plants, or the labelled folder given.

    python launch.py --config=configs/soybean.py [--config.data.path=DIR]

On two cores, simulated plants take 10 minutes and score mIoU 86. Real `soybean-season` scores
mIoU 92.2 and leaf mCov 85.9.
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config


def get_config() -> ConfigDict:
    config = default_config("soybean")
    config.data.simulated.train = 600
    config.sampling.update(points=4096, turns=2)
    config.train.update(steps=3500, minutes=13.5, validations=4)
    return config
