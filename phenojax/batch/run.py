"""A run over many scans, into one results folder."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from phenojax import __version__, io
from phenojax.batch.options import FrameOptions, Inputs
from phenojax.batch.pipeline import Labeller
from phenojax.batch.planning import plan
from phenojax.batch.workers import outcomes
from phenojax.errors import InputError
from phenojax.results.folder import opened_results
from phenojax.results.outputs import grouping_column, write_outputs
from phenojax.results.tables import Results, Row
from phenojax.traits import parse_methods

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """What `analyze` and `measure` share. Making one checks every option."""

    scans: list[io.Scan]
    frame: FrameOptions
    methods: dict[str, str]
    group_by: str | None
    workers: int | None
    scheduler: str | None

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        methods: Sequence[str] = (),
        group_by: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        **frame: Any,
    ) -> "Run":
        if workers is not None and workers < 1:
            raise InputError(f"--workers: {workers} is too few; the least is 1")
        options, chosen = FrameOptions(**frame), parse_methods(methods)
        return cls(options.scans(inputs), options, chosen, group_by, workers, scheduler)

    def into(self, out: str | Path, label: Labeller, table: io.ClassTable, about: Row) -> Results:
        made_by = {"version": __version__} | about | {"methods": self.methods}
        with opened_results(out, self.scans) as folder:
            group_by = grouping_column(folder, self.group_by)
            jobs = list(plan(folder, label, table, self.methods, made_by))
            if done := len(folder.scans.keys() - {job.name for job in jobs}):
                _log.info("%d of %d scans are already done", done, len(folder.scans))
            with closing(outcomes(jobs, self.workers, self.scheduler)) as ending:
                bar = tqdm(
                    ending, total=len(jobs), unit="scan", smoothing=0.05, disable=len(jobs) < 2
                )
                for job, (record, organs) in bar:
                    if record.failure:
                        bar.clear()
                        _log.error("%s", record.failure)
                    folder.keep(job.name, record, organs, None if record.failure else job.draft)
            return write_outputs(folder, made_by, asdict(self.frame), group_by)
