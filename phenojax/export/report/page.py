"""The page as one file, with its styles, scripts, data and plotly.js inside."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from phenojax.export.report.content import page_content
from phenojax.export.report.encoding import script_json
from phenojax.export.tables import Results

_STATIC = Path(__file__).with_name("static")
_SLOT = re.compile(rb"/\* insert (\S+) \*/")


def write_report(
    results: Results,
    result_ids: Sequence[str | None],
    columns: list[list[str]],
    sheet_columns: Sequence[str],
    run: dict[str, Any],
) -> bytes:
    """The bytes of `report.html`.

    `result_ids` name each plant's picture. `columns` are those of the plant, organ and series
    tables.
    """
    made = {
        "content": script_json(page_content(results, result_ids, columns, sheet_columns, run)),
        "plotly": _plotly_script().read_bytes(),
    }

    def filling(slot: re.Match[bytes]) -> bytes:
        name = slot[1].decode()
        return made.get(name) or (_STATIC / name).read_bytes()

    # One pass over the template alone, so that a user's text is never taken for a slot.
    return _SLOT.sub(filling, (_STATIC / "page.html").read_bytes())


def _plotly_script() -> Path:
    """Found without importing plotly, which is slow."""
    spec = find_spec("plotly")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("The report needs plotly: pip install plotly", name="plotly")
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"
