import numpy as np
import pytest

from phenojax.core.classes import STANDARD_CLASSES
from phenojax.core.labels import Labels
from phenojax.metrics.labels import LabelScores, format_scores

MERGED = {0: ("leaf",), 1: ("stem", "main_stem")}


def summary(truth_table, predicted_table, *scans):
    scores = LabelScores(truth_table, predicted_table)
    for scan in scans:
        arrays = [np.array(labels or [0] * len(scan[0])) for labels in scan]
        scores.add(Labels(*arrays[:2]), Labels(*arrays[2:]))
    return scores.summary()


def test_merged_names_count_and_other_predictions_miss():
    scan = ([0, 0, 0, 0, 1, 1, -1], None, [0, 0, 1, 3, 1, 2, 0], [0] * 7)
    scores = summary(MERGED, STANDARD_CLASSES, scan)
    leaf, stem = scores["classes"].values()
    assert (leaf["iou"], leaf["precision"], leaf["recall"]) == (50, 100, 50)
    assert (stem["iou"], stem["f1"]) == pytest.approx((200 / 3, 80))
    assert scores["miou"] == pytest.approx((50 + 200 / 3) / 2)
    assert "mIoU 58.33 over 1 scans" in format_scores(scores)


def test_classes_that_the_model_merges_are_scored_as_one():
    scores = summary(STANDARD_CLASSES, MERGED, ([0, 1, 2, 6], None, [0, 1, 1, 1], [0] * 4))
    ious = {name: each["iou"] for name, each in scores["classes"].items()}
    assert ious == pytest.approx({"leaf": 100, "stem|main_stem": 200 / 3, "pod": 0})


def test_points_are_pooled_over_scans():
    scans = [([0] * 9, None, [0] * 9, [0] * 9), ([0], None, [1], [0])]
    assert summary(MERGED, MERGED, *scans)["miou"] == 90


def test_coverage_and_counts():
    merged = ([0] * 4, [5, 5, 5, 9], [0] * 4, [1] * 4)
    perfect = ([0, 1], [1, 0], [0, 1], [7, 0])
    leaf = summary(MERGED, MERGED, merged, perfect)["classes"]["leaf"]
    assert leaf["mcov"] == pytest.approx((50 + 100) / 2)
    assert leaf["mwcov"] == pytest.approx((62.5 + 100) / 2)
    assert (leaf["count_bias"], leaf["count_rmse"]) == pytest.approx((-0.5, 0.5**0.5))


def test_ungrouped_points_cover_nothing():
    leaf = summary(MERGED, MERGED, ([0, 0], [1, 1], [0, 0], [0, 0]))["classes"]["leaf"]
    assert (leaf["iou"], leaf["mcov"], leaf["count_bias"]) == (100, 0, -1)


def test_average_precision_has_no_size_floor_and_the_stem_is_one_instance():
    classes = [0] * 7 + [1] * 3
    truth = [1, 1, 1, 1, 1, 2, 3, 0, 0, 0]
    # Leaf 1 is split 3 to 2, the smaller part scoring best; leaf 2 is one point; leaf 3 is missed.
    predicted = [1, 1, 1, 2, 2, 3, 0, 0, 0, 0]
    leaf, stem = summary(MERGED, MERGED, (classes, truth, classes, predicted, [0, 0.8, 0.9, 0.7]))[
        "classes"
    ].values()
    assert (leaf["ar25"], leaf["ar50"]) == pytest.approx((200 / 3, 200 / 3))
    assert leaf["ap50"] == pytest.approx(100 * (1 / 2 + 2 / 3) / 3)
    assert leaf["ap25"] == pytest.approx(100 * (1 + 2 / 3) / 3)
    assert (stem["ap50"], stem["ar50"], "mcov" in stem) == (100, 100, False)


def test_scores_for_each_period():
    scores, none = LabelScores(MERGED, MERGED), np.zeros(2, int)
    scores.add(Labels(none, none, period=1), Labels(none, none, period=1))
    scores.add(Labels(none, none, period=4), Labels(np.array([0, 1]), none, period=3))
    result = scores.summary()
    assert (result["miou"], result["period_accuracy"]) == (75, 50)
    assert {period: each["miou"] for period, each in result["periods"].items()} == {
        "1": 100,
        "4": 50,
    }
