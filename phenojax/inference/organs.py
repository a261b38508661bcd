"""From the network's votes to classes and organs."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import BUD
from phenojax.geometry.neighbours import group_means
from phenojax.grouping.choices import GEOMETRIC
from phenojax.grouping.edges import EdgeGrouping
from phenojax.grouping.geometric import group_organs
from phenojax.inference.card import Card
from phenojax.inference.votes import Ballot
from phenojax.io import UNLABELLED
from phenojax.nn.heads.base import OrganHead, Organs, nearest_organs

_FRUIT = ("bud", "flower", "boll")


def label_support(
    ballot: Ballot, card: Card, head: OrganHead | None, method: str
) -> tuple[
    Int[np.ndarray, " support"],
    Int[np.ndarray, " support"],
    Float[np.ndarray, " organs+1"],
    Float[np.ndarray, " support"],
]:
    """Each point's class and organ, each organ's score, and the probability of each one's class."""
    support, probabilities = ballot.support, ballot.probabilities
    ids = np.array([output.id for output in card.classes], np.int32)
    output, instances = probabilities.argmax(1), np.zeros(len(support), np.int32)
    taught, scores = np.zeros(len(ids), bool), np.zeros(1)
    if method == "learned" and head:
        taught = np.array([each.has_instances for each in card.classes])
        # A bud turns into a flower and then a boll, so a fruit is found first and named after.
        fruit = taught & [each.names[0] in _FRUIT for each in card.classes]
        kind_of = np.where(fruit, fruit.argmax(), np.arange(len(ids)))
        by_kind = probabilities @ np.eye(len(ids), dtype=np.float32)[kind_of]
        kind = by_kind.argmax(1)
        ours = np.where(taught[kind], kind, UNLABELLED)
        instances, scores = _learned_organs(head, ballot, ours, by_kind.max(1), card.grouping)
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
    head: OrganHead,
    ballot: Ballot,
    classes: Int[np.ndarray, " support"],
    certainty: Float[np.ndarray, " support"],
    settings: EdgeGrouping,
) -> Organs:
    """Those of the finest sample, carried to the points between. Negative classes are left out."""
    finest = ballot.finest
    decoded, sampled = head.decode(finest.organs, finest.sample), classes[finest.seeds]
    organ, scores = head.group(decoded, sampled, certainty[finest.seeds], settings)
    places = ballot.support / float(finest.organs.spacing[0])
    return nearest_organs(places[finest.seeds], sampled, organ, places, classes), scores
