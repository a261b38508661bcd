"""The model card: everything but the weights that a prediction needs, and where it came from."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from phenojax import __version__
from phenojax.core.classes import ClassTable
from phenojax.core.errors import ModelError
from phenojax.geometry.sampling import Sampling
from phenojax.grouping.edges import EdgeGrouping
from phenojax.inference.swap import whole_version

BUNDLED = ("cotton", "soybean", "seedling")
CARD = "card.json"
# The models that a model may hold: {its config key and attribute: its folder in an export}.
NESTED = {"period_model": "period", "pod_model": "pods"}
FORMAT_VERSION = 3  # the second added `pods/`; the third named the layers
# A model that is saved again, by another release, keeps its digest: {the new card's: the first}.
SAME_AS = "same_as"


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


class StoredCard(NamedTuple):
    card: Card
    digest: str  # of the whole model
    weights_digest: str  # what its weights and nested models must hash to


def card_digest(entries: dict[str, Any]) -> str:
    """Of what a card's file holds, laid out as it was written, whatever its line ends are now."""
    own = {key: value for key, value in entries.items() if key != SAME_AS}
    text = json.dumps(own, indent=2, allow_nan=False) + "\n"
    digest = hashlib.sha256(text.encode()).hexdigest()
    return entries.get(SAME_AS, {}).get(digest, digest)


def export_folder(model: str | Path) -> Path:
    """A bare name means the bundled model; write `./cotton` for a folder of that name."""
    if isinstance(model, str) and model in BUNDLED:
        return Path(__file__).parents[1] / "pretrained" / model
    if not isinstance(model, str | PathLike):
        raise ModelError(f"model: give a bundled model's name or an export's path, not {model!r}")
    return whole_version(Path(model))


def read_card(model: str | Path) -> tuple[Card, str]:
    """A bundled model's or an export's card, and the digest that the whole model must have."""
    return read_stored_card(model)[:2]


def read_stored_card(model: str | Path) -> StoredCard:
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
        digest, weights_digest = card_digest(entries), entries.pop("weights_digest")
        entries.pop(SAME_AS, None)
        classes = (each | {"names": tuple(each["names"])} for each in entries["classes"])
        entries["classes"] = tuple(OutputClass(**each) for each in classes)
        for key, kind in (("heads", Heads), ("sampling", Sampling), ("grouping", EdgeGrouping)):
            entries[key] = kind(**entries[key])
        return StoredCard(Card(**entries), digest, weights_digest)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path / CARD}: not a usable model card: {error}") from error
