"""The bundled structure network: `structure_sim`, trained on with its own graphs of real plants.

python launch.py --config=configs/release_structure.py
"""

from ml_collections import ConfigDict

from phenojax.training.config import load_config

_SOYBEAN_MVS = "Soybean-MVS, Sun et al., doi 10.3390/agriculture13071321, subsampled in DBGCN"
_REAL = (
    {
        "path": "../shared/data/cotton-bolls",
        "weight": 0.7,
        "credit": "TPointNetPlus cotton scans and labels, doi 10.1186/s13007-025-01357-w",
        "licence": "none stated",
    },
    {
        "path": "../shared/data/soybean-stems",
        "weight": 0.7,
        "budget": 2048,
        "junctions": "branch_angles.csv",
        "credit": "Zhang et al., doi 10.34133/plantphenomics.0190",
        "licence": "none stated",
    },
    {
        "path": "../shared/data/seedling-tracks",
        "weight": 1.3,
        "budget": 2048,
        "credit": "Li, Liu, Xu and Jin, TrackPlant3D, Comput. Electron. Agric. 226, 109435",
        "licence": "none stated",
    },
    {
        "path": "../shared/data/soybean-season",
        "weight": 0.4,
        "budget": 2048,
        "credit": _SOYBEAN_MVS,
        "licence": "MIT from the redistributor; the original's not seen",
    },
)


def get_config() -> ConfigDict:
    config = load_config("structure_sim")
    config.update(init="structure_sim", seed=1)
    config.data.more = (*(each | {"seed": 1} for each in config.data.more), *_REAL)
    config.train.update(steps=9000, batch_size=4, learning_rate=4e-3)
    return config
