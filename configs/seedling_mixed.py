"""The first step of `release_seedling`: `soybean_sim`, trained on with real young plants.

python launch.py --config=configs/seedling_mixed.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config

_YOUNG = {"weight": 0.12, "train": 200, "val": 6, "test": 12, "points": 8192, "seed": 3}


def get_config() -> ConfigDict:
    config = default_config("labelled_folder")
    config.init = "soybean_sim"
    config.data.update(
        path="../shared/data/seedlings",
        credit="Scans by Conn et al., labels by Li et al. (PlantNet, PSegNet), subsampled in DBGCN",
        licence="MIT from the redistributor; the original's not seen",
        merge=("stem|main_stem",),
        more=(
            _YOUNG | {"crop": "soybean", "stages": ("seedling", "vegetative")},
            _YOUNG | {"crop": "cotton", "stages": ("seedling",)},
        ),
    )
    config.sampling.update(points=4096, turns=2)
    config.grouping.edges.update(merge_score=0.4, fragment_area=0.5, min_class_probability=0.5)
    config.train.update(steps=7000, minutes=0.0, learning_rate=5e-3, validations=1)
    return config
