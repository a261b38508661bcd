"""From the votes to a graph."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from phenojax.structure.branches import Judge
from phenojax.structure.graph import PlantGraph
from phenojax.structure.main_path import End
from phenojax.structure.main_stem import MainStem, trace_main_stem
from phenojax.structure.side_axes import SideAxes, split_axes
from phenojax.structure.skeleton import Skeleton
from phenojax.structure.votes import Votes


class Solution(NamedTuple):
    """In the votes' unit. The graph has no attachments yet."""

    graph: PlantGraph
    skeleton: Skeleton
    main: MainStem
    sides: SideAxes


def solve(
    skeleton: Skeleton,
    votes: Votes,
    points: Float[np.ndarray, "points 3"],
    judge: Judge,
    end: End,
) -> Solution | None:
    if not (main := trace_main_stem(skeleton, votes, points, end)):
        return None
    sides = split_axes(skeleton, main, votes, judge)
    return Solution(PlantGraph(tuple(sides.axes)), skeleton, main, sides)
