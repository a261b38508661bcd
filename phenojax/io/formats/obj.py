"""Wavefront OBJ: vertices, their colours, and faces. Textures are not read."""

import re
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from phenojax.core.errors import InputError
from phenojax.io.formats.fields import AXES, COLOURS
from phenojax.io.formats.number_rows import NumberParser
from phenojax.io.formats.records import Records, check_count, triangles

_COMMENT = re.compile(r"(?<!1[.,])#.*")  # but not the # of Microsoft's NaN, -1.#IND
_NO_COLOUR = [np.nan] * 3


def read_obj(path: Path) -> Records:
    """Some objects of a file may have vertex colours while others have none."""
    values, corners, sizes = array("d"), array("q"), array("q")
    parser, count, width = NumberParser(), 0, 0
    # Only names of materials and groups can hold anything but ASCII.
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for line_number, (keyword, *words), ends_line in _statements(lines):
            try:
                if len(words) < 3:
                    raise ValueError
                if keyword == "v":
                    if len(words) < width and not ends_line:
                        raise ValueError
                    numbers, width = parser.numbers(words), len(words)
                    values.extend(numbers[:6] if width >= 6 else numbers[:3] + _NO_COLOUR)
                    check_count(count := count + 1)
                else:
                    indices = (int(word.partition("/")[0]) for word in words)
                    corners.extend(i + count if i < 0 else i - 1 for i in indices)
                    sizes.append(len(words))
            except InputError as error:
                raise InputError(f"line {line_number}: {error}") from None
            except (ValueError, OverflowError):
                raise _damaged(line_number, [keyword, *words]) from None
    if not count:
        raise InputError("it holds no points")
    rows = np.frombuffer(values).reshape(count, 6)
    names = AXES if np.isnan(rows[:, 3:]).all() else (*AXES, *COLOURS)
    columns = dict(zip(names, rows.T, strict=False))
    return Records(columns, triangles(np.array(corners), np.array(sizes), count))


def _statements(lines: Iterator[str]) -> Iterator[tuple[int, list[str], bool]]:
    """Each vertex and face: its line number, its words, and whether a line break ends it."""
    words: list[str] = []
    line_number = 0
    for line_number, line in enumerate(lines, 1):
        text = (_COMMENT.sub("", line) if "#" in line else line).rstrip()
        words += text.removesuffix("\\").split()
        if not words or words[0] not in ("v", "f"):
            words = []
        elif not text.endswith("\\"):  # a backslash continues the statement on the next line
            yield line_number, words, line.endswith("\n")
            words = []
    if words:
        raise _damaged(line_number, words)


def _damaged(line_number: int, words: list[str]) -> InputError:
    return InputError(
        f"the file is truncated or damaged at line {line_number}: {' '.join(words)[:60]!r}"
    )
