"""Scoring a model on a data set's split, and the one number that chooses between checkpoints."""

from typing import Any

import numpy as np

from phenojax.datasets.builders import Plants
from phenojax.metrics.labels import LabelScores
from phenojax.model import Model


def score_split(model: Model, dataset: Plants, split: str) -> list[dict[str, Any]]:
    """One summary for each source that has the split."""
    summaries = []
    for source, plants in zip(dataset.sources, dataset.plants(split), strict=True):
        scores = LabelScores(source.class_table, model.card.class_table)
        for index in range(len(plants)):
            plant = plants[index]
            grouping = None if plant.instances.any() else "none"
            scores.add(plant.labels, model.predict(plant.points.astype(float), grouping=grouping))
        if len(plants):
            summaries.append(
                {"data": source.name, "simulated": source.simulated} | scores.summary()
            )
    return summaries


def selection_scores(summaries: list[dict[str, Any]]) -> dict[str, float]:
    """Real scans decide where there are any. Empty without a `val` split: the last weights win."""
    deciding = [summary for summary in summaries if not summary["simulated"]] or summaries
    found = {
        "miou": [summary["miou"] for summary in deciding],
        "mcov": [each.get("mcov") for summary in deciding for each in summary["classes"].values()],
        "period_accuracy": [summary.get("period_accuracy") for summary in deciding],
    }
    given = {
        name: [value for value in values if value is not None] for name, values in found.items()
    }
    scores = {name: float(np.mean(values)) for name, values in given.items() if values}
    return scores | {"score": float(np.mean(list(scores.values())))} if scores else {}
