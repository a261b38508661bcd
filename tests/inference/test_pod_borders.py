"""Pods redrawn from close-ups."""

from types import SimpleNamespace

import numpy as np
import pytest

from phenojax import InputError
from phenojax.core.classes import MAIN_STEM, POD, STEM
from phenojax.core.labels import Labels
from phenojax.datasets.pod_close_ups import NEIGHBOUR
from phenojax.datasets.sources import source_of
from phenojax.geometry.frame import Frame
from phenojax.geometry.neighbours import nearest
from phenojax.inference import pod_borders
from phenojax.inference.pod_borders import redrawn_pods

RNG = np.random.default_rng(0)


def tube(radius, low, high, count, x=0.0):
    turn, z = RNG.uniform(0, 2 * np.pi, count), RNG.uniform(low, high, count)
    return np.c_[x + radius * np.cos(turn), radius * np.sin(turn), z]


# A pod, its stalk, a pod beside it, and one of few points.
PARTS = [
    tube(4, 0, 40, 2000),
    tube(1, 40, 46, 100),
    tube(4, 0, 40, 2000, 9),
    tube(4, 0, 40, 60, 90),
]
POINTS = np.concatenate(PARTS)
TRUE = np.repeat([1, 0, 2, 3], [len(part) for part in PARTS])
IDS = (STEM, MAIN_STEM, POD)
CHANCES = np.tile([0.1, 0.2, 0.7], (len(POINTS), 1))
ENSEMBLE = SimpleNamespace(
    points=POINTS, downsampled=POINTS, voxel=np.arange(len(POINTS)), probabilities=CHANCES
)


def rough_labels():
    """The first pod has taken its stalk, and a flank of its neighbour."""
    instances = np.where((TRUE == 0) | ((TRUE == 2) & (POINTS[:, 0] < 5.5)), 1, TRUE)
    return Labels(
        np.full(len(TRUE), POD), instances, np.linspace(0, 1, 5), confidence=np.full(len(TRUE), 0.7)
    )


@pytest.fixture
def _unturned(monkeypatch):
    """So that the ensembles below can look the truth up."""
    monkeypatch.setattr(Frame, "to_upright", lambda self, points: points)


def ensemble_of(kind):
    return SimpleNamespace(probabilities=np.eye(3)[kind], voxel=np.arange(len(kind)))


def knowing(points):
    true = TRUE[nearest(POINTS, points, 1)[1][:, 0]]
    return ensemble_of(np.select([true == 0, true == np.bincount(true).argmax()], [0, 1], 2))


@pytest.mark.usefixtures("_unturned")
def test_a_stalk_and_a_neighbours_flank_are_given_back():
    rough = rough_labels()
    labels = redrawn_pods(rough, ENSEMBLE, IDS, knowing)
    np.testing.assert_array_equal(labels.instances, TRUE)
    np.testing.assert_array_equal(labels.classes, np.where(TRUE, POD, MAIN_STEM))
    np.testing.assert_array_equal(labels.confidence, np.where(TRUE == 3, 0.7, 1))
    np.testing.assert_array_equal(rough.instances, rough_labels().instances)


def test_a_close_up_that_sees_no_pod_changes_nothing():
    labels = redrawn_pods(
        rough_labels(), ENSEMBLE, IDS, lambda points: ensemble_of([0] * len(points))
    )
    np.testing.assert_equal(labels, rough_labels())


@pytest.mark.usefixtures("_unturned")
def test_halves_are_joined_but_pods_side_by_side_are_not(monkeypatch):
    halved = rough_labels()._replace(instances=np.where((TRUE == 2) & (POINTS[:, 2] > 25), 4, TRUE))
    labels = redrawn_pods(halved, ENSEMBLE, IDS, knowing)
    np.testing.assert_array_equal(labels.instances, TRUE)
    monkeypatch.setattr(pod_borders, "_ROUNDS", 1)
    greedy = redrawn_pods(halved, ENSEMBLE, IDS, lambda points: ensemble_of([1] * len(points)))
    assert set(greedy.instances[TRUE > 0]) == {1, 2, 3}


@pytest.mark.usefixtures("_unturned")
def test_two_pods_that_were_taken_for_one_are_parted():
    merged = rough_labels()._replace(instances=np.where(TRUE == 2, 1, TRUE))
    labels = redrawn_pods(merged, ENSEMBLE, IDS, knowing)
    np.testing.assert_array_equal(labels.instances, np.where(TRUE == 2, 5, TRUE))
    assert labels.scores[5] == merged.scores[1]


def test_simulated_close_ups_stand_on_their_pods_axis():
    settings = {"close_ups": True, "train": 45, "points": 60_000, "stages": ["seedling", "mature"]}
    records = list(source_of(settings, "soybean").records("train"))
    assert len(records) == 45
    assert {id_ for record in records for id_ in record.classes} == {STEM, POD, NEIGHBOUR}
    spreads = [record.points[record.classes == POD].std(0) for record in records]
    assert np.mean(np.argmax(spreads, axis=1) == 2) > 0.95
    assert np.mean([np.mean(record.classes == POD) for record in records]) > 0.6


def test_close_ups_of_plants_without_pods_are_refused():
    source = source_of(
        {"close_ups": True, "train": 3, "stages": ["seedling"], "points": 2000}, "soybean"
    )
    with pytest.raises(InputError, match="no pod"):
        list(source.records("train"))
