"""Scores of predicted classes, organs and growth periods against true ones, pooled over scans."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from phenojax.core.classes import ClassTable, class_label
from phenojax.core.labels import Labels
from phenojax.metrics.organs import Overlaps, coverage_and_counts, overlaps, precision_and_recall

_POINT_COLUMNS = {"iou": "IoU", "precision": "precision", "recall": "recall", "f1": "F1"}
_ORGAN_COLUMNS = {"mcov": "mCov", "mwcov": "mWCov", "count_rmse": "count RMSE"}
_ORGAN_COLUMNS |= {"count_bias": "count bias", "ap25": "AP25", "ap50": "AP50"}
_ORGAN_COLUMNS |= {"ar25": "AR25", "ar50": "AR50"}


class _Scan(NamedTuple):
    confusion: Int[np.ndarray, "classes classes+1"]
    organs: dict[int, Overlaps]
    true_period: int | None
    period: int | None


class LabelScores:
    """Scores in the data set's classes. A prediction that is none of them is a miss.

    Where either side merges names (`stem|main_stem`), the classes that it joins are scored as one.
    """

    def __init__(self, truth: ClassTable, predicted: ClassTable) -> None:
        self._classes = _scored_classes(truth, predicted) if predicted else []
        self._truth, self._predicted = truth, predicted
        self._scans: list[_Scan] = []

    def add(self, true: Labels, predicted: Labels) -> None:
        count = len(self._classes)
        truth = self._scored(true.classes, self._truth)
        labelled = truth < count
        truth, guess = truth[labelled], self._scored(predicted.classes, self._predicted)[labelled]
        confusion = np.bincount(truth * (count + 1) + guess, minlength=count * (count + 1))
        organs = {}
        for scored, names in enumerate(self._classes if true.instances.any() else []):
            if _is_stem(names):  # a plant has one
                organs[scored] = overlaps(1 * (truth == scored), 1 * (guess == scored), None)
                continue
            true_organ = np.where(truth == scored, true.instances[labelled], 0)
            organ = np.where(guess == scored, predicted.instances[labelled], 0)
            if true_organ.any() or not (truth == scored).any():
                organs[scored] = overlaps(true_organ, organ, predicted.scores)
        scan = _Scan(confusion.reshape(count, count + 1), organs, true.period, predicted.period)
        self._scans.append(scan)

    def summary(self) -> dict[str, Any]:
        """Percentages, but for the counts. Classes without a true point are left out."""
        summary = self._pooled(self._scans)
        if periods := sorted({scan.true_period for scan in self._scans if scan.true_period}):
            summary["periods"] = {
                str(period): self._pooled([s for s in self._scans if s.true_period == period])
                for period in periods
            }
        return summary

    def _pooled(self, scans: list[_Scan]) -> dict[str, Any]:
        confusion = np.sum([scan.confusion for scan in scans], axis=0)
        classes = {}
        for scored, names in enumerate(self._classes if scans else []):
            hits, true = confusion[scored, scored], confusion[scored].sum()
            predicted = confusion[:, scored].sum()
            if not true:
                continue
            scores = {
                "iou": float(100 * hits / (true + predicted - hits)),
                "precision": float(100 * hits / predicted) if predicted else None,
                "recall": float(100 * hits / true),
                "f1": float(200 * hits / (true + predicted)),
                "points": int(true),
            }
            organs = [scan.organs[scored] for scan in scans if scored in scan.organs]
            if any(len(each.true_sizes) for each in organs):
                scores |= {} if _is_stem(names) else coverage_and_counts(organs)
                scores |= precision_and_recall(organs)
            classes[class_label(names)] = scores
        ious = [scores["iou"] or 0.0 for scores in classes.values()]
        pooled: dict[str, Any] = {
            "scans": len(scans),
            "miou": float(np.mean(ious)) if ious else None,
        }
        if right := [s.period == s.true_period for s in scans if s.period and s.true_period]:
            pooled["period_accuracy"] = float(100 * np.mean(right))
        return pooled | {"classes": classes}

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
    """The tables that `evaluate` prints."""
    lines = []
    for title, columns in (("points", _POINT_COLUMNS), ("organs", _ORGAN_COLUMNS)):
        rows = {name: each for name, each in summary["classes"].items() if columns.keys() & each}
        width = max(map(len, [title, *rows]))
        if rows:
            lines.append(title.ljust(width) + "".join(f"{name:>11}" for name in columns.values()))
        for name, scores in rows.items():
            lines.append(
                name.ljust(width) + "".join(f"{_shown(scores.get(key)):>11}" for key in columns)
            )
    for period, scores in summary.get("periods", {}).items():
        lines.append(f"period {period}: {_headline(scores)}")
    return "\n".join([*lines, _headline(summary)])


def _headline(summary: dict[str, Any]) -> str:
    names = {"miou": "mIoU", "period_accuracy": "period accuracy"}
    scores = [
        f"{name} {_shown(summary[key])}"
        for key, name in names.items()
        if summary.get(key) is not None
    ]
    return f"{', '.join(scores) or 'nothing to score'} over {summary['scans']} scans"


def _shown(score: float | None) -> str:
    return "-" if score is None else f"{score:.2f}"


def _is_stem(names: tuple[str, ...]) -> bool:
    return names[0] in ("stem", "main_stem")


def _scored_classes(truth: ClassTable, predicted: ClassTable) -> list[tuple[str, ...]]:
    classes = list(truth.values())
    for names in (*truth.values(), *predicted.values()):
        touched = [members for members in classes if set(members) & set(names)]
        joined = tuple(dict.fromkeys(name for members in touched for name in members))
        classes = list(dict.fromkeys(joined if each in touched else each for each in classes))
    return classes
