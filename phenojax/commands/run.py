"""A run over many scans, into one results folder."""

import logging
import numbers
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from phenojax import __version__, io
from phenojax.commands.options import FrameOptions, InputPaths, texts
from phenojax.commands.workers import outcomes
from phenojax.core.errors import InputError
from phenojax.export.outputs import grouping_columns, write_outputs
from phenojax.export.tables import Results
from phenojax.pipeline.labelling import Labeller
from phenojax.pipeline.one_scan import Job
from phenojax.store import Row, Writer, known_scans, opened_store, plan, plant_rows, writing
from phenojax.structure.weights import bundled_digest
from phenojax.traits import parse_methods

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """What `analyze` and `measure` share. Making one checks every option."""

    scans: list[io.Scan]
    out: Path
    frame: FrameOptions
    methods: dict[str, str]
    group_by: list[str]
    workers: int | None
    scheduler: str | None

    @classmethod
    def of(
        cls,
        inputs: InputPaths,
        out: str | Path,
        unused: Collection[str],
        /,
        methods: str | Sequence[str] | None = None,
        group_by: str | Sequence[str] | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        **frame: Any,
    ) -> "Run":
        """`unused` are the sheet's columns that the command only passes through."""
        if workers is not None and not (isinstance(workers, numbers.Integral) and workers >= 1):
            raise InputError(f"--workers: {workers!r} must be a whole number, and at least 1")
        if not isinstance(out, str | Path):
            raise InputError(f"--out: {out!r} is not a folder's name")
        if not isinstance(scheduler, str | None):
            raise InputError(f"--scheduler: {scheduler!r} is not an address")
        options, chosen = FrameOptions.of(**frame), parse_methods(texts("--method", methods))
        columns = texts("--group-by", group_by)
        scans = options.scans(inputs, unused, is_scan=known_scans(out))
        return cls(scans, Path(out), options, chosen, columns, workers and int(workers), scheduler)

    def start(self, labeller: Labeller, classes: io.ClassTable, about: Row) -> Results:
        made_by = {"version": __version__} | about | {"methods": self.methods}
        made_by["structure"] = bundled_digest()
        with opened_store(self.out) as store:
            group_by = grouping_columns(store, self.scans, self.group_by)
            with writing(store, plan(store, self.scans, made_by, classes), group_by) as writer:
                self._work(writer, labeller)
                writer.tidy()
                rows = plant_rows(store, writer.plan, made_by)
                notices = [notice for _, notice in writer.plan.notices]
                notices += [notice for row in rows for notice in row.notices]
                for text in dict.fromkeys(notice.text for notice in notices):
                    _log.warning("%s", text)
                return write_outputs(writer, rows, made_by, asdict(self.frame))

    def _work(self, writer: Writer, labeller: Labeller) -> None:
        tasks, listed = writer.plan.tasks, writer.plan.listings
        if done := len(listed.keys() - {task.name for task in tasks}):
            _log.info("%d of %d scans are already done", done, len(listed))
        jobs = [Job(task, labeller) for task in tasks]
        with closing(outcomes(jobs, self.workers, self.scheduler)) as ending:
            bar = tqdm(ending, total=len(jobs), unit="scan", smoothing=0.05, disable=len(jobs) < 2)
            for job, outcome in bar:
                record = writer.keep(job.task, outcome)
                failures = dict.fromkeys(plant.failure for plant in record.plants if plant.failure)
                for level, messages in (
                    (logging.WARNING, outcome.warnings),
                    (logging.ERROR, failures),
                ):
                    for text in messages:
                        bar.clear()
                        _log.log(level, "%s", text)


def print_outcome(results: Results) -> int:
    """Returns the command's exit status."""
    failed = len(results.failed)
    tables, report = (results.folder / name for name in ("plants.csv", "report.html"))
    print(f"{len(results.plants) - failed} plants ok, {failed} failed. See {tables} and {report}")
    return int(bool(failed))
