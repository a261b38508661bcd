"""The TFDS builders. They write ArrayRecord files, which need no TensorFlow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from tqdm import tqdm

from phenojax.core.errors import InputError
from phenojax.datasets.plants import ClassCounts, Plants
from phenojax.datasets.records import LabelledPlant
from phenojax.datasets.sources import Source, source_of
from phenojax.datasets.splits import SPLITS


@dataclass
class PlantsConfig(tfds.core.BuilderConfig):
    """`sources` also takes dicts, as `tfds build --config` gives them: one with a `path` is a
    labelled folder, and any other holds the simulator's settings."""

    sources: Sequence[Source | dict[str, Any]] = ()


# Shard by shard, since a generator-based builder spills a split of over 1 GB through TensorFlow.
class PlantsBuilder(Plants, tfds.core.ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Labelled plants from a weighted mix of sources. Each split lists the sources in turn."""

    VERSION = tfds.core.Version("1.0.0")
    BUILDER_CONFIG_CLASS = PlantsConfig
    BUILDER_CONFIGS = (PlantsConfig(name="simulated"),)

    def __init__(self, *, config: PlantsConfig | str | None = None, **kwargs: Any) -> None:
        if isinstance(config, str) and config != "simulated":
            raise InputError(f"no config '{config}'; give `simulated`, or a config with sources")
        given = config.sources if isinstance(config, PlantsConfig) else ()
        self.use([source_of(s, self.name) if isinstance(s, dict) else s for s in given or [{}]])
        # With a name of its own, changed data is never served from an old build.
        named = PlantsConfig(name=f"plants_{self.digest}", sources=self.sources)
        super().__init__(config=named, **{"file_format": "array_record"} | kwargs)

    def prepare(self) -> None:
        self.download_and_prepare()

    def plants(self, split: str) -> list["StoredPlants"]:
        """Each source's plants in a split that has been prepared."""
        counts = [source.count(split) for source in self.sources]
        stored = self.as_data_source(split) if any(counts) else ()
        starts = np.cumsum([0, *counts]).tolist()
        return [StoredPlants(stored, *span) for span in zip(starts, counts, strict=False)]

    def class_counts(self) -> ClassCounts:
        return self.info.metadata["class_counts"]

    def record_digests(self) -> list[str]:
        return self.info.metadata["record_digests"]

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

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Any]]:
        self.info.metadata.update(class_counts=[], record_digests=[])
        self.info.metadata["sources"] = [
            source.describe() | {"weight": source.weight, "classes": source.class_table}
            for source in self.sources
        ]
        filled = [split for split in SPLITS if any(source.count(split) for source in self.sources)]
        return {split: [partial(self._examples, split)] for split in filled}

    def _examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        examples = (
            record._asdict() | {"source": number}
            for number in range(len(self.sources))
            for record in self.counted_records(number, split)
        )
        count = sum(source.count(split) for source in self.sources)
        return enumerate(tqdm(examples, f"Building {split}", count, leave=False, unit="plant"))


class Cotton(PlantsBuilder):
    """Cotton plants."""


class Soybean(PlantsBuilder):
    """Soybean plants."""


class LabelledFolder(PlantsBuilder):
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

    def __getitem__(self, index: int) -> LabelledPlant:
        example = self.stored[self.start + range(self.count)[index]]
        return LabelledPlant(*(example[name] for name in LabelledPlant._fields))
