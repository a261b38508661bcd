import numpy as np

from phenojax.geometry.neighbours import nearest
from phenojax.grouping.edges import EdgeGrouping, OrganCues, group_by_edges

# Three touching 8 x 8 squares in a row.
POINTS = np.array([(x, y, 0) for x in range(24) for y in range(8)], float)
TRUTH = POINTS[:, 0].astype(int) // 8
EDGES = nearest(POINTS, POINTS, 9)[1]
SAME = TRUTH[EDGES] == TRUTH[:, None]
CENTRES = np.c_[TRUTH * 8 + 3.5, np.full(192, 3.5), np.zeros(192)]


def group(same_organ, centres=CENTRES, classes=0, certainty=1.0):
    cues = OrganCues(POINTS, centres, np.full(192, 3.2), EDGES, same_organ.astype(float))
    return group_by_edges(
        cues, np.zeros(192, int) + classes, np.ones(192) * certainty, EdgeGrouping()
    )


def is_truth(organ):
    return sorted(set(organ)) == [1, 2, 3] and len(set(zip(organ, TRUTH, strict=True))) == 3


def test_a_tenth_of_the_edges_wrong_changes_nothing():
    rng = np.random.default_rng(0)
    noisy = np.where(SAME ^ (rng.random(SAME.shape) < 0.1), 0.9, 0.1)
    assert is_truth(group(noisy, CENTRES + rng.normal(0, 0.4, CENTRES.shape)))


def test_either_edges_or_centres_or_classes_separate_organs():
    assert is_truth(group(SAME, centres=0 * CENTRES))
    assert is_truth(group(np.ones_like(SAME)))
    assert is_truth(group(np.ones_like(SAME), centres=0 * CENTRES, classes=TRUTH))


def test_a_fragment_joins_its_nearest_organ():
    centres = CENTRES.copy()
    centres[:2] += 50
    assert is_truth(group(SAME, centres))


def test_doubtful_groups_and_other_classes_are_not_counted():
    assert group(SAME, certainty=np.where(TRUTH == 2, 0.5, 1)).max() == 2
    assert not group(SAME, classes=-1).any()


def test_a_long_narrow_leaf_is_no_fragment():
    points = np.array([[along, across, 0.0] for along in range(60) for across in range(3)])
    centre, edges = np.tile(points.mean(0), (180, 1)), nearest(points, points, 8)[1]
    cues = OrganCues(points, centre, np.full(180, 17.0), edges, np.ones(edges.shape))
    assert set(group_by_edges(cues, np.zeros(180, int), np.ones(180), EdgeGrouping())) == {1}
