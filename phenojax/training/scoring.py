"""Scoring a model on a data set's split, and the one number that chooses between checkpoints."""

import logging
from typing import Any

import numpy as np
from jaxtyping import Float

from phenojax.datasets.plants import Plants
from phenojax.inference import Model
from phenojax.metrics.labels import LabelScores, format_scores

_REFERENCES_PER_SOURCE = 48

_log = logging.getLogger(__name__)


def final_scores(model: Model, dataset: Plants, earlier: Model | None) -> dict[str, Any]:
    """Prints those of the plants kept apart, after those of the model that training began with."""
    scores = {split: score_split(model, dataset, split) for split in ("val", "test")}
    split = "test" if scores["test"] else "val"
    if not scores[split]:
        _log.warning("There are too few plants to keep one apart, so the model has no score")
    if earlier:
        scores["before"] = score_split(earlier, dataset, split)
    for key, when in (("before", "before training"), (split, "after training")):
        for summary in scores.get(key, []):
            _log.info("%s, %s split, %s:\n%s", summary["data"], split, when, format_scores(summary))
    return scores


def reference_embeddings(model: Model, dataset: Plants) -> Float[np.ndarray, "plants wide"]:
    """The network's embeddings of some training plants of each source."""
    quick = model.with_ensemble(samples=1, rotations=1)
    embeddings = [
        quick.predict_ensemble(plants[index].points.astype(float)).embedding
        for plants in dataset.plants("train")
        for index in np.random.default_rng(0)
        .permutation(len(plants))[:_REFERENCES_PER_SOURCE]
        .tolist()
    ]
    return np.array(embeddings, np.float32)


def score_split(model: Model, dataset: Plants, split: str) -> list[dict[str, Any]]:
    """One summary for each source that has the split."""
    summaries = []
    for source, plants in zip(dataset.sources, dataset.plants(split), strict=True):
        scores = LabelScores(source.class_table, model.card.class_table)
        for index in range(len(plants)):
            plant = plants[index]
            scores.add(plant.labels, model.predict(plant.points.astype(float)))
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
