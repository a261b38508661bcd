"""The trained models that come with the package."""

from os import PathLike
from pathlib import Path

from phenojax.core.errors import ModelError
from phenojax.inference.swap import whole_version

BUNDLED = ("cotton", "soybean", "seedling")
CARD = "card.json"


def export_folder(model: str | Path) -> Path:
    """A bare name means the bundled model; write `./cotton` for a folder of that name."""
    if isinstance(model, str) and model in BUNDLED:
        return Path(__file__).parents[1] / "pretrained" / model
    if not isinstance(model, str | PathLike):
        raise ModelError(f"model: give a bundled model's name or an export's path, not {model!r}")
    return whole_version(Path(model))
