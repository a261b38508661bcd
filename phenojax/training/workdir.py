"""A run's folder: what it was started with, its checkpoints, and its metrics log and curves."""

import hashlib
import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from phenojax import io
from phenojax.core.errors import InputError
from phenojax.datasets.plants import Plants
from phenojax.training.checkpoints import (
    FORMAT_VERSION,
    read_checkpoint,
    saved_checkpoints,
    write_checkpoint,
)
from phenojax.training.config import default_config, flattened
from phenojax.training.hosts import is_first_host
from phenojax.training.schedule import Progress

_log = logging.getLogger(__name__)
MAY_CHANGE = (
    "init",
    "teacher",
    "pod_model",
    "data.path",
    "data.cache",
    "train.checkpoint_seconds",
    "train.workers",
)  # on resuming
_RECORDS_DIGEST = "records.sha256"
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

        A setting that the folder does not name had its default; `defaults` has the network's.
        `same_data` is given the folder's `data_digest` if only that differs, and says whether to
        go on anyway.
        """
        self.path, self._same_data = path, same_data
        self.export = path / "export"
        self._checkpoints = path / "checkpoints"
        settings = json.loads(json.dumps(settings))
        self._architecture = {
            key.removeprefix("network."): value
            for key, value in settings.items()
            if key.startswith("network.")
        }
        if self.export.exists() or saved_checkpoints(self._checkpoints):
            self._check_unchanged(settings, flattened(default_config("")) | defaults)
        if is_first_host():
            stored = settings | {"format_version": FORMAT_VERSION}
            with io.atomic_write(path / _SETTINGS) as stream:
                stream.write(json.dumps(stored, indent=2).encode())

    def save(self, arrays: Any, progress: Progress) -> None:
        write_checkpoint(self._checkpoints, arrays, progress)

    def restore(self, arrays: Any) -> tuple[Any, Progress]:
        """The last checkpoint, or `arrays` at step 0 if there is none."""
        if not (saved := saved_checkpoints(self._checkpoints)):
            return arrays, Progress()
        return read_checkpoint(saved[-1], arrays, self._architecture)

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
            earlier = json.loads((self.path / _SETTINGS).read_bytes())
            newer = (version := earlier.pop("format_version")) > FORMAT_VERSION
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{self.path}: cannot read its {_SETTINGS}. {advice}") from error
        if newer:
            raise InputError(f"{self.path}: its format {version} needs a newer phenojax")
        unnamed = {key: value for key, value in defaults.items() if key in settings}
        earlier = json.loads(json.dumps(unnamed)) | earlier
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


def note_records(workdir: Path, dataset: Plants) -> None:
    with io.atomic_write(workdir / _RECORDS_DIGEST) as stream:
        stream.write(dataset.records_digest().encode())


def has_same_records(workdir: Path, dataset: Plants, earlier_digest: str) -> bool:
    """For a run that began under another `digest`. It builds the data set to find out.

    A data set's `digest` changes with any edit that might alter a record. Its `records_digest`
    changes only when one does, but is not known until the data set is built.
    """
    dataset.prepare()
    if (noted := workdir / _RECORDS_DIGEST).exists():
        return noted.read_bytes() == dataset.records_digest().encode()
    if same := _has_same_folders(workdir, dataset, earlier_digest):
        note_records(workdir, dataset)
    return same


def _has_same_folders(workdir: Path, dataset: Plants, earlier_digest: str) -> bool:
    """A run of version 0.1.0 noted no records, only one digest of its folders and of the
    simulator's source text. The simulator's settings are checked with all the others."""
    folders = [source for source in dataset.sources if not source.simulated]
    if len(folders) == len(dataset.sources):
        digests = "".join(folder.digest() for folder in folders)
        return earlier_digest == hashlib.sha256(digests.encode()).hexdigest()[:16]
    if folders:
        _log.warning(
            "%s was started by an older version, so a change to its scans or labels cannot be "
            "seen. If you changed any, give another --workdir",
            workdir,
        )
    return True
