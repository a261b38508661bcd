"""Compares the geometric groupings on true leaf points: python benchmarks/grouping.py FOLDER"""

import sys

from phenojax import io
from phenojax.core.labels import Labels
from phenojax.grouping.choices import GEOMETRIC
from phenojax.grouping.geometric import group_organs
from phenojax.metrics.labels import LabelScores


def main() -> None:
    scans = [scan for scan in io.find_scans(sys.argv[1:]) if scan.split == "test"]
    clouds, table = [io.read_scan(scan) for scan in scans], scans[0].classes
    assert table is not None
    for method in GEOMETRIC:
        scores = LabelScores(table, table)
        for cloud in clouds:
            assert cloud.classes is not None and cloud.instances is not None
            found = group_organs(cloud.points, cloud.classes, None, table, method)
            scores.add(Labels(cloud.classes, cloud.instances), Labels(cloud.classes, found))
        leaf = scores.summary()["classes"]["leaf"]
        print(f"{method:21} mCov {leaf['mcov']:.1f}, count RMSE {leaf['count_rmse']:.2f}")


if __name__ == "__main__":
    main()
