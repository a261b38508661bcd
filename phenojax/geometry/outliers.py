"""The soybean paper's denoising: Open3D's radius filter, then its statistical filter."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.neighbours import point_spacing

# The paper gives no settings. These spare thin stalks and take only points that stand alone.
_RADIUS_SPACINGS, _LEAST_NEIGHBOURS = 4.0, 3
_NEIGHBOURS, _DEVIATIONS = 20, 4.0


def inliers(points: Float[np.ndarray, "points 3"]) -> Int[np.ndarray, " kept"]:
    import open3d  # takes seconds, so only the jobs that filter pay for it

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(np.array(points, float)))
    radius = _RADIUS_SPACINGS * point_spacing(points)
    cloud, dense = cloud.remove_radius_outlier(_LEAST_NEIGHBOURS, radius)
    _, typical = cloud.remove_statistical_outlier(_NEIGHBOURS, _DEVIATIONS)
    return np.sort(np.array(dense, int)[np.array(typical, int)])
