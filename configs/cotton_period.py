"""The cotton paper's PointNet++ classifier of growth periods. It measures nothing else.

python launch.py --config=configs/cotton_period.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config


def get_config() -> ConfigDict:
    config = default_config("cotton")
    stages = ("seedling", "bud", "flower", "boll", "seedling", "bud", "flower", "defoliated")
    config.data.simulated.update(stages=stages, train=2000, val=80, test=200)
    config.network = ConfigDict({"name": "pointnet2_counter"})
    config.heads.update(organs="none", period=True, labels_points=False)
    config.sampling.update(samples=2, turns=2)
    # A crop, or thinning, could take the organ that tells the period.
    config.augmentation.update(crop_probability=0.0, thin_share=0.3)
    config.train.update(steps=4500, minutes=0.0, batch_size=4, reuse=4, validations=4)
    return config
