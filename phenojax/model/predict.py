"""Labelling every point of a scan: sample, vote, carry the labels over, group organs."""

from __future__ import annotations

import copy
import hashlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from phenojax import ops
from phenojax.errors import InputError
from phenojax.geometry.neighbours import group_means, nearest
from phenojax.geometry.sampling import MIN_POINTS, support_points
from phenojax.grouping.geometric import group_organs
from phenojax.io import UNLABELLED
from phenojax.io.labels import Labels
from phenojax.model.card import Card
from phenojax.model.inputs import Inputs, network_inputs, period_code
from phenojax.model.votes import Vote, learned_organs, poses
from phenojax.nn import Segmenter, build_backbone
from phenojax.nn.segmenter import Outputs

_CARRIED_FROM = 3  # sample points that lend their probabilities to a point between them
_START_STRIDE = 7919


class Model:
    """A network with its weights and settings. It compiles once, whatever the scans' sizes."""

    def __init__(self, card: Card, weights: Any, period_model: Model | None = None) -> None:
        self.card, self.period_model = card, period_model
        self.weights = jax.device_put(weights)
        self.network = network = Segmenter(
            build_backbone(card.architecture),
            tuple(output.has_instances for output in card.classes),
            card.heads.organs,
            card.heads.period,
        )

        def forward(weights: Any, inputs: Inputs) -> tuple[Array, Any, Array | None]:
            class_logits, organs, period_logits = cast(Outputs, network.apply(weights, *inputs))
            period = None if period_logits is None else jax.nn.softmax(period_logits)
            return jax.nn.softmax(class_logits), organs, period

        self._forward = ops.tuned_jit(forward)

    def replace(self, card: Card, weights: Any) -> Model:
        """The same compiled network with other weights, or other voting and grouping settings."""
        model = copy.copy(self)
        model.card, model.weights = card, jax.device_put(weights)
        return model

    def digest(self) -> str:
        """Identifies the weights and the card."""
        digest = hashlib.sha256(self.card.to_json().encode())
        for weights in jax.tree.leaves(self.weights):
            digest.update(np.asarray(weights).tobytes())
        digest.update(self.period_model.digest().encode() if self.period_model else b"")
        return digest.hexdigest()

    def predict(
        self,
        points: Float[np.ndarray, "points 3"],
        *,
        period: int | None = None,
        grouping: str | None = None,
    ) -> Labels:
        """Labels for finite points with z up, in any unit, place, order and density.

        Args:
            points: One plant.
            period: Its growth period, if known. It overrides the model's answer.
            grouping: A method from `GROUPINGS`, if not the card's. `learned` uses the organ head,
                and geometry for classes whose organs training never showed.
        """
        told = period_code(period)
        if period is None and self.period_model:
            told[0] = _mean_period(self.period_model._votes(points, told)[2])
        support, voxel, votes = self._votes(points, told)
        if period is None and (self.period_model or self.card.heads.period):
            period = int(np.argmax(told if self.period_model else _mean_period(votes))) + 1
        if not self.card.heads.labels_points:
            unlabelled = np.full(len(points), UNLABELLED, np.int32)
            return Labels(unlabelled, np.zeros_like(unlabelled), np.zeros(1), period)

        probabilities = np.mean([vote.probabilities for vote in votes], axis=0)
        ids = np.array([output.id for output in self.card.classes], np.int32)
        classes, certainty = ids[probabilities.argmax(1)], probabilities.max(1)
        method = grouping or self.card.grouping_method
        instances, scores = self._organs(support, classes, certainty, votes[0], method)
        return Labels(classes[voxel], instances[voxel], scores, period)

    def _votes(
        self, points: Float[np.ndarray, "points 3"], period: Float[np.ndarray, "1 4"]
    ) -> tuple[Float[np.ndarray, "support 3"], Int[np.ndarray, " points"], list[Vote]]:
        sampling = self.card.sampling
        if len(points) < MIN_POINTS:
            raise _too_few(len(points))
        support, voxel = support_points(points, sampling.points)
        if len(support) < MIN_POINTS:
            raise _too_few(len(support))
        candidates = sampling.candidates(support)
        # A scan within the budget has only one sample, so that one takes all the turns.
        samples = sampling.samples if len(candidates) > sampling.points else 1
        turns = np.array_split(poses(sampling.samples * sampling.turns), samples)

        def vote(number: int) -> Vote:
            sample, seeds = sampling.draw(
                support[candidates], sampling.points, number * _START_STRIDE
            )
            inputs = network_inputs(sample, sampling.points, self.network)._replace(period=period)
            outputs = [
                self._forward(self.weights, inputs._replace(points=inputs.points @ pose))
                for pose in turns[number]
            ]
            distance, index = nearest(sample, support, _CARRIED_FROM)
            weights = 1 / (distance**2 + 1e-12)
            weights /= weights.sum(1, keepdims=True)
            classes, organs, periods = jax.tree.map(lambda *each: np.concatenate(each), *outputs)
            carried = np.einsum("pk,pkc->pc", weights, classes.mean(0)[index])
            mean_period = None if periods is None else periods.mean(0)
            return Vote(sample, candidates[seeds], turns[number], carried, mean_period, organs)

        with ThreadPoolExecutor(2) as pool:  # one thread searches while the other computes
            return support, voxel, list(pool.map(vote, range(samples)))

    def _organs(
        self,
        support: Float[np.ndarray, "support 3"],
        classes: Int[np.ndarray, " support"],
        certainty: Float[np.ndarray, " support"],
        vote: Vote,
        method: str,
    ) -> tuple[Int[np.ndarray, " support"], Float[np.ndarray, " organs+1"]]:
        instances, scores = np.zeros(len(support), np.int32), np.zeros(1)
        if method == "none":
            return instances, scores
        if method == "learned" and vote.organs is not None:
            taught = np.isin(classes, [each.id for each in self.card.classes if each.has_instances])
            ours = np.where(taught, classes, UNLABELLED)
            instances, scores = learned_organs(support, ours, certainty, vote, self.card.grouping)
            classes = np.where(taught, UNLABELLED, classes)
        found = group_organs(support, classes, None, self.card.class_table)
        instances[found > 0] = found[found > 0] + len(scores) - 1
        return instances, np.append(scores, group_means(certainty[:, None], found)[1:, 0])


def _mean_period(votes: list[Vote]) -> Float[np.ndarray, "4"]:
    return np.mean([vote.period for vote in votes if vote.period is not None], axis=0)


def _too_few(count: int) -> InputError:
    return InputError(f"too few points: {count} distinct, and a plant needs at least {MIN_POINTS}")
