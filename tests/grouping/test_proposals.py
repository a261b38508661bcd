import numpy as np

from phenojax.grouping.proposals import propose, suppress

# Two touching 6 x 6 squares, and a third apart.
POINTS = np.array([(x, y, 0) for x in (*range(12), *range(20, 26)) for y in range(6)], float)
TRUTH = np.repeat([0, 1, 2], 36)


def partition(labels):
    return sorted(sorted(set(TRUTH[labels == each])) for each in set(labels) - {0})


def test_shifted_points_part_what_touches():
    shifted = 0.1 * POINTS + 10 * TRUTH[:, None]
    original, apart = propose(POINTS, shifted, np.zeros(108, int))
    assert partition(original) == [[0, 1], [2]]
    assert partition(apart) == [[0], [1], [2]]
    assert partition(propose(POINTS, shifted, np.array([0, 1, -1])[TRUTH])[0]) == [[0], [1]]


def test_the_better_proposals_win_and_poor_ones_go():
    members = np.array([np.array([1, 1, 2])[TRUTH], TRUTH + 1])
    organ, scores = suppress(members, np.array([[0, 0.4, 0.05, 0], [0, 0.9, 0.8, 0.05]]))
    assert (partition(organ), scores.tolist()) == ([[0], [1]], [0, 0.9, 0.8])
    organ, _ = suppress(members, np.array([[0, 0.95, 0.5, 0], [0, 0.9, 0.8, 0.5]]))
    assert partition(organ) == [[0, 1], [2]]
