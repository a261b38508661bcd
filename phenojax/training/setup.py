"""From a config to its data set and its model card."""

from dataclasses import replace
from importlib.util import find_spec

from ml_collections import ConfigDict

from phenojax.core.classes import parse_class_names
from phenojax.core.crops import CROPS
from phenojax.core.errors import InputError
from phenojax.datasets.label_space import output_classes
from phenojax.datasets.plants import Plants, PlantsInMemory
from phenojax.datasets.sources import Folder, Simulated, Source, source_of
from phenojax.datasets.splits import SPLITS
from phenojax.geometry.sampling import Sampling
from phenojax.grouping.edges import EdgeGrouping
from phenojax.inference.card import Card, Heads, OutputClass
from phenojax.training.transfer import inherited_labels

IN_MEMORY = "memory"


def dataset_of(data: ConfigDict) -> Plants:
    """Not yet prepared."""
    sources: list[Source] = []
    if data.path:
        given = {key: data[key] for key in ("up", "credit", "licence", "unmarked", "make_val")}
        sources.append(Folder(data.path, **given))
    try:
        sources += [source_of(entry, data.dataset) for entry in data.more]
    except (TypeError, AttributeError) as error:
        kinds = "a folder's path and settings, or the simulator's settings"
        raise InputError(f"data.more: each entry is a dict of {kinds}: {error}") from error
    if not all(isinstance(source.weight, int | float) and source.weight > 0 for source in sources):
        raise InputError("data.more: each weight must be a number above 0")
    if data.simulated.weight or not sources:
        if data.dataset not in CROPS:
            raise InputError("data.path: this config needs a labelled folder")
        settings = data.simulated.to_dict() | {"weight": data.simulated.weight or 1.0}
        sources.append(Simulated(data.dataset, **settings))
    if data.cache == IN_MEMORY or not all(map(find_spec, ("tensorflow_datasets", "array_record"))):
        return PlantsInMemory(sources)
    from phenojax.datasets.builders import BUILDERS, PlantsConfig

    config = PlantsConfig(name="plants", sources=sources)
    return BUILDERS[data.dataset](config=config, data_dir=data.cache or None)


def card_of(config: ConfigDict, dataset: Plants, init: Card | None = None) -> Card:
    """Its outputs are what the prepared data set's `train` split tells apart."""
    inherited = init if config.inherit else None
    labels = (inherited_labels(inherited) if inherited else []) + dataset.seen_labels()
    for merged in map(parse_class_names, config.data.merge):
        labels = [
            replace(label, names=tuple(dict.fromkeys(merged + label.names)))
            if set(merged) & set(label.names)
            else label
            for label in labels
        ]
    classes = []
    for class_id, names in output_classes(labels).items():
        naming = [label for label in labels if names[0] in label.names]
        simulated_only = all(label.simulated for label in naming if label.names[0] in names)
        has_instances = any(label.has_instances for label in naming)
        classes.append(OutputClass(class_id, names, has_instances, simulated_only))
    if config.heads.period and not dataset.has_periods():
        raise InputError("heads.period: no training scan has a `period` cell in its sheet")
    sources = [
        source.describe()
        | {"simulated": source.simulated, "weight": source.weight}
        | {"scans": {split: source.count(split) for split in SPLITS}}
        for source in dataset.sources
    ]
    earlier = [
        each | {"earlier": True}
        for each in (init.training_data if init else ())
        if each not in sources
    ]
    crop = config.data.dataset if config.data.dataset in CROPS else "any"
    return Card(
        crop=inherited.crop if inherited else crop,
        architecture=config.network.to_dict(),
        heads=Heads(**config.heads),
        classes=tuple(classes),
        sampling=Sampling(**config.sampling),
        grouping_method=config.grouping.method,
        grouping=EdgeGrouping(**config.grouping.edges),
        training_data=sources + earlier,
    )
