"""From an ensemble's predictions to each point's class and organ."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import BUD
from phenojax.geometry.neighbours import group_means, nearest
from phenojax.grouping.choices import GEOMETRIC
from phenojax.grouping.edges import EdgeGrouping
from phenojax.grouping.geometric import group_organs
from phenojax.inference.card import Card
from phenojax.inference.ensemble import Ensemble
from phenojax.io import UNLABELLED
from phenojax.nn.heads.base import OrganHead, Organs, nearest_organs

_FRUIT = ("bud", "flower", "boll")
_SURE = 0.8  # a downsampled point with a higher probability lies well inside its class
_NEIGHBOURS = 4


def label_downsampled(
    ensemble: Ensemble, card: Card, head: OrganHead | None, method: str
) -> tuple[
    Int[np.ndarray, " downsampled"],
    Int[np.ndarray, " downsampled"],
    Float[np.ndarray, " organs+1"],
    Float[np.ndarray, " downsampled"],
]:
    """Each point's class and organ, each organ's score, and the probability of each one's class."""
    downsampled, probabilities = ensemble.downsampled, ensemble.probabilities
    ids = np.array([output.id for output in card.classes], np.int32)
    output, instances = probabilities.argmax(1), np.zeros(len(downsampled), np.int32)
    taught, scores = np.zeros(len(ids), bool), np.zeros(1)
    if method == "learned" and head:
        taught = np.array([each.has_instances for each in card.classes])
        # A bud turns into a flower and then a boll, so a fruit is found first and named after.
        fruit = taught & [each.names[0] in _FRUIT for each in card.classes]
        kind_of = np.where(fruit, fruit.argmax(), np.arange(len(ids)))
        by_kind = probabilities @ np.eye(len(ids), dtype=np.float32)[kind_of]
        kind = by_kind.argmax(1)
        ours = np.where(taught[kind], kind, UNLABELLED)
        instances, scores = _learned_organs(head, ensemble, ours, by_kind.max(1), card.grouping)
        pooled = np.where(
            instances[:, None], group_means(probabilities, instances)[instances], probabilities
        )
        odds = np.where(ids == BUD, card.grouping.bud_odds, 1)
        output = np.where(fruit[kind], (pooled * fruit * odds).argmax(1), kind)
    certainty = np.take_along_axis(probabilities, output[:, None], 1)[:, 0]
    if method != "none":
        rest = np.where(taught[output], UNLABELLED, ids[output])
        geometric = method if method in GEOMETRIC else GEOMETRIC[0]
        found = group_organs(downsampled, rest, None, card.class_table, geometric)
        instances[found > 0] = found[found > 0] + len(scores) - 1
        scores = np.append(scores, group_means(certainty[:, None], found)[1:, 0])
    return ids[output], instances, scores, certainty


def _learned_organs(
    head: OrganHead,
    ensemble: Ensemble,
    classes: Int[np.ndarray, " downsampled"],
    certainty: Float[np.ndarray, " downsampled"],
    settings: EdgeGrouping,
) -> Organs:
    """Those of the finest sample, carried to the points between. Negative classes are left out."""
    finest = ensemble.finest
    decoded, sampled = head.decode(finest.organs, finest.sample), classes[finest.seeds]
    organ, scores = head.group(decoded, sampled, certainty[finest.seeds], settings)
    places = ensemble.downsampled / float(finest.organs.spacing[0])
    return nearest_organs(places[finest.seeds], sampled, organ, places, classes), scores


def label_sources(ensemble: Ensemble) -> Int[np.ndarray, " points"]:
    """The downsampled point whose labels each point takes: its own voxel's, but at a border.

    There, the probabilities are interpolated at the point itself, and the nearest downsampled point
    of the winning class gives the labels.
    """
    points, source, probabilities = ensemble.points, ensemble.voxel, ensemble.probabilities
    unsure = np.flatnonzero((probabilities.max(1) < _SURE)[source])
    if len(points) == len(ensemble.downsampled) or not len(unsure):
        return source
    distance, near = nearest(ensemble.downsampled, points.take(unsure, axis=0), _NEIGHBOURS)
    weights = (1 / (distance + 1e-9)).astype(np.float32)
    around = probabilities[near]
    agrees = around.argmax(2) == np.einsum("pk,pkc->pc", weights, around).argmax(1)[:, None]
    source = source.copy()
    source[unsure] = near[np.arange(len(near)), agrees.argmax(1)]
    return source
