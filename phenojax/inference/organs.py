"""From the network's votes to classes and organs."""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import expit

from phenojax.core.classes import BUD
from phenojax.geometry.neighbours import group_means, nearest
from phenojax.grouping.choices import GEOMETRIC
from phenojax.grouping.edges import EdgeGrouping, OrganCues, group_by_edges, organ_scores
from phenojax.grouping.geometric import group_organs
from phenojax.grouping.proposals import suppress
from phenojax.inference.card import Card
from phenojax.inference.votes import Ballot, Vote
from phenojax.io import UNLABELLED
from phenojax.nn.heads.edges import OrganOutputs
from phenojax.nn.heads.pointgroup import Proposals

_FRUIT = ("bud", "flower", "boll")
_REACH = 4  # in point spacings: how far a point may lie from the organ that it joins


def label_support(
    ballot: Ballot, card: Card, method: str
) -> tuple[
    Int[np.ndarray, " support"],
    Int[np.ndarray, " support"],
    Float[np.ndarray, " organs+1"],
    Float[np.ndarray, " support"],
]:
    """Each point's class and organ, each organ's score, and the probability of each one's class."""
    support, probabilities, vote = ballot.support, ballot.probabilities, ballot.finest
    ids = np.array([output.id for output in card.classes], np.int32)
    output, instances = probabilities.argmax(1), np.zeros(len(support), np.int32)
    taught, scores = np.zeros(len(ids), bool), np.zeros(1)
    if method == "learned" and vote.organs is not None:
        taught = np.array([each.has_instances for each in card.classes])
        # A bud turns into a flower and then a boll, so a fruit is found first and named after.
        fruit = taught & [each.names[0] in _FRUIT for each in card.classes]
        kind_of = np.where(fruit, fruit.argmax(), np.arange(len(ids)))
        by_kind = probabilities @ np.eye(len(ids), dtype=np.float32)[kind_of]
        kind = by_kind.argmax(1)
        ours = np.where(taught[kind], kind, UNLABELLED)
        instances, scores = _learned_organs(support, ours, by_kind.max(1), vote, card.grouping)
        pooled = np.where(
            instances[:, None], group_means(probabilities, instances)[instances], probabilities
        )
        odds = np.where(ids == BUD, card.grouping.bud_odds, 1)
        output = np.where(fruit[kind], (pooled * fruit * odds).argmax(1), kind)
    certainty = np.take_along_axis(probabilities, output[:, None], 1)[:, 0]
    if method != "none":
        rest = np.where(taught[output], UNLABELLED, ids[output])
        geometric = method if method in GEOMETRIC else GEOMETRIC[0]
        found = group_organs(support, rest, None, card.class_table, geometric)
        instances[found > 0] = found[found > 0] + len(scores) - 1
        scores = np.append(scores, group_means(certainty[:, None], found)[1:, 0])
    return ids[output], instances, scores, certainty


def _learned_organs(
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
