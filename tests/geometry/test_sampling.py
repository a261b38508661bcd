import numpy as np
import pytest

from phenojax.geometry.neighbours import point_spacing
from phenojax.geometry.sampling import Sampling, downsample, even_sample, in_plant_radii
from phenojax.geometry.voxels import voxel_means, voxel_size_for

RNG = np.random.default_rng(0)
SHEET = np.c_[RNG.random((40_000, 2)), np.zeros(40_000)]


def test_spacing_of_a_unit_sheet():
    assert abs(point_spacing(SHEET) * 200 - 1) < 0.1


def test_voxel_size_gives_about_the_count():
    assert abs(len(voxel_means(SHEET, voxel_size_for(SHEET, 2000))[0]) - 2000) < 200


def test_sample_is_even_where_the_scan_is_not():
    lopsided = np.concatenate([SHEET[SHEET[:, 0] < 0.5], SHEET[SHEET[:, 0] >= 0.5][::10]])
    downsampled, voxel = downsample(in_plant_radii(lopsided), 2000)
    seeds = even_sample(downsampled, 400, 0)[1]
    dense_side = np.isin(seeds, voxel[lopsided[:, 0] < 0.5])
    assert abs(dense_side.mean() - 0.5) < 0.06


def test_downsampling_ignores_order_and_repeats():
    points = SHEET[:900]
    downsampled, voxel = downsample(points, 2000)
    again, voxel_again = downsample(np.concatenate([points[::-1], points]), 2000)
    np.testing.assert_allclose(again, downsampled, atol=1e-12)
    np.testing.assert_array_equal(voxel_again[900:], voxel)


def test_smoothing_takes_noise_out_of_the_sample():
    noisy = SHEET[:8000] + RNG.normal(0, 0.004, (8000, 3))
    assert even_sample(noisy, 400, 0)[0][:, 2].std() < 0.002


def test_the_papers_filters_keep_floaters_out_of_a_random_sample(open3d):
    floaters = RNG.random((20, 3)) + np.array([0, 0, 0.5])
    points = np.concatenate([SHEET[:3000], floaters])
    sampling = Sampling(method="random", filters=True)
    kept = sampling.candidates(points)
    assert kept.max() < 3000 and len(kept) > 2950
    sample, seeds = sampling.draw(points[kept], 500, start=0)
    assert len(set(seeds)) == 500
    np.testing.assert_array_equal(sample, points[kept][seeds])


@pytest.mark.parametrize("count", [300, 1024, 1100, 30_000])
def test_a_voxel_sample_nearly_fills_its_budget_and_never_exceeds_it(count):
    points = np.random.default_rng(0).normal(size=(count, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    sample, voxel = Sampling(points=1024, samples=1, method="voxels").downsampled(points)
    assert 0.85 * min(count, 1024) <= len(sample) <= 1024
    assert np.linalg.norm(sample[voxel] - points, axis=1).max() < 0.2
