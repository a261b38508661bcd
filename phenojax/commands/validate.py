"""Agreement between a results folder and ruler values."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phenojax.core.errors import InputError
from phenojax.io import Table, read_table
from phenojax.io.files import atomic_write, explained
from phenojax.io.sheets.cells import names_nothing, split_name
from phenojax.io.sheets.tables import FILE_COLUMNS, with_file_column
from phenojax.metrics.agreement import Agreement, agreement
from phenojax.metrics.matching import Matcher, Unmatched
from phenojax.metrics.numbering import OrganValue, fit_like_chance, look_counted
from phenojax.traits.table import ORGAN_COLUMNS, PLANT_COLUMNS

PLOT_NAME = "validation.png"
_KEYS = ("file", "plant", "plant_in_scan", "date", "instance", "organ")
_TRAITS = tuple(dict.fromkeys((*PLANT_COLUMNS, *ORGAN_COLUMNS)))
_HEADINGS = ("trait", "n", "bias", "RMSE", "MAPE %", "R2 (1:1)", "rank r")  # ASCII, for any console
_PLOT_COLUMNS = 3

_NUMBERED_BY_ANALYZE = (
    "`analyze` numbered the organs itself. The organs' scores are right only if each `instance` "
    "was read from organs.csv or the report. Your own leaf or pod numbers are unrelated to those."
)
_LIKE_CHANCE = (
    "The organs' values fit no better than if the organs were paired at random. Check that each "
    "`instance` is the organ's number in organs.csv."
)
_OWN_NUMBERS = (
    "The organs are not scored, because `instance` seems to hold your own numbers: they count up "
    "from 1, and the values fit no better than if the organs were paired at random. `analyze` "
    "numbered the organs itself, so its numbers are unrelated to yours. Find each organ in the "
    "report, and give its `instance` from there. If you did so, also copy the column `cloud` from "
    "organs.csv, and the organs are scored."
)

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
    notes: list[str] = field(default_factory=list)  # what to know before trusting the scores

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
        for note in self.notes:
            lines += ["", note]
        if self.unmatched:
            lines += ["", f"Not compared ({len(self.unmatched)}):"]
            lines += [f"  line {miss.line}: {miss.reason}" for miss in self.unmatched]
        if self.ignored_columns:
            lines += ["", f"Columns that name no trait: {', '.join(self.ignored_columns)}"]
        if self.plot:
            lines += ["", f"Scatter plots: {self.plot}"]
        return "\n".join(lines)


class _Match(NamedTuple):
    """One ruler value, and the result that it is compared with."""

    column: str
    measured: float
    ruler: float
    plant: int  # its row in plants.csv
    organ: int | None  # its row in organs.csv
    kind: str  # of organ


def validate(results: str | Path, manual: str | Path, *, plot: bool = True) -> Validation:
    """Compares the results with a table of ruler values, given under the results' column names.

    Its rows name a plant by `file` or `plant` (and `date` or `plant_in_scan`, where several fit),
    and an organ by its `instance` in `organs.csv`. The scatter plots go into the results folder.
    """
    folder, manual = Path(results), Path(manual)
    if not (folder / "plants.csv").is_file():
        raise InputError(f"{folder} is not a results folder: it has no plants.csv")
    ruler = _read_ruler_values(manual)
    plants = read_table(folder / "plants.csv", ["file"], ["plant", "date", *PLANT_COLUMNS])
    organs = None
    if "instance" in ruler.columns:
        organs = read_table(folder / "organs.csv", ["file", "instance"], ORGAN_COLUMNS)
    matcher = Matcher(ruler, plants, organs)
    matches, unmatched = _match_values(ruler, plants, organs, matcher)
    notes = []
    if organs:
        values = _organ_values(matches, organs, matcher)
        notes = _numbering_notes(values, _command(folder), copied="cloud" in ruler.columns)
    if _OWN_NUMBERS in notes:
        matches = [match for match in matches if match.organ is None]
    pairs = _pairs(matches)
    traits = {name: agreement(*np.transpose(values)) for name, values in pairs.items()}
    ignored = [name for name in ruler.columns if name not in (*_KEYS, *_TRAITS, "cloud")]
    notes += _unit_notes(ignored, ruler)
    plot = plot and bool(pairs)
    if plot:
        _draw(folder / PLOT_NAME, pairs, traits)
    return Validation(traits, unmatched, ignored, folder / PLOT_NAME if plot else None, notes)


def main(as_json: bool = False, **arguments: Any) -> int:
    report = validate(**arguments)
    print(json.dumps(report.to_dict(), indent=2) if as_json else report)
    return 0


def _read_ruler_values(path: Path) -> Table:
    """With the results' names and units."""
    known = [*_KEYS, *_TRAITS, "cloud"]
    table = with_file_column(read_table(path, known=known, one_of=(*FILE_COLUMNS, "plant")))
    traits = _TRAITS if "instance" in table.columns else PLANT_COLUMNS
    table = table.renamed(table.in_other_units(traits))
    if not set(table.columns) & set(_TRAITS):
        advice = _unit_notes(table.columns, table) or [
            "Use the results' names, such as plant_height_mm, or length_mm with a column named "
            "instance. The unit may differ, as in plant_height_cm"
        ]
        raise InputError(f"{path}: none of its columns names a trait. {' '.join(advice)}")
    if not table.rows:
        raise InputError(f"{path}: it has no rows below its header")
    return table


def _unit_notes(columns: list[str], ruler: Table) -> list[str]:
    """For columns that name a trait but for its unit, which is never guessed."""
    traits = {split_name(name)[0]: name for name in _TRAITS if name not in ruler.columns}
    return [
        f"The column {column} states no unit, so it is not compared. "
        f"End its name with the unit, as in {traits[stem]}."
        for column in columns
        if (stem := split_name(column)[0]) in traits
        and column not in ruler.units
        and ruler.filled_cells(column)
    ]


def _command(folder: Path) -> object:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads((folder / "run.json").read_bytes())["command"]
    return None


def _match_values(
    ruler: Table, plants: Table, organs: Table | None, matcher: Matcher
) -> tuple[list[_Match], list[Miss]]:
    first_lines: dict[tuple[int, int | None, str], tuple[int, float]] = {}
    matches: list[_Match] = []
    unmatched: list[Miss] = []
    for row, (line, cells) in enumerate(zip(ruler.lines, ruler.rows, strict=True)):
        reasons = []
        for column in ruler.columns:
            if column not in _TRAITS or (value := ruler.number(row, column)) is None:
                continue
            of_organ = column in ORGAN_COLUMNS and (
                column not in PLANT_COLUMNS or ruler.number(row, "instance") is not None
            )
            try:
                plant = matcher.plant(row)
                organ = matcher.organ(row, plant) if of_organ else None
                table, found = (organs, organ) if organs and organ is not None else (plants, plant)
                measured, kind = _result(table, found, column, cells.get("organ", ""))
            except Unmatched as reason:
                reasons.append(str(reason))
                continue
            # A plant's value may be repeated beside each of its organs; it counts once.
            earlier, same = first_lines.setdefault((plant, organ, column), (line, value))
            if earlier == line:
                matches.append(_Match(column, measured, value, plant, organ, kind))
            elif same != value:
                reasons.append(f"line {earlier} already gives another {column}")
        keys = {name: cells[name] for name in _KEYS if cells.get(name)}
        unmatched += [Miss(line, keys, reason) for reason in dict.fromkeys(reasons)]
    return matches, unmatched


def _organ_values(matches: list[_Match], organs: Table, matcher: Matcher) -> list[OrganValue]:
    @cache
    def choices(plant: int, kind: str, column: str) -> list[float]:
        alike = (at for at in matcher.organs_of(plant) if organs.rows[at].get("organ", "") == kind)
        return [value for at in alike if (value := organs.number(at, column)) is not None]

    return [
        OrganValue(
            plant,
            organs.number(organ, "instance") or 0,
            column,
            ruler,
            measured,
            choices(plant, kind, column),
        )
        for column, measured, ruler, plant, organ, kind in matches
        if organ is not None
    ]


def _numbering_notes(values: list[OrganValue], command: object, copied: bool) -> list[str]:
    """After `measure`, the numbers are the file's own, unless it had no instance labels."""
    like_chance = [_LIKE_CHANCE] if fit_like_chance(values) else []
    if command != "analyze" or copied or not values:
        return like_chance
    if like_chance and look_counted(values):
        return [_OWN_NUMBERS]
    return [_NUMBERED_BY_ANALYZE, *like_chance]


def _pairs(matches: list[_Match]) -> _Pairs:
    by_column: dict[str, _Pairs] = defaultdict(lambda: defaultdict(list))
    for match in matches:
        by_column[match.column][match.kind].append((match.measured, match.ruler))
    pairs: _Pairs = {}
    for column, by_organ in by_column.items():
        # A plant's own value is never pooled with its organs'.
        pairs[column] = by_organ.get("") or [pair for each in by_organ.values() for pair in each]
        if len(by_organ) > 1:
            pairs |= {f"{organ} {column}": each for organ, each in by_organ.items() if organ}
    return pairs


def _result(table: Table, row: int, column: str, expected_organ: str) -> tuple[float, str]:
    """The measured value, and the kind of organ if it is an organ's."""
    cells = table.rows[row]
    organ = cells.get("organ", "") if "instance" in cells else ""
    named = organ and not names_nothing(expected_organ)
    if named and expected_organ.casefold() not in organ.split("|"):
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
