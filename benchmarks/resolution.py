"""Whether a cell of `plants.csv` is right when no flag puts it in doubt, in sparse and dense scans.

    python benchmarks/resolution.py [--count=N] [--points=N,N] [--model=cotton=DIR] [--save]
    python benchmarks/resolution.py --fit

It runs `analyze` on `--count` simulated plants of each crop and stage at each size, with the
default scanners. A cell is right within 5%, or within one if it is a count. `--fit` takes other
plants, and writes the limits beyond which a trait is flagged. Run it after a model changes.
"""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from saved import Row, new_parser, publish

import phenojax
from phenojax import io
from phenojax.allocator import keep_freed_memory
from phenojax.core.crops import CROPS
from phenojax.core.flags import in_doubt
from phenojax.export.verdicts import flags_of
from phenojax.simulation import STAGES, simulate_plant
from phenojax.traits import PLANT_COLUMNS, measure_plant
from phenojax.traits.doubts import LIMITS_FILE, ORGAN_OF, STEM_CUES, cues_for, is_beyond

POINTS = (4096, 20_000, 100_000, 600_000)
COUNT, SEED = 4, 78
FIT_COUNT, FIT_SEED = 8, 77
TOLERANCE = 0.05
DENSE = 100_000
# What flagging a right cell costs, where flagging a wrong one gains 1. A dense scan's user can do
# little about a flag.
SPARSE_COST, DENSE_COST = 0.12, 0.3
LEAST_GAIN = 2.0  # of a limit
MOST_LIMITS = 2  # for a column


@dataclass(frozen=True)
class Case:
    crop: str
    points: int
    truth: Row
    row: Row
    flags: Sequence[str]
    cues: Mapping[str, float] = field(default_factory=dict)

    def columns(self) -> list[str]:
        """Those that apply to this plant, and whose truth is known."""
        others = {name for crop in CROPS if crop != self.crop for name in CROPS[crop].counts}
        others |= {"flower_count"} if self.crop == "soybean" else set()  # it is grown without them
        return [c for c in PLANT_COLUMNS if self.truth.get(c) is not None and c not in others]

    def is_right(self, column: str) -> bool:
        true = self.truth[column]
        return abs(self.row[column] - true) <= max(TOLERANCE * true, column.endswith("_count"))

    def is_unflagged(self, column: str) -> bool:
        return column in self.row and not in_doubt(column, self.flags)


def cases(
    seed: int, count: int, sizes: Sequence[int], models: Mapping[str, str], with_cues: bool
) -> Iterator[Case]:
    for crop in CROPS:
        stages = STAGES[crop]
        model = phenojax.load_model(models.get(crop, crop))
        for points in sizes:
            with tempfile.TemporaryDirectory() as work:
                scans, out, truths = Path(work, "scans"), Path(work, "out"), {}
                for number, (at, stage) in (
                    (n, s) for n in range(count) for s in enumerate(stages)
                ):
                    scan = simulate_plant(
                        crop, [seed, number, at, points], stage=stage, points=points
                    )
                    io.write_ply(scans / f"{stage}_{number}.ply", io.Cloud(scan.cloud.points))
                    truths[f"{stage}_{number}.ply"] = scan.plant_truth
                for row in phenojax.analyze(scans, model, out, unit="mm", up="z", workers=1).plants:
                    cues = cues_of(out / row["cloud"]) if with_cues and row["cloud"] else {}
                    yield Case(
                        crop, points, truths[Path(row["file"]).name], row, flags_of(row), cues
                    )


def cues_of(path: Path) -> dict[str, float]:
    cloud, table = io.read(path), io.read_class_table(path.with_name("classes.csv"))
    return measure_plant(cloud.points, cloud.classes, cloud.instances, table, scaled=True).cues


def scores(scans: Sequence[Case], columns: Sequence[str]) -> tuple[int, float | None, float | None]:
    """The cells, the percentage written without a flag, and the percentage of those right."""
    cells = [(case, column) for case in scans for column in case.columns() if column in columns]
    right = [case.is_right(column) for case, column in cells if case.is_unflagged(column)]
    return (
        len(cells),
        100 * len(right) / len(cells) if cells else None,
        100 * float(np.mean(right)) if right else None,
    )


def by_size(scans: Sequence[Case]) -> list[Row]:
    rows, headings = [], ("Cells", "Written without a flag, %", "Of those, right, %")
    for points in sorted({case.points for case in scans}):
        values = scores([case for case in scans if case.points == points], PLANT_COLUMNS)
        rows.append({"Points": points} | dict(zip(headings, values, strict=True)))
    return rows


def by_column(scans: Sequence[Case]) -> list[Row]:
    parts = {
        "Sparse": [case for case in scans if case.points < DENSE],
        "Dense": [case for case in scans if case.points >= DENSE],
    }
    rows = []
    for column in (c for c in PLANT_COLUMNS if scores(scans, [c])[0]):
        row = {"Column": f"`{column}`"}
        for label, part in parts.items():
            _, unflagged, right = scores(part, [column])
            row |= {f"{label}: no flag, %": unflagged, f"{label}: right, %": right}
        rows.append(row)
    return rows


def fitted_limits(scans: Sequence[Case]) -> dict[str, dict[str, float]]:
    """For each column, the limits that gain most, chosen one after the other."""
    fitted: dict[str, dict[str, float]] = {}
    for column in (*STEM_CUES, *ORGAN_OF):
        left = [case for case in scans if column in case.columns() and column in case.row]
        for _ in range(MOST_LIMITS):
            choices = [
                (sum(_gain(case, column) for case in left if _beyond(case, cue, limit)), cue, limit)
                for cue in cues_for(column)
                for limit in {float(f"{c.cues[cue]:.2g}") for c in left if cue in c.cues}
            ]
            gain, cue, limit = max(choices, default=(0, "", 0))
            if gain < LEAST_GAIN:
                break
            fitted.setdefault(column, {})[cue] = limit
            left = [case for case in left if not _beyond(case, cue, limit)]
    return fitted


def _beyond(case: Case, cue: str, limit: float) -> bool:
    return cue in case.cues and is_beyond(cue, case.cues[cue], limit)


def _gain(case: Case, column: str) -> float:
    if not case.is_right(column):
        return 1.0
    return -DENSE_COST if case.points >= DENSE else -SPARSE_COST


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--count", type=int)
    parser.add_argument("--points", default=",".join(map(str, POINTS)))
    parser.add_argument("--model", action="append", default=[])
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    keep_freed_memory()
    seed, count = (FIT_SEED, FIT_COUNT) if arguments.fit else (SEED, COUNT)
    sizes = [int(size) for size in arguments.points.split(",")]
    models = dict(each.split("=") for each in arguments.model)
    scans = list(cases(seed, arguments.count or count, sizes, models, arguments.fit))
    if arguments.fit:
        LIMITS_FILE.write_text(json.dumps(fitted_limits(scans), indent=1) + "\n", "utf-8")
        return
    publish("resolution", by_size(scans), arguments.save)
    publish("resolution_columns", by_column(scans), arguments.save)


if __name__ == "__main__":
    main()
