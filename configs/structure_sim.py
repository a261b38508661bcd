"""The first step of `release_structure`: the structure network on simulated plants alone.

python launch.py --config=configs/structure_sim.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config

_DENSE, _THIN = (20_000, 70_000), (3200, 12_000)
_EVEN_AND_LEAFY = {
    "even_share": 0.9,
    "stages": ("seedling", *("vegetative", "flowering", "pod_fill") * 2),
}


def get_config() -> ConfigDict:
    config = default_config("structure")
    small = {"budget": 2048}
    config.data.more = (
        {"crop": "cotton", "points": _DENSE, "weight": 2.0},
        {"crop": "soybean", "points": _DENSE, "weight": 1.7},
        {"crop": "field_cotton", "points": _DENSE, "weight": 0.6},
        {"crop": "soybean_stem", "points": (4000, 20_000), "weight": 0.3},
        small | {"crop": "tomato", "points": _DENSE, "weight": 0.1},
        small | {"crop": "soybean", "points": _THIN, "weight": 0.7},
        small | {"crop": "soybean", "points": (3500, 5000), "weight": 1.5} | _EVEN_AND_LEAFY,
        small | {"crop": "cotton", "points": _THIN, "weight": 0.5},
        small | {"crop": "soybean_stem", "points": (2000, 9000), "weight": 0.9},
        small | {"crop": "tomato", "points": _THIN, "weight": 1.1},
        small | {"crop": "herb", "points": (5000, 40_000), "weight": 0.5},
        small | {"crop": "tobacco", "points": _THIN, "weight": 0.5},
        small
        | {
            "crop": "maize",
            "points": _THIN,
            "weight": 0.25,
            "stages": ("seedling", "seedling", "vegetative"),
        },
        small
        | {
            "crop": "sorghum",
            "points": _THIN,
            "weight": 0.3,
            "stages": ("seedling", "seedling", "vegetative"),
        },
    )
    config.augmentation.update(jitter=0.0, shift=0.0, stretch=0.15)
    config.train.update(steps=12_000, minutes=0.0, reuse=6, learning_rate=5e-3, weight_decay=0.03)
    return config
