"""The training loop. It knows nothing of the network, the data or the score."""

import logging
import time
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from ml_collections import ConfigDict
from tqdm import tqdm

from phenojax.core.errors import InputError
from phenojax.training.devices import prefetched, replicated
from phenojax.training.hosts import all_hosts_finish, is_first_host
from phenojax.training.schedule import Progress, learning_rate
from phenojax.training.step import Step, TrainState
from phenojax.training.workdir import Workdir

_log = logging.getLogger(__name__)
_LOG_EVERY = 50


def fit(
    state: TrainState,
    step: Step,
    batches_from: Callable[[int], Iterable[Any]],
    validate: Callable[[Any], dict[str, float]],
    settings: ConfigDict,
    workdir: Workdir,
    began: float,
    mesh: Mesh,
) -> tuple[Any, Progress]:
    """Trains from the last checkpoint on. Returns the weights with the best `score` on `val`."""
    with all_hosts_finish("reading the checkpoint"):
        arrays, progress = workdir.restore(_on_host({"state": state, "best": state.weights}))
    state, best = replicated(arrays["state"], mesh), arrays["best"]
    leading, alone = is_first_host(), jax.process_count() == 1
    # Hosts must agree on every step's learning rate, and their clocks do not.
    minutes = settings.minutes if alone else 0
    if progress.step:
        _log.info("Resuming from step %d", progress.step)
    if progress.share >= 1:
        return best, progress

    began -= progress.seconds
    first_step_ended = saved_at = None
    losses: list[dict[str, Any]] = []
    bar = tqdm(
        None, "Training", settings.steps, initial=progress.step, unit="step", disable=not leading
    )

    def log_progress(validating: bool) -> None:
        nonlocal best
        row = _log_row(progress, losses)
        if validating:
            scores = validate(_on_host(state.average))
            row |= {f"val_{name}": value for name, value in scores.items()}
            if scores.get("score", np.inf) >= progress.best_score:
                best, progress.best_step = _on_host(state.average), progress.step
                progress.best_score = scores.get("score", -1.0)
        progress.log.append(row)
        workdir.write_log(progress.log)
        bar.set_postfix(loss=row["train_loss"], best_val=max(progress.best_score, 0))

    with bar:
        for batch in prefetched(batches_from(progress.step), mesh):
            rate = learning_rate(settings.learning_rate, progress.share, settings.decay)
            state, terms = step(state, batch, rate, progress.share)
            losses.append(terms)
            jax.block_until_ready(losses[-2:-1])  # one step ahead, so the device never waits

            now = time.monotonic()
            if first_step_ended is None or saved_at is None:
                first_step_ended, saved_at = now - progress.stepping_seconds, now
            period = int(progress.share * settings.validations)
            steps_left = progress.steps_left(settings.steps, minutes)
            progress.advance(steps_left)
            progress.seconds, progress.stepping_seconds = now - began, now - first_step_ended
            bar.total = progress.step + steps_left - 1
            bar.update()

            validating = int(progress.share * settings.validations) > period
            logging_row = validating or progress.step % _LOG_EVERY == 0
            saving = validating or now - saved_at > settings.checkpoint_seconds
            # Hosts stop only at steps that they all know of, whatever their clocks say.
            if logging_row or (saving and alone):
                jax.block_until_ready(state)
                with all_hosts_finish("scoring and saving a checkpoint"):
                    if leading and logging_row:
                        log_progress(validating)
                    if leading and saving:
                        workdir.save({"state": _on_host(state), "best": best}, progress)
                        saved_at = time.monotonic()
                    if leading and validating:
                        workdir.plot_log(progress.log)
                if logging_row:
                    losses.clear()
            if progress.share >= 1:
                break
    if progress.step < settings.steps:
        _log.warning(
            "Took %d of %d steps, to end within train.minutes=%g. Set that to 0 for all of them",
            *(progress.step, settings.steps, settings.minutes),
        )
    return best, progress


def _log_row(progress: Progress, losses: list[dict[str, Any]]) -> dict[str, float]:
    fetched = jax.device_get(losses)
    means = {f"train_{name}": float(np.mean([row[name] for row in fetched])) for name in fetched[0]}
    if not np.isfinite(means["train_loss"]):
        raise InputError(f"the loss diverged by step {progress.step}; lower train.learning_rate")
    return {"step": progress.step, "seconds": round(progress.seconds, 1)} | means


def _on_host(weights: Any) -> Any:
    """A copy, since the step reuses the device's buffers."""
    return jax.tree.map(np.array, weights)
