"""The first step of `release_soybean`: `soybean_sim`, trained on with real plants mixed in.

    python launch.py --config=configs/soybean_mixed.py

It finds no pods on real leafy plants.
"""

from ml_collections import ConfigDict

from phenojax.training.config import default_config

_STEMS = {
    "path": "../shared/data/soybean-stems",
    "weight": 0.15,
    "credit": "Zhang et al., doi 10.34133/plantphenomics.0190",
    "licence": "none stated",
    "make_val": False,
}
_MATURE = {"weight": 1.1, "train": 600, "points": 24_000, "stages": ("mature",), "seed": 2}


def get_config() -> ConfigDict:
    config = default_config("soybean")
    config.init = "soybean_sim"
    config.data.update(
        path="../shared/data/soybean-season",
        credit="Soybean-MVS, Sun et al., doi 10.3390/agriculture13071321, subsampled in DBGCN",
        licence="MIT from the redistributor; the original's not seen",
        more=(_STEMS, _MATURE),
    )
    leafy = ("seedling", "vegetative", "flowering", "pod_fill", "pod_fill")
    config.data.simulated.update(weight=0.7, train=500, stages=leafy, seed=1)
    config.sampling.update(most_points=16_384, samples=3, turns=2)
    config.train.update(steps=6000, minutes=0.0, learning_rate=5e-3, validations=1)
    return config
