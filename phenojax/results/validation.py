"""Agreement between a results folder and ruler values."""

from collections import defaultdict
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from phenojax.errors import InputError
from phenojax.io import Table, read_table
from phenojax.io.atomic import atomic_write
from phenojax.io.failures import explained
from phenojax.io.tables import has_column
from phenojax.metrics.agreement import Agreement, agreement
from phenojax.results.matching import Matcher, Unmatched
from phenojax.traits.table import ORGAN_COLUMNS, PLANT_COLUMNS

PLOT_NAME = "validation.png"
_KEYS = ("file", "plant", "date", "instance", "organ")
_HEADINGS = ("trait", "n", "bias", "RMSE", "MAPE %", "R² (1:1)", "rank r")
_PLOT_COLUMNS = 3

_Pairs = dict[str, list[tuple[float, float]]]  # measured and ruler values, by trait


@dataclass(frozen=True)
class Miss:
    """A row of ruler values, or one of its cells, that was not compared."""

    line: int
    row: dict[str, str]  # the cells that identify it
    reason: str


@dataclass(frozen=True)
class Validation:
    """`traits` has each column's scores. One that mixes organs is also scored as `ORGAN COLUMN`."""

    traits: dict[str, Agreement]
    unmatched: list[Miss]
    ignored_columns: list[str]
    plot: Path | None

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        return asdict(self) | {"plot": self.plot and str(self.plot)}

    def __str__(self) -> str:
        grid = [_HEADINGS] + [
            (name, *map(_shown, astuple(scores))) for name, scores in self.traits.items()
        ]
        first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, row, widths)]) for name, *row in grid
        ]
        if not self.traits:
            lines = ["No value could be compared."]
        if self.unmatched:
            lines += ["", f"Not compared ({len(self.unmatched)}):"]
            lines += [f"  line {miss.line}: {miss.reason}" for miss in self.unmatched]
        if self.ignored_columns:
            lines += ["", f"Columns that name no trait: {', '.join(self.ignored_columns)}"]
        if self.plot:
            lines += ["", f"Scatter plots: {self.plot}"]
        return "\n".join(lines)


def validate(results: str | Path, manual: str | Path, *, plot: bool = True) -> Validation:
    """Compares the results with a table of ruler values, given under the results' column names.

    Its rows name a scan by `file`, or by `plant` (and `date`, if the plant was scanned more than
    once), and an organ by `instance` as well. The scatter plots go into the results folder.
    """
    folder, manual = Path(results), Path(manual)
    if not (folder / "plants.csv").is_file():
        raise InputError(f"{folder} is not a results folder: it has no plants.csv")
    ruler = _read_ruler_values(manual)
    plants = read_table(folder / "plants.csv", ["file"], ["plant", "date"])
    organs = None
    if "instance" in ruler.columns:
        organs = read_table(folder / "organs.csv", ["file", "instance"])
    pairs, unmatched = _pair_values(ruler, plants, organs)
    traits = {name: agreement(*np.transpose(values)) for name, values in pairs.items()}
    ignored = [
        name for name in ruler.columns if name not in (*_KEYS, *PLANT_COLUMNS, *ORGAN_COLUMNS)
    ]
    plot = plot and bool(pairs)
    if plot:
        _draw(folder / PLOT_NAME, pairs, traits)
    return Validation(traits, unmatched, ignored, folder / PLOT_NAME if plot else None)


def _read_ruler_values(path: Path) -> Table:
    key = next((name for name in ("file", "plant") if has_column(path, name)), None)
    table = read_table(path, [key] if key else [], [*_KEYS, *PLANT_COLUMNS, *ORGAN_COLUMNS])
    if key is None:
        raise InputError(f"{path}: it needs a column named file or plant")
    if not set(table.columns) & {*PLANT_COLUMNS, *ORGAN_COLUMNS}:
        raise InputError(
            f"{path}: none of its columns names a trait. Use the results' names and units, such "
            "as plant_height_mm, or length_mm with a column named instance"
        )
    return table


def _pair_values(ruler: Table, plants: Table, organs: Table | None) -> tuple[_Pairs, list[Miss]]:
    matcher = Matcher(ruler, plants, organs)
    by_column: dict[str, _Pairs] = defaultdict(lambda: defaultdict(list))
    first_lines: dict[tuple[bool, int, str], tuple[int, float]] = {}
    unmatched = []
    for row, (line, cells) in enumerate(zip(ruler.lines, ruler.rows, strict=True)):
        reasons = []
        for column in ruler.columns:
            if column not in (*PLANT_COLUMNS, *ORGAN_COLUMNS):
                continue
            if (value := ruler.number(row, column)) is None:
                continue
            of_organ = column in ORGAN_COLUMNS and (
                column not in PLANT_COLUMNS or bool(cells.get("instance"))
            )
            try:
                table, found = plants, matcher.scan(row)
                if of_organ:
                    found = matcher.organ(row, found)
                    table = organs or plants
                measured, organ = _result(table, found, column, cells.get("organ", ""))
            except Unmatched as reason:
                reasons.append(str(reason))
                continue
            # A plant's value may be repeated beside each of its organs; it counts once.
            earlier, same = first_lines.setdefault((of_organ, found, column), (line, value))
            if earlier == line:
                by_column[column][organ].append((measured, value))
            elif same != value:
                reasons.append(f"line {earlier} already gives another {column}")
        keys = {name: cells[name] for name in _KEYS if cells.get(name)}
        unmatched += [Miss(line, keys, reason) for reason in dict.fromkeys(reasons)]

    pairs: _Pairs = {}
    for column, by_organ in by_column.items():
        # A plant's own value is never pooled with its organs'.
        pairs[column] = by_organ.get("") or [pair for each in by_organ.values() for pair in each]
        if len(by_organ) > 1:
            pairs |= {f"{organ} {column}": each for organ, each in by_organ.items() if organ}
    return pairs, unmatched


def _result(table: Table, row: int, column: str, expected_organ: str) -> tuple[float, str]:
    """The measured value, and the kind of organ if it is an organ's."""
    cells = table.rows[row]
    organ = cells.get("organ", "") if "instance" in cells else ""
    if organ and expected_organ and expected_organ.casefold() not in organ.split("|"):
        raise Unmatched(f"instance {cells['instance']} is a {organ}, not a {expected_organ}")
    if (measured := table.number(row, column)) is None:
        flags = f" ({cells['flags']})" if cells.get("flags") else ""
        raise Unmatched(f"{column} was not measured{flags}")
    return measured, organ


def _shown(score: float | None) -> str:
    if score is None:
        return "-"
    return f"{score:.0f}" if isinstance(score, int) or abs(score) >= 1000 else f"{score:.3f}"


def _draw(path: Path, pairs: _Pairs, traits: dict[str, Agreement]) -> None:
    from matplotlib.figure import Figure  # slow to import, and only needed here

    columns = min(len(pairs), _PLOT_COLUMNS)
    rows = -(-len(pairs) // columns)
    figure = Figure(figsize=(3.8 * columns, 3.9 * rows), layout="constrained")
    for place, (name, values) in enumerate(pairs.items(), start=1):
        measured, reference = np.transpose(values)
        low, high, scores = np.min(values), np.max(values), traits[name]
        margin = 0.05 * (high - low) or 1.0
        limits = (low - margin, high + margin)
        axes = figure.add_subplot(rows, columns, place, xlim=limits, ylim=limits, aspect="equal")
        axes.plot(limits, limits, color="0.6", linewidth=1)
        axes.scatter(reference, measured, s=14, alpha=0.7)
        axes.set(xlabel="ruler", ylabel="phenojax")
        summary = f"n {scores.n}, RMSE {_shown(scores.rmse)}, R² {_shown(scores.r2)}"
        axes.set_title(f"{name}\n{summary}", fontsize=10)
    with explained(path), atomic_write(path) as stream:
        figure.savefig(stream, format="png", dpi=120)
