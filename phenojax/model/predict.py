"""Labelling every point of a scan: sample, vote, carry the labels over, group organs."""

from __future__ import annotations

import copy
import hashlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from phenojax import ops
from phenojax.errors import InputError
from phenojax.geometry.neighbours import nearest
from phenojax.geometry.sampling import MIN_POINTS, even_sample, support_points
from phenojax.grouping.edges import OrganCues, group_by_edges
from phenojax.grouping.geometric import group_organs
from phenojax.io import UNLABELLED
from phenojax.model.card import Card
from phenojax.model.inputs import Inputs, network_inputs
from phenojax.nn import build_segmenter
from phenojax.nn.organ_head import OrganOutputs

_CARRIED_FROM = 3  # sample points that lend their probabilities to a point between them
_START_STRIDE = 7919


class Labels(NamedTuple):
    classes: Int[np.ndarray, " points"]
    instances: Int[np.ndarray, " points"]


class _Vote(NamedTuple):
    probabilities: Float[np.ndarray, "support classes"]
    seeds: Int[np.ndarray, " sample"]
    cues: OrganCues | None


class Model:
    """A network with its weights and settings. It compiles once, whatever the scans' sizes."""

    def __init__(self, card: Card, params: Any) -> None:
        self.card = card
        self.params = jax.device_put(params)
        separates_organs = any(output.has_instances for output in card.classes)
        self.network = network = build_segmenter(
            card.architecture, len(card.classes), separates_organs
        )

        def forward(params: Any, inputs: Inputs) -> tuple[Array, OrganOutputs | None]:
            outputs = network.apply({"params": params}, *inputs)
            return jax.nn.softmax(outputs.class_logits), outputs.organs

        self._forward = ops.tuned_jit(forward)

    def replace(self, card: Card, params: Any) -> Model:
        """The same compiled network with other weights, or other voting and grouping settings."""
        model = copy.copy(self)
        model.card, model.params = card, jax.device_put(params)
        return model

    def digest(self) -> str:
        """Identifies the weights and the card."""
        digest = hashlib.sha256(self.card.to_json().encode())
        for weights in jax.tree.leaves(self.params):
            digest.update(np.asarray(weights).tobytes())
        return digest.hexdigest()

    def predict(self, points: Float[np.ndarray, "points 3"], group: bool = True) -> Labels:
        """Labels for finite points with z up, in any unit, place, order and density.

        Classes whose organs training never showed are grouped from their geometry.
        """
        sampling = self.card.sampling
        support, voxel = support_points(points, sampling.points) if len(points) else (points, [])
        if len(support) < MIN_POINTS:
            raise InputError(
                f"too few points: {len(support)} distinct, and a plant needs at least {MIN_POINTS}"
            )
        # A scan within the budget has only one sample, so that one takes all the turns.
        samples = sampling.samples if len(support) > sampling.points else 1
        poses = np.array_split(_poses(sampling.samples * sampling.turns), samples)
        with ThreadPoolExecutor(2) as pool:  # one thread searches while the other computes
            votes = list(pool.map(lambda i: self._vote(support, i, poses[i]), range(samples)))
        probabilities = np.mean([vote.probabilities for vote in votes], axis=0)
        ids = np.array([output.id for output in self.card.classes], np.int32)
        classes, instances = ids[probabilities.argmax(1)], np.zeros(len(support), np.int32)
        if group:
            learned = self._group(support, probabilities, votes[0])
            unseen = [output.id for output in self.card.classes if not output.has_instances]
            rest = np.where(np.isin(classes, unseen), classes, UNLABELLED)
            found = group_organs(support, rest, None, self.card.class_table)
            instances[:] = np.where(found > 0, found + learned.max(), learned)
        return Labels(classes[voxel], instances[voxel])

    def _vote(
        self,
        support: Float[np.ndarray, "support 3"],
        number: int,
        poses: Float[np.ndarray, "turns 3 3"],
    ) -> _Vote:
        budget = self.card.sampling.points
        sample, seeds = even_sample(support, budget, number * _START_STRIDE)
        inputs = network_inputs(sample, budget, self.network)
        turns = [
            self._forward(self.params, inputs._replace(points=inputs.points @ pose))
            for pose in poses
        ]
        distance, index = nearest(sample, support, _CARRIED_FROM)
        weights = 1 / (distance**2 + 1e-12)
        weights /= weights.sum(1, keepdims=True)
        probabilities = np.mean([np.asarray(turn[0])[0] for turn in turns], axis=0)
        carried = np.einsum("pk,pkc->pc", weights, probabilities[index])
        if turns[0][1] is None:
            return _Vote(carried, seeds, None)
        return _Vote(carried, seeds, _mean_cues(sample, [turn[1] for turn in turns], poses))

    def _group(
        self,
        support: Float[np.ndarray, "support 3"],
        probabilities: Float[np.ndarray, "support classes"],
        vote: _Vote,
    ) -> Int[np.ndarray, " support"]:
        instances = np.zeros(len(support), np.int32)
        if vote.cues is None:
            return instances
        output = probabilities.argmax(1)
        separated = np.array([each.has_instances for each in self.card.classes])
        classes = np.where(separated[output], output, -1)
        sampled = classes[vote.seeds]
        certainty = probabilities.max(1)[vote.seeds]
        organ = group_by_edges(vote.cues, sampled, certainty, self.card.grouping)
        reach = 4 * np.median(nearest(support[vote.seeds], support[vote.seeds[::8]], 2)[0][:, 1])
        for class_id in np.unique(sampled[sampled >= 0]):
            members, hosts = np.flatnonzero(classes == class_id), sampled == class_id
            gap, host = nearest(support[vote.seeds[hosts]], support[members], 1)
            instances[members] = np.where(gap[:, 0] < reach, organ[hosts][host[:, 0]], 0)
        return instances


def _poses(count: int) -> Float[np.ndarray, "count 3 3"]:
    """Even turns about z; every other one is mirrored."""
    angle = 2 * np.pi * np.arange(count) / count
    poses = np.tile(np.eye(3, dtype=np.float32), (count, 1, 1))
    poses[:, 0, 0] = poses[:, 1, 1] = np.cos(angle)
    poses[:, 0, 1], poses[:, 1, 0] = np.sin(angle), -np.sin(angle)
    poses[1::2, 0] *= -1
    return poses


def _mean_cues(
    sample: Float[np.ndarray, "sample 3"],
    turns: list[OrganOutputs],
    poses: Float[np.ndarray, "turns 3 3"],
) -> OrganCues:
    count = len(sample)
    stacked: OrganOutputs = jax.tree.map(lambda *parts: np.concatenate(parts), *turns)
    spacing = stacked.spacing[0]
    edges = np.asarray(stacked.edges)[:, :count]
    # A device that searches each turn anew may order ties differently; sorting lines them up.
    order = np.argsort(edges, axis=-1)
    logits = np.take_along_axis(np.asarray(stacked.same_organ_logits)[:, :count], order, -1)
    return OrganCues(
        points=sample / spacing,
        centre=np.mean(stacked.centre[:, :count] @ poses.swapaxes(1, 2), axis=0) / spacing,
        radius=np.exp(np.mean(stacked.log_radius[:, :count], axis=0)) / spacing,
        edges=np.sort(edges[0], axis=-1),
        same_organ=np.mean(0.5 + 0.5 * np.tanh(logits / 2), axis=0),
    )
