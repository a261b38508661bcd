"""Which stem traits a scan cannot show, and on which its samples disagree."""

from typing import NamedTuple

import numpy as np

from phenojax.core.flags import needs_points, uncertain
from phenojax.structure.find import Structure
from phenojax.traits.stems.diameter import Diameter

_LONG_GAPS = 0.15  # of the main stem's length
_SHORT_LABELS = 0.95  # of the length that the main stem has without them
_MOST_STRAY_LABELS = 0.3
_MOST_UNJOINED = 0.3  # of all the axes
_SHORTEST_INTERNODE = 3.5  # in point spacings, on average; closer nodes run together
_BRANCH_SPACING = 0.03  # of the plant's size; between points further apart, whole branches hide
_MOST_UNCLEAR = 0.35  # of the nodes
_LENGTH_SPREAD = 0.025  # of the length, between samples
_NODE_SPREAD = 0.6
_BRANCH_DOUBT = 0.5  # branches that are expected to be false or missed


class Doubts(NamedTuple):
    flags: list[str]
    shows_nodes: bool
    shows_branches: bool
    cues: dict[str, float]  # those that have fitted limits


def doubts_of(structure: Structure, fit: Diameter | None, plant_points: int) -> Doubts:
    graph, (_, skeleton, main, sides) = structure.graph, structure.solution
    nodes, length = len(main.axis.nodes), main.axis.length
    along_stem = graph.main_stem.length / structure.scan_spacing
    # How many times closer the points must lie. Their number goes as the square of that.
    for_nodes = _SHORTEST_INTERNODE * nodes / along_stem
    for_branches = structure.scan_spacing * structure.frame.scale / _BRANCH_SPACING
    closer = max(for_nodes, for_branches)
    are_faint = main.nodes.unclear > max(1, _MOST_UNCLEAR * nodes)
    are_unclear = are_faint and main.nodes.unclear > 2
    shows_nodes = nodes > 0 and closer <= 1 and not are_unclear
    shows_branches = for_branches <= 1
    counts = len(graph.branches), len(graph.primary_branches)
    disputed = (sides.branch_counts != counts).mean(0) > 0.5
    disputed = shows_branches & (disputed | (sides.branch_doubt > _BRANCH_DOUBT))
    node_spread = float(np.std(main.nodes.totals) + main.nodes.unclear / 4)
    cues = {
        "points_along_stem": along_stem,
        "points_along_internode": along_stem / max(nodes, 1),
        "length_spread": float(np.std(main.lengths)) / length,
        "node_spread": node_spread,
        "internode_spread": (node_spread + abs(main.nodes.totals.mean() - nodes)) / max(nodes, 1),
        "branch_doubt": float(sides.branch_doubt),
    }
    if fit:
        cues["points_across_stem"] = fit.diameter / structure.scan_spacing
        cues["stem_roughness"] = fit.residual / fit.diameter
    raised = {
        "stem_gaps": main.unseen > _LONG_GAPS,
        "stem_in_pieces": np.average(sides.vertex_axes < 0, weights=skeleton.vertices.support)
        > _MOST_UNJOINED,
        "short_main_stem_labels": graph.main_stem.length + 2 * structure.spacing
        < _SHORT_LABELS * structure.unbound_length,
        "stray_main_stem_labels": structure.stray_labels > _MOST_STRAY_LABELS,
        "no_stem_diameter": fit is None,
        "poor_stem_fit": fit is not None and not fit.is_sound,
        "no_nodes": not nodes,
        "unclear_nodes": are_unclear and for_nodes <= 1,
        "sparse_stem": closer > 1,
        needs_points(plant_points * closer**2): closer > 1,
        uncertain("main_stem_length_mm"): cues["length_spread"] > _LENGTH_SPREAD or closer > 1,
        uncertain("node_count"): shows_nodes and (are_faint or node_spread > _NODE_SPREAD),
        uncertain("branch_count"): disputed[0],
        uncertain("primary_branch_count"): disputed[1],
    }
    flags = [name for name, is_raised in raised.items() if is_raised]
    return Doubts(flags, shows_nodes, shows_branches, cues)
