"""The organs that follow from the organ head's outputs for one sample."""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import expit

from phenojax.geometry.neighbours import nearest
from phenojax.grouping.edges import EdgeGrouping, OrganCues, group_by_edges, organ_scores
from phenojax.grouping.proposals import suppress
from phenojax.model.votes import Vote
from phenojax.nn.organ_head import OrganOutputs
from phenojax.nn.pointgroup import Proposals

_REACH = 4  # in point spacings: how far a point may lie from the organ that it joins


def learned_organs(
    support: Float[np.ndarray, "support 3"],
    classes: Int[np.ndarray, " support"],
    certainty: Float[np.ndarray, " support"],
    vote: Vote,
    settings: EdgeGrouping,
) -> tuple[Int[np.ndarray, " support"], Float[np.ndarray, " organs+1"]]:
    """Each point's organ, from 1, and each organ's score. Negative classes are left out."""
    sampled, spacing = classes[vote.seeds], float(vote.organs.spacing[0])
    centre = vote.organs.centre[:, : len(sampled)] @ vote.poses.swapaxes(1, 2)
    centre = centre.mean(0) / spacing
    if isinstance(vote.organs, Proposals):
        organ, scores = _best_proposals(vote.organs, centre, sampled)
    else:
        cues = _mean_cues(vote.organs, vote.sample / spacing, centre)
        organ = group_by_edges(cues, sampled, certainty[vote.seeds], settings)
        scores = organ_scores(cues, organ, certainty[vote.seeds])
    places = support / spacing
    return _spread(places[vote.seeds], sampled, organ, places, classes), scores


def _best_proposals(
    turns: Proposals, centre: Float[np.ndarray, "sample 3"], classes: Int[np.ndarray, " sample"]
) -> tuple[Int[np.ndarray, " sample"], Float[np.ndarray, " organs+1"]]:
    members = np.concatenate(turns.members)[:, : len(classes)] * (classes >= 0)
    organ, scores = suppress(members, np.concatenate(expit(turns.score_logits)))
    # Turns may disagree on a point's class; an organ has that of its first point.
    organs, first = np.unique(organ, return_index=True)
    organ[classes != classes[first][np.searchsorted(organs, organ)]] = 0
    owned = organ > 0
    return _spread(centre[owned], classes[owned], organ[owned], centre, classes), scores


def _mean_cues(
    turns: OrganOutputs,
    points: Float[np.ndarray, "sample 3"],
    centre: Float[np.ndarray, "sample 3"],
) -> OrganCues:
    count = len(points)
    edges = np.asarray(turns.edges)[:, :count]
    # A device that searches each turn anew may order ties differently; sorting lines them up.
    order = np.argsort(edges, axis=-1)
    logits = np.take_along_axis(np.asarray(turns.same_organ_logits)[:, :count], order, -1)
    return OrganCues(
        points=points,
        centre=centre,
        radius=np.exp(np.mean(turns.log_radius[:, :count], axis=0)) / float(turns.spacing[0]),
        edges=np.sort(edges[0], axis=-1),
        same_organ=np.mean(expit(logits), axis=0),
    )


def _spread(
    hosts: Float[np.ndarray, "hosts 3"],
    host_classes: Int[np.ndarray, " hosts"],
    host_organs: Int[np.ndarray, " hosts"],
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
) -> Int[np.ndarray, " points"]:
    """Each point takes the organ of the nearest host of its class, if one is within reach."""
    organs = np.zeros(len(points), np.int32)
    for class_id in np.unique(host_classes[host_classes >= 0]):
        members, alike = classes == class_id, host_classes == class_id
        gap, host = nearest(hosts[alike], points[members], 1)
        organs[members] = np.where(gap[:, 0] < _REACH, host_organs[alike][host[:, 0]], 0)
    return organs
