"""Labelling every point of a scan: sample, predict, carry the labels over, group organs."""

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
from phenojax.inference.card import FORMAT_VERSION, NESTED, SAME_AS, Card, card_digest
from phenojax.inference.ensemble import Ensemble, compiled_forward, ood_score, predict_ensemble
from phenojax.inference.inputs import period_code
from phenojax.inference.labelling import label_downsampled, label_sources
from phenojax.inference.pod_borders import redrawn_pods
from phenojax.inference.storage import Arrays, arrays_digest, named_arrays
from phenojax.io import UNLABELLED
from phenojax.nn import PERIODS, Segmenter, build_backbone

REFERENCES = (
    "known_plants"  # the reference embeddings' stored name, beside the network's collections
)


class Model:
    """A network with its weights and settings. It compiles once for each budget of points."""

    def __init__(
        self,
        card: Card,
        weights: Any,
        reference_embeddings: Float[np.ndarray, "plants wide"] | None = None,
        *,
        period_model: Model | None = None,
        pod_model: Model | None = None,
    ) -> None:
        """`reference_embeddings` are of plants that it was trained on. `period_model` tells it the
        growth period, and `pod_model` redraws each pod from a close-up."""
        self.card, self.reference_embeddings = card, reference_embeddings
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

    def replace(self, card: Card, weights: Any, **nested: Model | None) -> Model:
        """The same compiled network with other weights, settings or nested models."""
        model = copy.copy(self)
        for key, held in nested.items():
            setattr(model, key, held)
        model.card, model.weights = card, jax.device_put(weights)
        return model

    def with_ensemble(self, samples: int, rotations: int) -> Model:
        """The same model with another number of samples, and of rotations for each."""
        sampling = dataclasses.replace(self.card.sampling, samples=samples, turns=rotations)
        return self.replace(dataclasses.replace(self.card, sampling=sampling), self.weights)

    def nested(self) -> dict[str, Model]:
        """The models that it holds, by their folders in an export."""
        return {folder: model for key, folder in NESTED.items() if (model := getattr(self, key))}

    def arrays(self) -> Arrays:
        return named_arrays(self.weights) | named_arrays({REFERENCES: self.reference_embeddings})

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
            told[0] = self.period_model.predict_ensemble(points).period
        ensemble = self.predict_ensemble(points, told)
        chances = told if self.period_model else ensemble.period
        if period is None and chances is not None:
            period = int(np.argmax(chances)) + 1
        references = self.reference_embeddings
        ood = None if references is None else ood_score(ensemble.embedding, references)
        if not self.card.heads.labels_points:
            unlabelled = np.full(len(points), UNLABELLED, np.int32)
            return Labels(unlabelled, 0 * unlabelled, np.zeros(1), period, None, ood)

        head = self.network.organs()
        classes, instances, scores, certainty = label_downsampled(ensemble, self.card, head, method)
        rows = label_sources(ensemble)
        labels = Labels(classes[rows], instances[rows], scores, period, certainty[rows], ood)
        if self.pod_model and method == "learned":
            return redrawn_pods(
                labels, ensemble, list(self.card.class_table), self.pod_model.predict_ensemble
            )
        return labels

    def predict_ensemble(
        self, points: Float[np.ndarray, "points 3"], period: Float[np.ndarray, "1 4"] | None = None
    ) -> Ensemble:
        """What the network says of each of the scan's samples."""
        told = period_code(None) if period is None else period
        return predict_ensemble(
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
