"""The cotton paper's pipeline: a period classifier, ResDGCNN, and improved region growing.

python launch.py --config=configs/cotton_resdgcnn.py [--config.data.path=DIR]
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config


def get_config() -> ConfigDict:
    config = default_config("cotton")
    config.period_model = "cotton_period"
    config.network = ConfigDict({"name": "resdgcnn"})
    config.heads.organs = "none"
    config.grouping.method = "region_growing"
    config.sampling.update(points=2048, samples=8)
    # The paper's three: rotation, jitter and Gaussian noise.
    config.augmentation.update(noise=0.005, scale=0.0, shift=0.0, stretch=0.0, bend=0.0)
    config.augmentation.update(crop_probability=0.0, thin_probability=0.0)
    config.train.update(steps=1000, minutes=44.0, validations=4)
    config.paper_settings = (
        ("train.epochs", 200),
        ("train.minutes", 0.0),
        ("train.reuse", 1),
        ("train.optimizer", "adamw"),
        ("train.learning_rate", 1e-3),
        ("train.decay", "cosine"),
        ("train.weight_decay", 0.01),
        ("train.validations", 200),
    )
    return config
