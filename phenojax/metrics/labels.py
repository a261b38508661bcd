"""Scores of predicted classes and organs against true ones, pooled over scans."""

from collections import defaultdict
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from phenojax.io.classes import ClassTable, class_label


class LabelScores:
    """Scores in the data set's classes. A prediction that is none of them is a miss.

    Where either side merges names (`stem|main_stem`), the classes that it joins are scored as one.
    """

    def __init__(self, truth: ClassTable, predicted: ClassTable) -> None:
        self._classes = _scored_classes(truth, predicted)
        self._truth, self._predicted = truth, predicted
        self._confusion = np.zeros((len(self._classes), len(self._classes) + 1), np.int64)
        self._organs: dict[int, list[tuple[float, float, int, int]]] = defaultdict(list)
        self._scans = 0

    def add(
        self,
        true_classes: Int[np.ndarray, " points"],
        true_instances: Int[np.ndarray, " points"] | None,
        classes: Int[np.ndarray, " points"],
        instances: Int[np.ndarray, " points"],
    ) -> None:
        truth = self._scored(true_classes, self._truth)
        labelled = truth < len(self._classes)
        truth, prediction = truth[labelled], self._scored(classes, self._predicted)[labelled]
        cells = np.bincount(
            truth * self._confusion.shape[1] + prediction, None, self._confusion.size
        )
        self._confusion += cells.reshape(self._confusion.shape)
        self._scans += 1
        if true_instances is None or not true_instances.any():
            return
        for scored in range(len(self._classes)):
            true_organ = np.where(truth == scored, true_instances[labelled], 0)
            organ = np.where(prediction == scored, instances[labelled], 0)
            if true_organ.any() or not (truth == scored).any():
                self._organs[scored].append(_organ_scores(true_organ, organ))

    def summary(self) -> dict[str, Any]:
        """Percentages, but for the counts. Classes without a true point are left out."""
        classes = {}
        for scored, names in enumerate(self._classes):
            hits, true = self._confusion[scored, scored], self._confusion[scored].sum()
            predicted = self._confusion[:, scored].sum()
            if true:
                classes[class_label(names)] = {
                    "iou": float(100 * hits / (true + predicted - hits)),
                    "precision": float(100 * hits / predicted) if predicted else None,
                    "recall": float(100 * hits / true),
                    "f1": float(200 * hits / (true + predicted)),
                    "points": int(true),
                } | _organ_summary(np.array(self._organs[scored]).reshape(-1, 4))
        ious = [scores["iou"] for scores in classes.values()]
        miou = float(np.mean(ious)) if ious else None
        return {"scans": self._scans, "miou": miou, "classes": classes}

    def _scored(
        self, ids: Int[np.ndarray, " points"], table: ClassTable
    ) -> Int[np.ndarray, " points"]:
        scored = np.full(len(ids), len(self._classes))
        for class_id, names in table.items():
            for index, members in enumerate(self._classes):
                if set(names) & set(members):
                    scored[ids == class_id] = index
        return scored


def format_scores(summary: dict[str, Any]) -> str:
    """The table that `evaluate` prints."""
    columns = {"iou": "IoU", "precision": "precision", "recall": "recall", "f1": "F1"}
    if any("mcov" in scores for scores in summary["classes"].values()):
        columns |= {"mcov": "mCov", "mwcov": "mWCov", "count_rmse": "count RMSE"}
        columns |= {"count_bias": "count bias"}
    width = max(map(len, ["class", *summary["classes"]]))
    lines = ["class".ljust(width) + "".join(f"{title:>12}" for title in columns.values())]
    for name, scores in summary["classes"].items():
        cells = ("-" if scores.get(key) is None else f"{scores[key]:.2f}" for key in columns)
        lines.append(name.ljust(width) + "".join(f"{cell:>12}" for cell in cells))
    miou = "-" if summary["miou"] is None else f"{summary['miou']:.2f}"
    return "\n".join([*lines, f"mIoU {miou} over {summary['scans']} scans"])


def _scored_classes(truth: ClassTable, predicted: ClassTable) -> list[tuple[str, ...]]:
    classes: list[tuple[str, ...]] = []
    for names in truth.values():
        classes.append(names)
        classes = _joined(classes, names)
    for names in predicted.values():
        classes = _joined(classes, names)
    return classes


def _joined(classes: list[tuple[str, ...]], names: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The classes, with those that share one of the names made into one."""
    touched = [members for members in classes if set(members) & set(names)]
    joined = tuple(dict.fromkeys(name for members in touched for name in members))
    return list(dict.fromkeys(joined if members in touched else members for members in classes))


def _organ_scores(
    true_organ: Int[np.ndarray, " points"], organ: Int[np.ndarray, " points"]
) -> tuple[float, float, int, int]:
    """Coverage, size-weighted coverage, true count and predicted count of one class in one scan."""
    true_ids, row = np.unique(true_organ, return_inverse=True)
    ids, column = np.unique(organ, return_inverse=True)
    counts = int((true_ids > 0).sum()), int((ids > 0).sum())
    if not counts[0]:
        return np.nan, np.nan, *counts
    pairs, shared = np.unique(row * len(ids) + column, return_counts=True)
    true_size, size = np.bincount(row), np.bincount(column)
    row, column = pairs // len(ids), pairs % len(ids)
    best = np.zeros(len(true_ids))
    np.maximum.at(best, row, (ids[column] > 0) * shared / (true_size[row] + size[column] - shared))
    real = true_ids > 0
    return best[real].mean(), np.average(best[real], weights=true_size[real]), *counts


def _organ_summary(scans: Float[np.ndarray, "scans 4"]) -> dict[str, float | None]:
    coverage, weighted, true_count, count = scans.T
    if not true_count.any():
        return {}
    error, spread = count - true_count, true_count.var()
    return {
        "mcov": float(100 * np.nanmean(coverage)),
        "mwcov": float(100 * np.nanmean(weighted)),
        "count_rmse": float(np.sqrt(np.mean(error**2))),
        "count_bias": float(error.mean()),
        "count_r2": float(1 - np.mean(error**2) / spread) if spread else None,
    }
