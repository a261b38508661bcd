"""The TFDS builders. They write ArrayRecord files, which need no TensorFlow."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from phenojax.datasets.label_space import SeenLabel
from phenojax.datasets.records import Record
from phenojax.datasets.sources import Source, source_of
from phenojax.datasets.splits import SPLITS


@dataclass
class PlantsConfig(tfds.core.BuilderConfig):
    """`sources` also takes dicts, as `tfds build --config` gives them: one with a `path` is a
    labelled folder, and any other holds the simulator's settings."""

    sources: Sequence[Source | dict[str, Any]] = ()


class Plants(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Labelled plants from a weighted mix of sources. Each split lists the sources in turn."""

    VERSION = tfds.core.Version("1.1.0")
    BUILDER_CONFIG_CLASS = PlantsConfig

    def __init__(self, *, config: PlantsConfig | str | None = None, **kwargs: Any) -> None:
        given = config.sources if isinstance(config, PlantsConfig) else ()
        self.sources = [
            source_of(s, self.name) if isinstance(s, dict) else s for s in given or [{}]
        ]
        # The name follows the content, so a changed label is never served from an old build.
        digests = "".join(source.digest() for source in self.sources)
        self.digest = hashlib.sha256(digests.encode()).hexdigest()[:16]
        named = PlantsConfig(name=f"plants_{self.digest}", sources=self.sources)
        super().__init__(config=named, **{"file_format": "array_record"} | kwargs)

    def plants(self, split: str) -> list["StoredPlants"]:
        """Each source's plants in a split that has been prepared."""
        counts = [source.count(split) for source in self.sources]
        stored = self.as_data_source(split) if any(counts) else ()
        starts = np.cumsum([0, *counts]).tolist()
        return [StoredPlants(stored, *span) for span in zip(starts, counts, strict=False)]

    def seen_labels(self) -> list[SeenLabel]:
        """The labels that occur in `train`."""
        return [
            SeenLabel(int(id_), source.class_table[int(id_)], has_instances, source.simulated)
            for source, seen in zip(self.sources, self.info.metadata["labels"], strict=True)
            for id_, has_instances in sorted(seen.items())
        ]

    def has_periods(self, source: int | None = None) -> bool:
        """Whether any plant in `train` has a growth period."""
        each = self.info.metadata["has_periods"]
        return any(each) if source is None else each[source]

    def most_points(self) -> list[int]:
        """In any plant of each source's `train` split."""
        return self.info.metadata["most_points"]

    def _info(self) -> tfds.core.DatasetInfo:
        def column(dtype: type, *width: int) -> tfds.features.Tensor:
            return tfds.features.Tensor(shape=(None, *width), dtype=dtype, encoding="bytes")

        features = {
            "points": column(np.float32, 3),
            "classes": column(np.int32),
            "instances": column(np.int32),
            "period": np.int32,
            "source": np.int32,
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description="Upright plants with a class and an organ for each point.",
            features=tfds.features.FeaturesDict(features),
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Iterator[tuple[int, Any]]]:
        self.info.metadata["labels"] = [{} for _ in self.sources]
        self.info.metadata["has_periods"] = [False for _ in self.sources]
        self.info.metadata["most_points"] = [0 for _ in self.sources]
        self.info.metadata["sources"] = [
            source.describe() | {"weight": source.weight, "classes": source.class_table}
            for source in self.sources
        ]
        filled = [split for split in SPLITS if any(source.count(split) for source in self.sources)]
        return {split: enumerate(self._generate_examples(split)) for split in filled}

    def _generate_examples(self, split: str) -> Iterator[dict[str, Any]]:
        for number, source in enumerate(self.sources):
            seen, most = self.info.metadata["labels"][number], self.most_points()
            for record in source.records(split):
                if split == "train":
                    self.info.metadata["has_periods"][number] |= record.period > 0
                    most[number] = max(most[number], len(record.points))
                    for id_ in np.unique(record.classes[record.classes >= 0]):
                        numbered = bool(record.instances[record.classes == id_].any())
                        seen[str(id_)] = seen.get(str(id_), False) or numbered
                yield record._asdict() | {"source": number}


class Cotton(Plants):
    """Cotton plants."""


class Soybean(Plants):
    """Soybean plants."""


class LabelledFolder(Plants):
    """Scans of any other species."""


BUILDERS = {builder.name: builder for builder in (Cotton, Soybean, LabelledFolder)}


@dataclass(frozen=True)
class StoredPlants:
    """A run of a split's records."""

    stored: Any
    start: int
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Record:
        example = self.stored[self.start + range(self.count)[index]]
        return Record(*(example[name] for name in Record._fields))
