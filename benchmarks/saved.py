"""Benchmark output as tables, saved with what made them. `pages.py` turns them into the manual."""

import argparse
import json
import os
import platform
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

Row = Mapping[str, Any]  # a column's heading, and a number, a text or None

RESULTS = Path(__file__).parent / "results"
_PACKAGES = ("jax", "flax", "numpy", "scipy")
_TIME_HEADING = re.compile(r"^Seconds|, m?s$")
_FOLDER_OPTION = re.compile(r"^(--(?:data|out|real|work|workdir))=.*")


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--save", action="store_true", help="write to benchmarks/results/")
    return parser


def publish(name: str, rows: Sequence[Row], save: bool, peers: Sequence[str] = ()) -> None:
    """Prints a table, and saves it if asked. `peers` are the packages that it compares with."""
    print(f"{name}\n{markdown(rows)}\n", flush=True)
    if not save:
        return
    import jax

    import phenojax

    installed = {each.name.lower(): each.version for each in distributions()}
    record = {
        "command": _command(),
        "hardware": f"{_processor()}, {os.cpu_count()} cores, {platform.system()}",
        "device": jax.default_backend(),
        "versions": {"phenojax": phenojax.__version__, "Python": platform.python_version()}
        | {package: installed[package] for package in (*_PACKAGES, *peers)},
        "rows": [{heading: _plain(cell) for heading, cell in row.items()} for row in rows],
    }
    RESULTS.mkdir(exist_ok=True)
    text = json.dumps(record, indent=1, ensure_ascii=False, allow_nan=False)
    (RESULTS / f"{name}.json").write_text(text + "\n", "utf-8")


def markdown(rows: Sequence[Row]) -> str:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, ["---"] * len(headings)]
    lines += [[_cell(heading, row.get(heading)) for heading in headings] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(heading: str, value: Any) -> str:
    text = shown(value)
    return "<0.001" if text == "0" and _TIME_HEADING.search(heading) else text


def shown(cell: Any) -> str:
    """About three digits, and never 100.0 for what is less."""
    cell = _plain(cell)
    if cell is None or isinstance(cell, str):
        return (cell or "").replace("|", " or ")
    if abs(cell) < 5e-4:
        return "0"
    if isinstance(cell, int) or abs(cell) >= 1000:
        return f"{cell:,.0f}"
    if 99.9 < cell < 100:
        return f"{min(cell, 99.99):.2f}"
    return f"{cell:.{1 if abs(cell) >= 10 else 2 if abs(cell) >= 0.1 else 3}f}"


def _plain(cell: Any) -> Any:
    cell = cell.item() if hasattr(cell, "item") else cell
    if isinstance(cell, float):
        return None if cell != cell else float(f"{cell:.6g}")
    return cell


def _command() -> str:
    """The call, without this computer's folders."""
    words = [_FOLDER_OPTION.sub(r"\1=DIR", word) for word in sys.argv[1:]]
    words = ["DIR" if len(Path(word).parts) > 1 and word[0] != "-" else word for word in words]
    return shlex.join(["python", f"benchmarks/{Path(sys.argv[0]).name}", *words])


def _processor() -> str:
    facts = Path("/proc/cpuinfo")
    name = facts.exists() and re.search(r"model name\s*: (.*)", facts.read_text())
    return name[1] if name else platform.processor() or platform.machine()
