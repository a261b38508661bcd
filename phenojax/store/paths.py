"""Where each thing lies in a results folder."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from phenojax import io
from phenojax.io.sheets.class_tables import CLASS_TABLE_NAME

RUN = "run.json"
REPORT = "report.html"
CLOUD_SHEET, CLOUD_CLASSES = f"clouds/{io.SHEET_NAME}", f"clouds/{CLASS_TABLE_NAME}"
TABLES = tuple(
    f"{name}.csv"
    for name in (
        "plants",
        "organs",
        "series",
        "internodes",
        "groups",
        "miappe_variables",
        "brapi_observations",
    )
)
OUTPUTS = (*TABLES, REPORT, RUN, CLOUD_CLASSES, CLOUD_SHEET)


@dataclass(frozen=True)
class Paths:
    folder: Path  # absolute, since a cluster's workers have their own working folders

    @cached_property
    def clouds(self) -> Path:
        return self.folder / "clouds"

    @cached_property
    def records(self) -> Path:
        return self.folder / "records"

    @cached_property
    def arrays(self) -> Path:
        return self.records / "arrays"

    @cached_property
    def previews(self) -> Path:
        return self.folder / "report"

    @property
    def drafts(self) -> Path:
        return self.folder / ".drafts"

    @property
    def index(self) -> Path:
        return self.records / "index.json"

    @property
    def seen_sheet(self) -> Path:
        """`clouds/samples.csv` as a run last wrote or read it. What differs has been typed."""
        return self.records / io.SHEET_NAME

    def cloud(self, name: str) -> Path:
        return self.clouds / f"{name}.ply"

    def record(self, name: str) -> Path:
        return self.records / f"{name}.jsonl"

    def backup(self, name: str) -> Path:
        """A second copy of a record that holds a person's work."""
        return self.records / f"{name}.backup"

    def preview(self, result_id: str) -> Path:
        return self.previews / f"{preview_key(result_id)}.js"

    def graph(self, result_id: str) -> Path:
        return self.arrays / f"{preview_key(result_id)}.graph.npz"

    def place_of(self, resolved: Path) -> str:
        """A scan's path from this folder, so that both can move together. Any bytes survive."""
        if resolved.drive == self.folder.drive:
            resolved = Path(os.path.relpath(resolved, self.folder))
        return quote(resolved.as_posix(), errors="surrogateescape")

    def scan_at(self, place: str) -> Path:
        return self.folder / unquote(place, errors="surrogateescape")


def preview_key(result_id: str) -> str:
    """Stands for a result in file names and URLs, whatever characters its id holds."""
    return hashlib.sha256(result_id.encode(errors="surrogatepass")).hexdigest()[:16]
