"""What the manual's pictures share: their folder, colours and file format."""

from io import BytesIO
from pathlib import Path

from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from PIL import Image

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
COLOURS = to_rgba_array(
    ["#4fae54", "#d29a55", "#8a5226", "#e6cf1e", "#4a86f0", "#f274c4", "#dc4636", "#a8a8a8"]
)[:, :3]


def save(name: str, picture: Figure | bytes) -> None:
    """A small palette keeps the files light."""
    if isinstance(picture, Figure):
        picture.savefig(png := BytesIO(), format="png", dpi=100)
        picture = png.getvalue()
    image = Image.open(BytesIO(picture)).convert("RGB")
    image.quantize(192, Image.Quantize.FASTOCTREE).save(IMAGES / f"{name}.png", optimize=True)
