from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from phenojax.datasets.records import LabelledPlant
from phenojax.nn.heads.base import Targets
from phenojax.nn.heads.classes import class_losses
from phenojax.nn.heads.edges import EdgeHead, EdgeOutputs
from phenojax.nn.heads.pointgroup import PointGroupHead, Proposals
from phenojax.training.schedule import Progress
from phenojax.training.transfer import split_by_teacher
from toy_plants import toy_plant


def organ_losses(head, outputs, points, organ, progress=1.0):
    return head((True,)).losses(outputs, Targets(points, None, organ, None, None, progress))


def test_a_merged_label_sums_probabilities_and_a_missing_one_teaches_nothing():
    logits = jnp.log(jnp.array([[[0.2, 0.3, 0.5], [0.1, 0.1, 0.8]]]))
    allowed = jnp.array([[[False, True, True], [False, False, False]]])
    losses = jax.jit(class_losses)
    assert losses(logits, allowed)["class"] == pytest.approx(-np.log(0.8), abs=1e-6)
    gradient = np.array(jax.grad(lambda x: sum(losses(x, allowed).values()))(logits))[0]
    assert not gradient[1].any()
    assert gradient[0, 0] > 0 > gradient[0, 1:].max()


def test_right_organ_outputs_cost_nothing_and_wrong_ones_do():
    points = jnp.array([[[0.0, 0, 0], [4, 0, 0], [10, 0, 0], [16, 0, 0], [99, 9, 9]]])
    organ = jnp.array([[1, 1, 2, 2, 0]])
    right = EdgeOutputs(
        centre=jnp.array([[2.0, 2, 13, 13, 0]])[..., None] * jnp.array([1, 0, 0]),
        log_radius=jnp.log(jnp.array([[2.0, 2, 3, 3, 1]])),
        embedding=jnp.array([[0.0, 0, 5, 5, 1]])[..., None],
        edges=jnp.array([[[1, 2], [0, 2], [3, 1], [2, 4], [3, 2]]]),
        same_organ_logits=jnp.tile(jnp.array([20.0, -20]), (1, 5, 1)),
        spacing=jnp.ones(1),
    )
    losses = jax.jit(partial(organ_losses, EdgeHead))
    assert max(losses(right, points, organ).values()) < 0.002
    wrong = right._replace(centre=points, embedding=0 * right.embedding)
    assert losses(wrong, points, organ)["offset"] == pytest.approx(1, abs=1e-3)
    assert losses(wrong, points, organ)["embedding"] > 1
    assert max(losses(wrong, points, 0 * organ).values()) == 0


def test_a_proposals_score_is_taught_its_best_overlap():
    points = np.arange(12, dtype=np.float32).reshape(1, 4, 3)
    organ = np.array([[1, 1, 2, 2]])
    centre = np.repeat(points.reshape(1, 2, 2, 3).mean(2), 2, axis=1)
    members = np.array([[[1, 1, 1, 1], [1, 1, 2, 2]]])  # IoU 0.5 for the first, 1 for the others

    def losses(logits, progress=1.0):
        outputs = Proposals(centre, np.ones(1), members, logits)
        return organ_losses(PointGroupHead, outputs, points, organ, progress)

    best = jnp.array([[[9.0, 0, 9], [9, 20, 20]]])  # slot 0 and empty slots are not rated
    assert max(jax.jit(losses)(best)[name] for name in ("shift", "direction")) < 1e-4
    gradient = jax.jit(jax.grad(lambda logits: losses(logits)["score"]))
    np.testing.assert_allclose(gradient(best), 0, atol=1e-6)
    assert gradient(best - 25)[0, 1, 1] < 0
    assert jax.jit(losses)(best - 25, 0.1)["score"] == 0  # early proposals teach nothing


@pytest.mark.parametrize(("step_seconds", "steps"), [(0.01, 1000), (0.2, 300)])
def test_a_slow_machine_ends_the_whole_schedule_on_time(step_seconds, steps):
    progress = Progress()
    while progress.share < 1:
        progress.advance(progress.steps_left(1000, minutes=1))
        progress.seconds = progress.stepping_seconds = progress.step * step_seconds
    assert abs(progress.step - steps) <= 1


def test_a_teacher_splits_merged_labels_and_never_contradicts_them(toy_model):
    plant = toy_plant(12)
    table = {0: ("leaf",), 1: ("stem", "main_stem", "boll")}
    merged = np.minimum(plant.classes, 1)
    merged[plant.instances == 1] = 1  # a leaf that was labelled as stem
    record = LabelledPlant(plant.points, merged, plant.instances)
    (taught,), names = split_by_teacher(toy_model, [record], table)
    named = np.array([names[id_][0] for id_ in taught.classes])
    assert (named[plant.classes == 4] == "boll").mean() > 0.95
    np.testing.assert_array_equal(named == "leaf", merged == 0)
