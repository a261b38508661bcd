"""From a scan of any density to a fixed number of points, spread evenly over its surface."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.farthest import farthest_order
from phenojax.geometry.neighbours import group_means, nearest
from phenojax.geometry.outliers import inliers, require_open3d
from phenojax.geometry.voxels import voxel_count, voxel_means, voxel_size_for

MIN_POINTS = 100  # fewer show no plant
_LEAST_BUDGET = 2048
SAME_POINT = 1e-5  # in plant radii
_LOCALITY_VOXEL = 0.2  # in plant radii


@dataclass(frozen=True)
class Sampling:
    points: int = 8192  # that the network sees at once
    most_points: int = 0  # for a plant with many small organs, the budget doubles up to this
    samples: int = 4  # different samples that vote
    turns: int = 1  # poses of each sample that vote
    method: str = "even"  # or "voxels", which is rougher and faster; or "random", as in the papers
    filters: bool = False  # whether outliers are kept from the network

    def downsampled(
        self, points: Float[np.ndarray, "points 3"]
    ) -> tuple[Float[np.ndarray, "downsampled 3"], Int[np.ndarray, " points"]]:
        """What stands for the scan, and each point's. A lone sample of voxels does that."""
        if self.method == "voxels" and self.samples == 1 and not self.most_points:
            return _voxel_sample(points, self.points)
        return downsample(points, max(5 * self.points, 3 * self.most_points))

    def budget_for(self, count: int) -> int:
        """What a small scan is padded to: a power of two, so that few programs are compiled."""
        return min(self.points, max(_LEAST_BUDGET, 1 << (count - 1).bit_length()))

    def check_installed(self) -> None:
        """Says what is missing before a job starts, and not at its first scan."""
        if self.filters:
            require_open3d()

    def candidates(
        self, downsampled: Float[np.ndarray, "downsampled 3"]
    ) -> Int[np.ndarray, " kept"]:
        """The downsampled points that a sample may hold."""
        if self.filters and len(kept := inliers(downsampled)) >= MIN_POINTS:
            return kept
        return np.arange(len(downsampled))

    def draw(
        self,
        downsampled: Float[np.ndarray, "downsampled 3"],
        count: int,
        start: int,
        smoothing: float = 1.0,
    ) -> tuple[Float[np.ndarray, "sample 3"], Int[np.ndarray, " sample"]]:
        if self.method == "even" or (self.method == "voxels" and not smoothing):
            return even_sample(downsampled, count, start, smoothing)
        if self.method == "voxels" and len(downsampled) > count:
            rng = np.random.default_rng(start)
            shift, order = rng.random(3), rng.permutation(len(downsampled))
            means, voxel = _voxel_sample(downsampled[order] + shift, count)
            return means - shift, order[np.unique(voxel, return_index=True)[1]]
        seeds = np.sort(np.random.default_rng(start).permutation(len(downsampled))[:count])
        return downsampled[seeds], seeds


def in_plant_radii(points: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, "points 3"]:
    """Centred, at a median distance of 1 from the centre; safe to hold in float32."""
    centred = points - [np.median(column) for column in points.T]
    distance = np.sqrt(np.einsum("ij,ij->i", centred, centred))
    return centred / (np.median(distance) or distance.mean() or 1.0)


def downsample(
    points: Float[np.ndarray, "points 3"], enough: int
) -> tuple[Float[np.ndarray, "downsampled 3"], Int[np.ndarray, " points"]]:
    """Distinct points that stand for the scan, about `enough` at most, and each point's.

    `points` are in plant radii. Their order does not depend on the scan's.
    """
    dense = voxel_count(points, SAME_POINT) > 1.5 * enough
    size = voxel_size_for(points, enough) if dense else SAME_POINT
    downsampled, voxel = voxel_means(points, max(size, SAME_POINT))
    # Neighbours that are close in memory make every later search and gather faster.
    order = np.argsort(voxel_means(downsampled, _LOCALITY_VOXEL)[1], kind="stable")
    return downsampled[order], np.argsort(order)[voxel]


def _voxel_sample(
    points: Float[np.ndarray, "points 3"], most: int
) -> tuple[Float[np.ndarray, "sample 3"], Int[np.ndarray, " points"]]:
    """The means of nearly `most` voxels, and each point's."""
    size = SAME_POINT if len(points) <= most else voxel_size_for(points, most)
    while len((sample := voxel_means(points, size))[0]) > most:
        size *= 1.01 * np.sqrt(len(sample[0]) / most)
    return sample


def even_sample(
    downsampled: Float[np.ndarray, "downsampled 3"], budget: int, start: int, smoothing: float = 1.0
) -> tuple[Float[np.ndarray, "sample 3"], Int[np.ndarray, " sample"]]:
    """At most `budget` evenly spread points, and the point that each grew from.

    Farthest-point sampling favours noise, so each point moves to the mean of those it stands for.
    """
    if len(downsampled) <= budget:
        return downsampled, np.arange(len(downsampled))
    seeds = np.sort(farthest_order(downsampled, budget, start))
    sample = downsampled[seeds]
    if smoothing:
        owner = nearest(sample, downsampled, 1)[1][:, 0]
        owner[seeds] = np.arange(budget)
        sample = sample + smoothing * (group_means(downsampled, owner) - sample)
    return sample, seeds
