"""A run's folder: what it was started with, its checkpoints, and its metrics log and curves."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orbax.checkpoint as ocp
from matplotlib.figure import Figure

from phenojax import io
from phenojax.errors import InputError
from phenojax.model.export import this_host_alone
from phenojax.training.hosts import is_first_host
from phenojax.training.schedule import Progress

FORMAT_VERSION = 1
_SETTINGS = "settings.json"
_DIGESTS = {
    "data_digest": "the data (scans, labels or sheet)",
    "init_digest": "the model that it starts from",
    "teacher_digest": "the teacher",
}


class Workdir:
    def __init__(
        self,
        path: Path,
        settings: dict[str, Any],
        defaults: dict[str, Any],
        same_data: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """Refuses a folder whose checkpoints came from other settings or data.

        A setting that the folder does not name had its value in `defaults`. `same_data` is
        given the folder's `data_digest` if only that differs, and says whether to go on anyway.
        """
        self.path, self._same_data = path, same_data
        self.export = path / "export"
        settings = json.loads(json.dumps(settings | {"format_version": FORMAT_VERSION}))
        # Orbax marks a checkpoint that is still being written by a suffix to its step number.
        started = self.export.exists() or any(p.name.isdigit() for p in path.glob("checkpoints/*"))
        if started:
            self._check_unchanged(settings, defaults)
        if is_first_host():
            with io.atomic_write(path / _SETTINGS) as stream:
                stream.write(json.dumps(settings, indent=2).encode())
        (path / "checkpoints").mkdir(parents=True, exist_ok=True)
        options = ocp.CheckpointManagerOptions(
            max_to_keep=2,
            create=False,
            enable_async_checkpointing=False,
            cleanup_tmp_directories=is_first_host(),
            multiprocessing_options=this_host_alone(),
        )
        self._checkpoints = ocp.CheckpointManager((path / "checkpoints").resolve(), options=options)

    def save(self, arrays: Any, progress: Progress) -> None:
        items = ocp.args.Composite(
            arrays=ocp.args.StandardSave(arrays), progress=ocp.args.JsonSave(asdict(progress))
        )
        self._checkpoints.save(progress.step, args=items)

    def restore(self, arrays: Any) -> tuple[Any, Progress]:
        """The last checkpoint, or `arrays` at step 0 if there is none."""
        if (step := self._checkpoints.latest_step()) is None:
            return arrays, Progress()
        items = ocp.args.Composite(
            arrays=ocp.args.StandardRestore(arrays), progress=ocp.args.JsonRestore()
        )
        try:
            restored = self._checkpoints.restore(step, args=items)
        except Exception as error:  # Orbax and TensorStore raise many kinds
            folder = self.path / "checkpoints" / str(step)
            raise InputError(
                f"{folder}: damaged; delete it to go on from the one before"
            ) from error
        return restored["arrays"], Progress(**restored["progress"])

    def write_log(self, log: list[dict[str, float]]) -> None:
        columns = list(dict.fromkeys(name for row in log for name in row))
        io.write_table(self.path / "metrics.csv", columns, log)

    def plot_log(self, log: list[dict[str, float]]) -> None:
        figure = Figure((10, 4), layout="constrained")
        losses, scores = figure.subplots(1, 2)
        losses.set(xlabel="step", ylabel="training loss", yscale="log")
        scores.set(xlabel="step", ylabel="score on val (%)")
        for name in dict.fromkeys(name for row in log for name in row):
            if name.startswith(("train_", "val_")):
                axes = losses if name.startswith("train_") else scores
                curve = [(row["step"], row[name]) for row in log if name in row]
                axes.plot(
                    *zip(*curve, strict=True), ".-", markersize=3, label=name.split("_", 1)[1]
                )
                axes.legend()
        with io.atomic_write(self.path / "curves.png") as stream:
            figure.savefig(stream, format="png", dpi=100)

    def _check_unchanged(self, settings: dict[str, Any], defaults: dict[str, Any]) -> None:
        advice = "Give another --workdir, or delete this one to start again"
        try:
            earlier = json.loads((self.path / _SETTINGS).read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path}: cannot read its {_SETTINGS}. {advice}") from error
        earlier = json.loads(json.dumps(defaults)) | earlier
        changes = [
            _DIGESTS.get(key) or f"{key} (was {earlier.get(key)}, now {settings.get(key)})"
            for key in settings | earlier
            if earlier.get(key) != settings.get(key)
        ]
        if changes == [_DIGESTS["data_digest"]] and self._same_data(earlier["data_digest"]):
            return
        if changes:
            changed = "; ".join(changes)
            raise InputError(f"{self.path}: cannot resume, since this changed: {changed}. {advice}")
