"""A small network that outlines one pod in a close-up. A soybean model takes it as `pod_model`.

python launch.py --config=configs/soybean_close_ups.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config

_CLOSE_UPS = {"close_ups": True, "train": 9000, "val": 150, "test": 150, "points": 180_000}


def get_config() -> ConfigDict:
    config = default_config("soybean")
    config.data.more = (_CLOSE_UPS | {"stages": ("mature", "mature", "mature", "pod_fill")},)
    config.network = ConfigDict({"name": "point_unet", "neighbours": 10})
    config.heads.organs = "none"
    config.grouping.method = "none"
    config.sampling.update(points=1024, samples=1, turns=1, method="voxels")
    config.augmentation.update(tilt_deg=6.0, stretch=0.12, crop_probability=0.0, thin_share=0.2)
    config.train.update(steps=9000, minutes=0.0, batch_size=8, reuse=4, validations=1)
    return config
