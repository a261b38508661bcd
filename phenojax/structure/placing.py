"""Where the scan's organs and points lie on a graph."""

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.geometry.neighbours import nearest
from phenojax.structure.graph import Attachment, Kind, PlantGraph
from phenojax.structure.segments import Segments

_STALK_END_BONUS = 2.0  # in spacings


def attachments_of(
    graph: PlantGraph, places: Float[np.ndarray, "points 3"], organ: Int[np.ndarray, " points"]
) -> dict[int, Attachment]:
    """Each organ hangs where it comes nearest to an axis, and rather on a stalk's end."""
    places, organ, axes = places[organ > 0], organ[organ > 0], graph.axes
    if not len(organ):
        return {}
    index = np.repeat(np.arange(len(axes)), [len(axis.line) for axis in axes])
    along = np.concatenate([axis.along for axis in axes])
    distance, vertex = np.array(nearest(np.vstack([axis.line for axis in axes]), places, 1))[..., 0]
    vertex = vertex.astype(int)
    ends = np.array([np.inf if axis.kind <= Kind.BRANCH else axis.length for axis in axes])
    distance += np.minimum((ends[index] - along) / 2, _STALK_END_BONUS)[vertex]
    order = np.lexsort((distance, organ))
    best = order[np.flatnonzero(np.diff(organ[order], prepend=0))]
    found = map(Attachment, index[vertex[best]].tolist(), along[vertex[best]].tolist())
    return dict(zip(organ[best].tolist(), found, strict=True))


def on_main_stem(
    graph: PlantGraph, points: Float[np.ndarray, "points 3"], step: float
) -> Bool[np.ndarray, " points"]:
    """Those that lie at its wall, and nearer to that than to the wall of any axis on it."""
    main, on_main = graph.main_stem, np.zeros(len(points), bool)
    distance, vertex = nearest(main.line, points, 1, reach=1.5 * main.radii.max() + 2 * step)
    rows, last = np.flatnonzero(distance < np.inf), len(main.line) - 2
    points = points[rows]
    segments = Segments([main, *(axis for axis in graph.axes if axis.parent == 0)])
    feet = segments.feet_among(points, np.clip(vertex[rows] - [1, 0], 0, last))
    outside = feet.distance - feet.radius
    beyond = (points - main.line[-1]) @ segments.direction[last] > step / 4
    near = (outside < 0.5 * feet.radius + step) & ~(beyond & (feet.along > main.length - step))
    outside -= 0.2 * feet.radius
    unsure, sides = np.flatnonzero(near & (outside > 0)), np.flatnonzero(segments.axis > 0)
    if len(sides) and len(unsure):
        choices = sides[nearest(segments.middle[sides], points[unsure], 3)[1]]
        rival = segments.feet_among(points[unsure], choices)
        near[unsure] = outside[unsure] < rival.distance - rival.radius
    on_main[rows] = near
    return on_main
