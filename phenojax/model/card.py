"""The model card: everything but the weights that a prediction needs, and where it came from."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from phenojax import __version__
from phenojax.geometry.sampling import Sampling
from phenojax.grouping.edges import EdgeGrouping
from phenojax.io.classes import ClassTable

FORMAT_VERSION = 1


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

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, allow_nan=False) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Card:
        entries = json.loads(text)
        if entries["format_version"] > FORMAT_VERSION:
            raise ValueError(f"its format {entries['format_version']} needs a newer phenojax")
        parsed = {
            "classes": tuple(
                OutputClass(**{**output, "names": tuple(output["names"])})
                for output in entries["classes"]
            ),
            "heads": Heads(**entries["heads"]),
            "sampling": Sampling(**entries["sampling"]),
            "grouping": EdgeGrouping(**entries["grouping"]),
        }
        return cls(**entries | parsed)
