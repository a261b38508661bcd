from itertools import islice

import numpy as np
import pytest

from phenojax.datasets.augmentation import Augmentation, draw_pose, draw_sample
from phenojax.datasets.pipeline import training_batches
from phenojax.datasets.records import make_record
from phenojax.datasets.sources import EndlessPlants, Simulated
from phenojax.geometry.neighbours import nearest
from phenojax.geometry.sampling import Sampling
from toy_plants import TOY_CLASSES, toy_plant

RECORD = make_record(toy_plant(0), np.array([0, 0, 1]), TOY_CLASSES, thin=True)


def stream(first_step, count, workers=0):
    """Rows of: source, plant, a number drawn with the sample, a number drawn with the pose."""
    batches = training_batches(
        [[0, 1, 2], range(3, 4)],
        [3, 1],
        lambda source, plant, rng: [source, plant, rng.random()],
        lambda sample, rng: np.array([[*sample, rng.random()]]),
        batch_size=2,
        reuse=3,
        seed=0,
        first_step=first_step,
        workers=workers,
    )
    return np.concatenate(list(islice(batches, count)))


def test_a_resumed_stream_is_the_same_stream():
    np.testing.assert_array_equal(stream(7, 5), stream(0, 12)[14:])


def test_workers_draw_the_same_stream():
    np.testing.assert_array_equal(stream(7, 40, workers=2), stream(7, 40))


def test_sources_mix_by_weight_and_samples_are_reused_in_new_poses():
    rows = stream(0, 600)
    assert abs(rows[:, 0].mean() - 0.25) < 0.02
    assert set(rows[:, 1]) == {0, 1, 2, 3}
    assert np.median(np.unique(rows[:, 2], return_counts=True)[1]) == 3
    assert len(set(rows[:, 3])) == len(rows)


@pytest.mark.parametrize("method", ["even", "voxels"])
def test_cropped_and_thinned_samples_keep_their_labels(method):
    settings = Augmentation(crop_probability=1, thin_probability=1)
    for seed in range(5):
        sampling = Sampling(points=500, method=method)
        sample = draw_sample(RECORD, sampling, settings, np.random.default_rng(seed))
        assert 170 <= len(sample.points) < 500
        source = nearest(RECORD.points, sample.points, 1)[1][:, 0]
        assert (RECORD.classes[source] == sample.classes).mean() > 0.99


def test_endless_plants_go_on_from_the_stored_ones_at_any_size_in_their_range():
    source = Simulated("cotton", train=2, points=(500, 2000), endless=True)
    endless = EndlessPlants(source)
    for index, stored in enumerate(source.records("train")):
        np.testing.assert_array_equal(endless[index].points, stored.points)
    sizes = [len(endless[index].points) for index in range(1000, 1008)]
    assert len(set(sizes)) == 8 and min(sizes) >= 500 and max(sizes) <= 2000


def test_poses_cover_the_full_circle_and_stay_upright():
    axes = np.array([[0, 0, 0], [1, 0, 0], [0, 0, 1]], np.float32)
    rng = np.random.default_rng(0)
    posed = np.array([draw_pose(axes, 0.01, Augmentation(), rng) for _ in range(400)])
    side, up = (posed[:, 1:] - posed[:, :1]).swapaxes(0, 1)
    assert np.histogram(np.arctan2(side[:, 1], side[:, 0]), 8)[0].min() > 25
    assert 5 < np.median(np.degrees(np.arccos(up[:, 2] / np.linalg.norm(up, axis=1)))) < 20
