"""Labelling every point of a scan: sample, vote, carry the labels over, group organs."""

from __future__ import annotations

import copy
import dataclasses
import hashlib
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from phenojax.grouping.choices import check_grouping
from phenojax.io import UNLABELLED
from phenojax.io.labels import Labels
from phenojax.model.borders import label_sources
from phenojax.model.card import Card
from phenojax.model.familiarity import strangeness
from phenojax.model.inputs import period_code
from phenojax.model.organs import label_support
from phenojax.model.pod_borders import redrawn_pods
from phenojax.model.votes import Ballot, compiled_forward, hold_vote
from phenojax.nn import Segmenter, build_backbone


class Model:
    """A network with its weights and settings. It compiles once for each budget of points."""

    def __init__(
        self,
        card: Card,
        weights: Any,
        period_model: Model | None = None,
        known: Float[np.ndarray, "plants wide"] | None = None,
        pod_model: Model | None = None,
    ) -> None:
        """`known` holds the network's summaries of plants that it was trained on. `pod_model`
        redraws each pod from a close-up."""
        self.card, self.known = card, known
        self.period_model, self.pod_model = period_model, pod_model
        self.weights = jax.device_put(weights)
        self.network = Segmenter(
            build_backbone(card.architecture),
            tuple(output.has_instances for output in card.classes),
            card.heads.organs,
            card.heads.period,
        )
        self._forward = compiled_forward(self.network)

    def replace(self, card: Card, weights: Any) -> Model:
        """The same compiled network with other weights, or other voting and grouping settings."""
        model = copy.copy(self)
        model.card, model.weights = card, jax.device_put(weights)
        return model

    def with_votes(self, samples: int, turns: int) -> Model:
        """The same model with another number of samples, and of poses for each."""
        sampling = dataclasses.replace(self.card.sampling, samples=samples, turns=turns)
        return self.replace(dataclasses.replace(self.card, sampling=sampling), self.weights)

    def digest(self) -> str:
        """Identifies the weights and the card."""
        return self.card.digest(self.weights_digest())

    def weights_digest(self) -> str:
        digest = hashlib.sha256()
        for weights in jax.tree.leaves((self.weights, self.known)):
            digest.update(np.asarray(weights).tobytes())
        for helper in filter(None, (self.period_model, self.pod_model)):
            digest.update(helper.digest().encode())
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
        method = grouping or self.card.grouping_method
        check_grouping(method)
        told = period_code(period)
        if period is None and self.period_model:
            told[0] = self.period_model.vote(points).period
        ballot = self.vote(points, told)
        chances = told if self.period_model else ballot.period
        if period is None and chances is not None:
            period = int(np.argmax(chances)) + 1
        strange = None if self.known is None else strangeness(ballot.summary, self.known)
        if not self.card.heads.labels_points:
            unlabelled = np.full(len(points), UNLABELLED, np.int32)
            return Labels(unlabelled, 0 * unlabelled, np.zeros(1), period, None, strange)

        classes, instances, scores, certainty = label_support(ballot, self.card, method)
        rows = label_sources(ballot)
        labels = Labels(classes[rows], instances[rows], scores, period, certainty[rows], strange)
        if self.pod_model and method == "learned":
            return redrawn_pods(labels, ballot, list(self.card.class_table), self.pod_model.vote)
        return labels

    def vote(
        self, points: Float[np.ndarray, "points 3"], period: Float[np.ndarray, "1 4"] | None = None
    ) -> Ballot:
        """What the network says of each of the scan's samples."""
        told = period_code(None) if period is None else period
        return hold_vote(
            points,
            self.card,
            self.network,
            lambda inputs: self._forward(self.weights, inputs),
            told,
        )
