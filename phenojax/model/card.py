"""The model card: everything but the weights that a prediction needs, and where it came from."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from phenojax import __version__
from phenojax.errors import ModelError
from phenojax.geometry.sampling import Sampling
from phenojax.grouping.edges import EdgeGrouping
from phenojax.io.classes import ClassTable
from phenojax.model.bundled import BUNDLED, CARD, export_folder

FORMAT_VERSION = 2  # the second added `pods/`


@dataclass(frozen=True)
class OutputClass:
    id: int
    names: tuple[str, ...]  # several where training never told them apart
    has_instances: bool  # whether training showed separate organs of it
    simulated_only: bool = False  # whether only simulated plants ever named it


@dataclass(frozen=True)
class Heads:
    organs: str = "edges"  # one of `ORGAN_HEADS`
    period: bool = False
    labels_points: bool = True  # false for a classifier, whose point labels only aid its training


@dataclass(frozen=True)
class Card:
    crop: str
    architecture: dict[str, Any]
    heads: Heads
    classes: tuple[OutputClass, ...]
    sampling: Sampling
    grouping_method: str
    grouping: EdgeGrouping
    training_data: list[dict[str, Any]] = field(default_factory=list)
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    phenojax_version: str = __version__
    format_version: int = FORMAT_VERSION

    @property
    def class_table(self) -> ClassTable:
        """The classes that predictions hold."""
        return {output.id: output.names for output in self.classes if self.heads.labels_points}

    def to_json(self, weights_digest: str) -> str:
        entries = asdict(self) | {"weights_digest": weights_digest}
        return json.dumps(entries, indent=2, allow_nan=False) + "\n"

    def digest(self, weights_digest: str) -> str:
        return hashlib.sha256(self.to_json(weights_digest).encode()).hexdigest()


def read_card(model: str | Path) -> tuple[Card, str]:
    """A bundled model's or an export's card, and the digest that the whole model must have."""
    path = export_folder(model)
    if not (path / CARD).is_file():
        bundled = f"there is no such folder, and the bundled models are {', '.join(BUNDLED)}"
        cause = f"it has no {CARD}" if path.is_dir() else bundled
        hint = f"; did you mean {path / 'export'}?" if (path / "export" / CARD).is_file() else ""
        raise ModelError(f"{model}: not a model export: {cause}{hint}")
    try:
        entries = json.loads((path / CARD).read_bytes())
        if entries["format_version"] > FORMAT_VERSION:
            raise ValueError(f"its format {entries['format_version']} needs a newer phenojax")
        weights_digest = entries.pop("weights_digest")
        classes = (each | {"names": tuple(each["names"])} for each in entries["classes"])
        entries["classes"] = tuple(OutputClass(**each) for each in classes)
        for key, kind in (("heads", Heads), ("sampling", Sampling), ("grouping", EdgeGrouping)):
            entries[key] = kind(**entries[key])
        card = Card(**entries)
        return card, card.digest(weights_digest)
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path / CARD}: not a usable model card: {error}") from error
