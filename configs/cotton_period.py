"""The cotton paper's PointNet++ classifier of growth periods. It measures nothing else.

    python launch.py --config=configs/cotton_period.py

It takes 8 minutes on two cores, and is right on 78% of simulated plants.
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config


def get_config() -> ConfigDict:
    config = default_config("cotton")
    stages = ("seedling", "bud", "flower", "boll", "seedling", "bud", "flower", "defoliated")
    config.data.simulated.update(stages=stages, train=1000, val=40, test=120, points=8192)
    config.network = ConfigDict({"name": "pointnet2_classifier", "width": 0.5, "normals": True})
    config.heads.update(organs="none", period=True, labels_points=False)
    config.sampling.update(points=4096, samples=2, turns=2)
    config.augmentation.crop_probability = 0.0  # a crop could take the organ that tells the period
    config.train.update(steps=1500, batch_size=4, reuse=6, validations=4)
    return config
