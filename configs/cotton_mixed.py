"""The first step of `release_cotton`: `cotton_sim`, trained on with real and more simulated plants.

python launch.py --config=configs/cotton_mixed.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config


def get_config() -> ConfigDict:
    config = default_config("cotton")
    config.init = "cotton_sim"
    config.data.update(
        path="../shared/data/cotton-bolls",
        credit="TPointNetPlus cotton scans and labels, doi 10.1186/s13007-025-01357-w",
        licence="none stated",
        unmarked=("bud", "flower"),
    )
    config.data.simulated.update(weight=2.0, train=1000, points=24_000, seed=1)
    config.heads.period = True
    config.sampling.update(most_points=16_384, samples=3, turns=2)
    config.grouping.edges.update(merge_score=0.3, min_class_probability=0.5, bud_odds=5.0)
    config.train.update(steps=5000, minutes=0.0, learning_rate=5e-3, validations=1)
    return config
