"""Scores of predicted organs against true ones: coverage, counts, average precision and recall."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

_THRESHOLDS = (25, 50)


class Overlaps(NamedTuple):
    """One class in one scan. No organ is too small to count, on either side."""

    iou: Float[np.ndarray, " pairs"]  # of the true and predicted organs that share a point
    true: Int[np.ndarray, " pairs"]
    predicted: Int[np.ndarray, " pairs"]
    true_sizes: Int[np.ndarray, " true"]
    scores: Float[np.ndarray, " predicted"]


def overlaps(
    true_organ: Int[np.ndarray, " points"],
    organ: Int[np.ndarray, " points"],
    scores: Float[np.ndarray, " instances"] | None,
) -> Overlaps:
    """Organ 0 is none. `scores` are indexed by predicted organ."""
    _, row, true_sizes = np.unique(np.append(true_organ, [0]), False, True, True)
    ids, column, sizes = np.unique(np.append(organ, [0]), False, True, True)
    pairs, shared = np.unique((row * len(ids) + column)[row * column > 0], return_counts=True)
    row, column = np.divmod(pairs, len(ids))
    iou = shared / (true_sizes[row] + sizes[column] - shared)
    ranked = np.ones(len(ids) - 1) if scores is None else scores[ids[1:]]
    return Overlaps(iou, row - 1, column - 1, true_sizes[1:], ranked)


def coverage_and_counts(scans: list[Overlaps]) -> dict[str, float | None]:
    """Coverage is each true organ's best IoU, averaged in a scan and then over scans."""
    plain, weighted = [], []
    for scan in scans:
        if len(scan.true_sizes):
            best = np.zeros(len(scan.true_sizes))
            np.maximum.at(best, scan.true, scan.iou)
            plain.append(best.mean())
            weighted.append(np.average(best, weights=scan.true_sizes))
    true_count = np.array([len(scan.true_sizes) for scan in scans])
    error, spread = np.array([len(scan.scores) for scan in scans]) - true_count, true_count.var()
    return {
        "mcov": float(100 * np.mean(plain)),
        "mwcov": float(100 * np.mean(weighted)),
        "count_rmse": float(np.sqrt(np.mean(error**2))),
        "count_bias": float(error.mean()),
        "count_r2": float(1 - np.mean(error**2) / spread) if spread else None,
    }


def precision_and_recall(scans: list[Overlaps]) -> dict[str, float]:
    """AP and AR at an IoU above 25% and 50%, pooled over scans.

    AP is the mean over true organs of the precision at which each is found; a missed one gives 0.
    """
    scores = np.concatenate([scan.scores for scan in scans])
    true_count = sum(len(scan.true_sizes) for scan in scans)
    summary = {}
    for threshold in _THRESHOLDS:
        hits = np.concatenate([_hits(scan, threshold / 100) for scan in scans])
        # Predictions of equal score are taken together, so their order cannot matter.
        taken = np.searchsorted(np.sort(-scores), -scores[hits], side="right")
        found = np.searchsorted(np.sort(-scores[hits]), -scores[hits], side="right")
        summary[f"ap{threshold}"] = float(100 * (found / taken).sum() / true_count)
        summary[f"ar{threshold}"] = float(100 * hits.sum() / true_count)
    return summary


def _hits(scan: Overlaps, threshold: float) -> np.ndarray:
    """One-to-one matches, the surest prediction first."""
    hits, matched = np.zeros(len(scan.scores), bool), np.zeros(len(scan.true_sizes), bool)
    order = np.lexsort((-scan.iou, -scan.scores[scan.predicted]))
    for pair in order[scan.iou[order] > threshold]:
        if not hits[scan.predicted[pair]] and not matched[scan.true[pair]]:
            hits[scan.predicted[pair]] = matched[scan.true[pair]] = True
    return hits
