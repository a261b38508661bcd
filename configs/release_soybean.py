"""The bundled `soybean` model. A teacher marks the pods of the real plants.

python launch.py --config=configs/release_soybean.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config

_NEW_PLANTS = {"endless": True, "train": 48, "val": 2, "test": 7}
_LEAFY = {"stages": ("seedling", *("vegetative", "flowering", "pod_fill") * 2, "pod_fill")}
_THIN = {"points": (4000, 20_000), "budget": 4096}  # as the real season's scans are


def get_config() -> ConfigDict:
    config = load_config("soybean_mixed")
    config.update(init="soybean_mixed", teacher="soybean_sim", pod_model="soybean_close_ups")
    stems, _ = config.data.more
    config.data.more = (
        stems | {"weight": 0.15},
        _NEW_PLANTS | {"points": (12_000, 70_000), "weight": 1.1, "stages": ("mature",)},
        _NEW_PLANTS | _LEAFY | {"points": (15_000, 70_000), "weight": 1.3, "seed": 1},
        _NEW_PLANTS | _LEAFY | _THIN | {"weight": 1.7, "seed": 2},
        _NEW_PLANTS | {"points": (80_000, 500_000), "weight": 0.7, "seed": 3},
        _NEW_PLANTS | _THIN | {"weight": 0.1, "crop": "soybean_stem"},
    )
    config.data.simulated.weight = 0.0
    config.sampling.method = "voxels"
    config.grouping.edges.update(merge_score=0.35, fragment_area=3.5, min_class_probability=0.5)
    config.train.update(steps=16_000, learning_rate=2.5e-3)
    return config
