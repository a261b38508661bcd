"""Points as rows of text: XYZ, TXT, CSV, ASC and PTS."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from jaxtyping import Float

from phenojax.core.cloud import Cloud
from phenojax.core.errors import InputError
from phenojax.io.files import atomic_write, explained
from phenojax.io.formats.fields import AXES, COLOURS, NORMALS, standard_name, to_columns
from phenojax.io.formats.number_rows import (
    MISSING_VALUES,
    RowFormat,
    is_comment,
    is_count,
    parse_float,
    read_rows,
    split_row,
    with_plain_nans,
)
from phenojax.io.formats.records import Records, check_count, check_promise, named_columns

_log = logging.getLogger(__name__)
_DELIMITERS = (";", "|", ",", "\t", None)
_HEAD_LINES = 200
_WRITE_CHUNK = 100_000
_SAMPLE_ROWS = 200
_PTS_COLOURS_START = 4  # after x, y, z and the intensity
_ALIKE = 0.5  # a correlation that chance does not give


@dataclass(frozen=True)
class _Head:
    """What the first lines say about the rest."""

    lines_before_points: int
    row_format: RowFormat
    names: list[str] | None
    count: int | None


def read_text(path: Path, columns: Sequence[str] | None = None) -> Records:
    """`columns` names the file's columns in order, in place of any header."""
    with path.open(encoding="utf-8-sig") as lines:
        first_lines = list(islice(lines, _HEAD_LINES))
        head = _read_head(first_lines)
        start, width = head.lines_before_points, head.row_format.width
        if columns and len(columns) != width:
            raise InputError(f"it has {width} columns, but {len(columns)} are named")
        body, names = chain(first_lines[start:], lines), columns or head.names
        rows, counted = read_rows(body, head.row_format, names or AXES, start + 1)
    if head.count is not None:
        check_promise(head.count + counted, len(rows))
    names = names or _guess_names(rows, path.suffix.lower() == ".pts")
    kept = [index for index in range(width) if index not in head.row_format.text_columns]
    for index in sorted(head.row_format.text_columns):
        if standard_name(names[index]) in AXES:
            raise InputError(f"column {index + 1} holds text, not coordinates. Name the columns")
        _log.warning("%s: column %r holds no numbers and is left out", path, names[index])
    return Records(named_columns([names[i] for i in kept], (rows[:, i] for i in kept)))


def holds_points(path: Path) -> bool:
    """Whether a text file starts like a cloud, rather than like notes or a table about scans."""
    try:
        with explained(path), path.open(encoding="utf-8-sig") as lines:
            head = _read_head(list(islice(lines, _HEAD_LINES)))
    except InputError:
        return False
    names = {standard_name(name).lower() for name in head.names or AXES}
    return set(AXES) <= names and "file" not in names


def write_text(path: str | Path, cloud: Cloud) -> None:
    """Writes a header and a row per point, without loss: by commas in a `.csv`, else by spaces."""
    delimiter = "," if Path(path).suffix.lower() == ".csv" else " "
    columns = to_columns(cloud)
    with atomic_write(path) as stream:
        stream.write(f"{delimiter.join(columns)}\n".encode())
        for start in range(0, len(cloud), _WRITE_CHUNK):
            # Adding zero turns booleans into numbers.
            chunk = [(v[start : start + _WRITE_CHUNK] + 0).tolist() for v in columns.values()]
            rows = (delimiter.join(map(repr, row)) + "\n" for row in zip(*chunk, strict=True))
            stream.write("".join(rows).encode())


def _read_head(lines: list[str]) -> _Head:
    start, delimiter = _find_first_point(lines)
    sample = [split_row(line, delimiter) for line in lines[start:]]
    sample = [row for row in sample if any(row) and not is_comment(row[0])]
    width = max(
        index + 1 for row in sample for index, cell in enumerate(row[: len(sample[0])]) if cell
    )
    filled = [
        [row[index] for row in sample if row[index:] and row[index].lower() not in MISSING_VALUES]
        or ["nan" if any(row[index:] and row[index] for row in sample) else ""]
        for index in range(width)
    ]
    if width < len(AXES):
        raise InputError(f"line {start + 1} is not a point: {lines[start].strip()[:60]!r}")
    text_columns = frozenset(
        index for index, cells in enumerate(filled) if all(parse_float(c) is None for c in cells)
    )
    numbers = [
        cell for index in range(width) if index not in text_columns for cell in filled[index]
    ]
    commas = sum(("," in cell) - ("." in cell) for cell in map(with_plain_nans, numbers))
    may_come_later = not (commas or text_columns or delimiter == ",")
    mark = None if may_come_later else "," if commas > 0 else "."

    names, count = None, None
    for line in lines[:start]:
        cells = split_row(line.lstrip("#/ "), delimiter)
        while cells and not cells[-1]:
            cells.pop()
        has_axes = set(AXES) <= {standard_name(cell) for cell in cells}
        if len(cells) == 1 and is_count(cells[0]) and not is_comment(line):
            count = int(cells[0])
            check_count(count)
        elif has_axes:
            if len(cells) == width - 1 and filled[0][0] == "1":  # R leaves row names unnamed
                cells.insert(0, "")
            if len(cells) < width:
                raise InputError(
                    f"its header names {len(cells)} columns, but line {start + 1} has {width}. "
                    "Decimal commas need another separator, such as a semicolon"
                )
            names = [cell or f"column_{index}" for index, cell in enumerate(cells[:width], 1)]
        elif (
            len(cells) in (width, len(sample[0]))
            and delimiter
            and not is_comment(line)
            and names is None
        ):
            numbered = cells == [str(index) for index in range(len(cells))]
            names = None if numbered else cells[:width]
    row_format = RowFormat(width, delimiter, mark, text_columns, count is not None)
    return _Head(start, row_format, names, count)


def _find_first_point(lines: list[str]) -> tuple[int, str | None]:
    """The index of the first row of numbers, and its delimiter."""
    for index, line in enumerate(lines):
        if is_comment(line):
            continue
        # pandas heads unnamed columns with 0,1,2; whole coordinates have no decimal point below.
        if index == 0 and line.startswith("0,1,2") and "." not in line and "." in "".join(lines):
            continue
        damaged = False
        for delimiter in _DELIMITERS:
            row = split_row(line, delimiter)
            if row and is_comment(row[0]):  # a spreadsheet puts quotes around a comment
                break
            cells = [cell for cell in row if cell.lower() not in MISSING_VALUES - {"nan"}]
            numbers = sum(parse_float(cell) is not None for cell in cells)
            lacks_one = numbers == len(cells) == 2 and len(row) == 3
            if lacks_one or (numbers >= 3 and 2 * numbers > len(cells)):
                return index, delimiter
            damaged |= numbers >= 2 and 2 * numbers > len(cells)
        if damaged:
            raise InputError(f"line {index + 1} is not a point: {line.strip()[:60]!r}")
    raise InputError("it holds no points: no row near its start has three plain numbers")


def _guess_names(rows: Float[np.ndarray, "rows columns"], is_pts: bool) -> list[str]:
    """Coordinates come first. Colours and normals show themselves; labels are never guessed."""
    width = rows.shape[1]
    numbered = rows[0, 0] in (0, 1) and len(rows) > 3 and (np.diff(rows[:, 0]) == 1).all()
    if width > 3 and numbered:
        raise InputError("its first column looks like row numbers. Name the columns")
    names = [*AXES, *(f"column_{index + 1}" for index in range(3, width))]
    sample = rows[:: max(1, len(rows) // _SAMPLE_ROWS)]
    triples = {start: sample[:, start : start + 3] for start in range(3, width - 2)}
    triples = {start: triple[np.isfinite(triple).all(axis=1)] for start, triple in triples.items()}
    triples = {start: triple for start, triple in triples.items() if len(triple)}
    for start, triple in triples.items():
        if np.allclose(np.linalg.norm(triple, axis=1), 1, atol=0.02):
            names[start : start + 3] = NORMALS
            break
    candidates = {
        start: triple
        for start, triple in triples.items()
        if _may_be_colours(triple) and not set(names[start : start + 3]) & set(NORMALS)
    }
    if candidates:
        start = max(candidates, key=lambda start: _likeness_to_colours(candidates[start]))
        if is_pts and _PTS_COLOURS_START in candidates:
            start = _PTS_COLOURS_START
        names[start : start + 3] = COLOURS
    return names


def _may_be_colours(triple: Float[np.ndarray, "rows 3"]) -> bool:
    """Fractions, or whole numbers of which every column needs more than a byte or none does."""
    highest = triple.max(axis=0)
    if triple.min() < 0 or highest.max() >= 2**16:
        return False
    one_depth = highest.max() < 2**8 or highest.min() >= 2**8
    return bool(highest.max() <= 1 or (one_depth and (triple == triple // 1).all()))


def _likeness_to_colours(triple: Float[np.ndarray, "rows 3"]) -> tuple[float, int]:
    """Red, green and blue rise and fall together. An alpha or a label has few values."""
    variety = min(len(np.unique(column)) for column in triple.T)
    correlation = float(np.corrcoef(triple.T).min()) if variety > 2 else 0.0
    return correlation if correlation > _ALIKE else 0.0, variety
