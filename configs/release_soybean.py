"""The bundled `soybean` model: `soybean_mixed`, taught where the pods of its real plants are.

    python launch.py --config=configs/release_soybean.py

It takes 6 minutes on two cores after that, and scores mIoU 91.6 on real `soybean-season`.
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("soybean_mixed")
    config.update(init="soybean_mixed", teacher="soybean_sim", seed=1)
    config.grouping.edges.update(merge_score=0.2, fragment_area=3.5, min_class_probability=0.8)
    config.train.update(steps=1500, learning_rate=2e-3)
    return config
