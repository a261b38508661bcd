"""The trained models that come with the package."""

from pathlib import Path

BUNDLED = ("cotton", "soybean", "seedling")
CARD = "card.json"


def export_folder(model: str | Path) -> Path:
    """A bare name means the bundled model; write `./cotton` for a folder of that name."""
    if isinstance(model, str) and model in BUNDLED:
        return Path(__file__).parents[1] / "models" / model
    return Path(model)
