"""Labelling every point of a scan: sample, vote, carry the labels over, group organs."""

from __future__ import annotations

import copy
import dataclasses
from numbers import Real
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from phenojax.core.errors import InputError
from phenojax.core.labels import Labels
from phenojax.grouping.choices import check_grouping
from phenojax.inference.arrays import Arrays, arrays_digest, named_arrays
from phenojax.inference.borders import label_sources
from phenojax.inference.card import FORMAT_VERSION, SAME_AS, Card, card_digest
from phenojax.inference.familiarity import strangeness
from phenojax.inference.inputs import period_code
from phenojax.inference.organs import label_support
from phenojax.inference.pod_borders import redrawn_pods
from phenojax.inference.votes import Ballot, compiled_forward, hold_vote
from phenojax.io import UNLABELLED
from phenojax.nn import PERIODS, Segmenter, build_backbone

PERIOD_MODEL, POD_MODEL = "period", "pods"
KNOWN_PLANTS = "known_plants"  # stored beside the network's collections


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
        self._same_as: dict[str, str] = {}

    def replace(self, card: Card, weights: Any) -> Model:
        """The same compiled network with other weights, or other voting and grouping settings."""
        model = copy.copy(self)
        model.card, model.weights = card, jax.device_put(weights)
        return model

    def with_votes(self, samples: int, turns: int) -> Model:
        """The same model with another number of samples, and of poses for each."""
        sampling = dataclasses.replace(self.card.sampling, samples=samples, turns=turns)
        return self.replace(dataclasses.replace(self.card, sampling=sampling), self.weights)

    def nested(self) -> dict[str, Model]:
        """The models that it holds, by their folders in an export."""
        models = {PERIOD_MODEL: self.period_model, POD_MODEL: self.pod_model}
        return {name: model for name, model in models.items() if model}

    def arrays(self) -> Arrays:
        return named_arrays(self.weights) | named_arrays({KNOWN_PLANTS: self.known})

    def card_entries(self) -> dict[str, Any]:
        """What `card.json` holds in its export."""
        nested = {name: model.digest() for name, model in self.nested().items()}
        entries = dataclasses.asdict(self.card) | {"format_version": FORMAT_VERSION}
        entries["weights_digest"] = arrays_digest(self.arrays(), nested)
        unchanged = card_digest(entries) in self._same_as
        return entries | {SAME_AS: self._same_as} if unchanged else entries

    def digest(self) -> str:
        """Identifies the weights, the card and the nested models."""
        return card_digest(self.card_entries())

    def keep_digest(self, digest: str) -> None:
        """Until it is changed, it has the digest of the export that it came from."""
        self._same_as = {}
        if (own := self.digest()) != digest:
            self._same_as = {own: digest}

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
        points, period = _checked_points(points), _checked_period(period)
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

        head = self.network.organs()
        classes, instances, scores, certainty = label_support(ballot, self.card, head, method)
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


def _checked_points(given: Any) -> Float[np.ndarray, "points 3"]:
    wanted = "points: give an N x 3 array of x, y and z"
    try:
        points = np.asarray(given).astype(float, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{wanted}; this {type(given).__name__} is no array of numbers") from error
    if points.ndim != 2 or points.shape[1] != 3:
        raise InputError(f"{wanted}, and no other columns; this one's shape is {points.shape}")
    if not np.isfinite(points).all():
        count = (~np.isfinite(points)).any(1).sum()
        raise InputError(f"points: {count} of them are NaN or infinite; leave those out")
    return points


def _checked_period(period: Any) -> int | None:
    if period is None:
        return None
    periods = range(1, PERIODS + 1)
    if isinstance(period, bool) or not isinstance(period, Real) or period not in periods:
        raise InputError(f"period: give a whole number from 1 to {PERIODS} or None, not {period!r}")
    return int(float(period))
