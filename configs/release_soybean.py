"""The bundled `soybean` model: `soybean_mixed`, trained on with a teacher for real plants' pods.

python launch.py --config=configs/release_soybean.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config

_LEAFY = ("seedling", "vegetative", "vegetative", "flowering", "flowering", "pod_fill", "pod_fill")
# Sampled as thinly as the real season's scans.
_THIN = {"weight": 1.3, "train": 1800, "points": 12_000, "budget": 4096, "seed": 4}


def get_config() -> ConfigDict:
    config = load_config("soybean_mixed")
    config.update(init="soybean_mixed", teacher="soybean_sim", seed=1)
    config.pod_model = "soybean_close_ups"
    stems, mature = config.data.more
    config.data.more = (
        stems | {"weight": 0.1},
        mature | {"weight": 1.3, "train": 1100, "seed": 5},
        _THIN | {"stages": _LEAFY, "val": 6, "test": 6},
    )
    config.data.simulated.update(weight=0.5, seed=6)
    config.grouping.edges.update(merge_score=0.35, fragment_area=3.5, min_class_probability=0.5)
    config.train.update(steps=10_000, learning_rate=4e-3)
    return config
