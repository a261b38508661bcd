"""The data that the page's scripts show."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from phenojax.core.flags import ORGAN_FLAGS, SERIES_FLAGS, plant_flag
from phenojax.export.publishing import trait_label
from phenojax.export.report.encoding import plain
from phenojax.export.tables import Results
from phenojax.export.verdicts import flags_of, verdict, worst_first
from phenojax.store import Row
from phenojax.store.paths import preview_key
from phenojax.traits.table import ORGAN_TRAITS, PLANT_TRAITS, SERIES_TRAITS, Trait


def page_content(
    results: Results,
    result_ids: Sequence[str | None],
    columns: list[list[str]],
    sheet_columns: Sequence[str],
    run: dict[str, Any],
) -> dict[str, Any]:
    """Rows are lists, which are shorter than objects and take any column name."""
    plant_columns, _, series_columns = columns
    plants = worst_first(results.plants)
    pictured = zip(results.plants, result_ids, strict=True)
    previews = {id(row): result_id and preview_key(result_id) for row, result_id in pictured}
    raised = dict.fromkeys(flag for row in plants for flag in flags_of(row))
    return {
        "run": plain(run),
        "sheetColumns": list(sheet_columns),
        "plants": _table(plant_columns, plants),
        "verdicts": [verdict(row) for row in plants],
        "previews": [previews[id(row)] for row in plants],
        "series": _table(series_columns, results.series),
        "traits": {
            "plant": _described(PLANT_TRAITS),
            "organ": _described(ORGAN_TRAITS),
            "series": _described(SERIES_TRAITS),
        },
        "flags": {
            "plant": [asdict(plant_flag(flag)) for flag in raised],
            "organ": [asdict(flag) for flag in ORGAN_FLAGS.values()],
            "series": [asdict(flag) for flag in SERIES_FLAGS.values()],
        },
    }


def _table(columns: Sequence[str], rows: Iterable[Row]) -> dict[str, Any]:
    return {"columns": columns, "rows": [[plain(row.get(c)) for c in columns] for row in rows]}


def _described(traits: Sequence[Trait]) -> list[dict[str, str]]:
    return [
        {
            "name": trait.name,
            "label": trait_label(trait),
            "unit": trait.unit,
            "method": trait.method,
            "checkedOn": trait.checked_on,
        }
        for trait in traits
    ]
