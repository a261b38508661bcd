"""Fits the small network that judges candidate branches, on the trained structure network's own."""

from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Float

from phenojax.datasets.graphs import GraphedPlant
from phenojax.structure.branches import Candidate, branch_logits
from phenojax.structure.graph import Kind
from phenojax.structure.main_path import end_of
from phenojax.structure.sampling import IS_STEM, thin
from phenojax.structure.skeleton import skeleton_of
from phenojax.structure.solve import solve
from phenojax.structure.votes import cast_votes
from phenojax.structure.weights import Weights

_HIDDEN, _STEPS, _DECAY = 16, 1500, 1e-3
Case = tuple[Float[np.ndarray, "1+samples cues"], bool]  # and whether it is a new, true branch


def cases_of(plant: GraphedPlant, weights: Weights) -> list[Case]:
    """The solver runs with the truth as its judge, so each case comes after the right ones."""
    size = np.ptp(plant.points, axis=0).max()
    cloud = thin(plant.points / size, plant.roles)
    votes, spacing = cast_votes(cloud, weights)
    skeleton, cases = skeleton_of(votes), []
    true_axes = plant.point_axes[cloud.rows[votes.seed]]
    left = {n for n, axis in enumerate(plant.graph.axes) if axis.kind == Kind.BRANCH}

    def truth(candidate: Candidate) -> Float[np.ndarray, " 1+samples"]:
        own = true_axes[np.isin(skeleton.owner, candidate.path)]
        best = max(left, key=lambda axis: np.count_nonzero(own == axis), default=-2)
        is_branch = bool(np.mean(own == best) > 0.3)
        left.difference_update([best] * is_branch)
        cases.append((candidate.cues, is_branch))
        return np.full(len(candidate.cues), float(is_branch))

    solve(skeleton, votes, cloud.points[cloud.roles == IS_STEM] / spacing, truth, end_of(cloud))
    return cases


def fit_judge(cases: Iterable[Case], seed: int) -> Weights:
    cues, true = map(np.array, zip(*((cues[0], true) for cues, true in cases), strict=True))
    mean, spread = cues.mean(0), cues.std(0)
    mean[-1], spread = 0, np.where(spread > 0, spread, 1)  # the last cue is a constant
    standard, rng = jnp.asarray((cues - mean) / spread), np.random.default_rng(seed)
    weights = {
        "judge/hidden": rng.normal(0, 0.1, (len(mean), _HIDDEN)),
        "judge/bias": np.zeros(_HIDDEN),
        "judge/output": rng.normal(0, 0.1, _HIDDEN),
        "judge/direct": np.zeros(len(mean)),
    }
    optimizer = optax.adam(optax.linear_schedule(0.02, 0, _STEPS))

    def loss(weights: dict[str, jax.Array]) -> jax.Array:
        errors = optax.sigmoid_binary_cross_entropy(branch_logits(weights, standard), true)
        return errors.mean() + _DECAY * optax.tree.norm(weights, squared=True)

    def step(carried: tuple[dict, optax.OptState], _: None) -> tuple[tuple, None]:
        updates, state = optimizer.update(jax.grad(loss)(carried[0]), carried[1])
        return (optax.apply_updates(carried[0], updates), state), None

    start = jax.tree.map(jnp.float32, weights)
    fitted = jax.tree.map(
        np.array, jax.lax.scan(step, (start, optimizer.init(start)), length=_STEPS)[0][0]
    )
    for name in ("judge/hidden", "judge/direct"):  # so that they take the cues as they come
        fitted[name] = (fitted[name].T / spread).T
        fitted[name][-1] -= mean @ fitted[name]
    return fitted
