"""The soybean paper's pipeline: PVSegNet with a PointGroup head, on mature plants.

python launch.py --config=configs/soybean_pvsegnet.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config


def get_config() -> ConfigDict:
    config = default_config("soybean")
    config.data.simulated.update(stages=("mature",), train=500, val=8, points=40_000)
    config.data.merge = ("stem|main_stem",)  # the paper has two classes: stem and pod
    config.network = ConfigDict(
        {"name": "pvsegnet", "width": 0.375, "detail": True, "own_statistics": True}
    )
    config.heads.organs = "pointgroup"
    config.sampling.update(points=10_240, samples=2, turns=2, method="random", filters=True)
    # The paper's four: scaling, cropping, rotation and translation.
    config.augmentation.update(stretch=0.0, bend=0.0, jitter=0.0, thin_probability=0.0)
    config.train.update(steps=4000, minutes=0.0, batch_size=1, validations=4)
    config.paper_settings = (
        ("network.width", 1.0),
        ("network.detail", False),
        ("network.own_statistics", False),
        ("train.epochs", 300),
        ("train.batch_size", 4),
        ("train.reuse", 1),
        ("train.optimizer", "adamw"),
        ("train.learning_rate", 0.01),
        ("train.decay", "cosine"),
        ("train.weight_decay", 1e-4),
        ("train.validations", 300),
    )
    return config
