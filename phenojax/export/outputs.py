"""Writing the tables, the report and `run.json`, so that they always agree."""

import datetime
import json
import logging
from collections.abc import Sequence

from phenojax import io
from phenojax.core.errors import InputError
from phenojax.export import publishing
from phenojax.export.report import write_report
from phenojax.export.tables import Results, internode_table, sheet_columns, tabulate, unique
from phenojax.store import FORMAT_VERSION, PlantRow, Row, Store, Writer
from phenojax.store.class_list import class_list
from phenojax.store.cloud_sheet import cloud_sheet
from phenojax.store.paths import CLOUD_SHEET, REPORT, RUN

_log = logging.getLogger(__name__)


def grouping_columns(store: Store, scans: Sequence[io.Scan], asked: Sequence[str]) -> list[str]:
    """As the sheet spells them. An earlier run's hold, so that `groups.csv` never goes stale."""
    plants = [plant for record in store.records.values() for plant in record.plants]
    rows = [plant.cells for plant in plants] + [scan.cells for scan in scans]
    columns = {column.casefold(): column for cells in rows for column in cells}
    for column in asked:
        if column.casefold() not in columns:
            choices = ", ".join(columns.values()) or "none"
            raise InputError(
                f"--group-by: the sample sheet has no column '{column}' (it has {choices})"
            )
    return unique(columns.get(each.casefold(), each) for each in asked or store.index.group_by)


def write_outputs(writer: Writer, rows: Sequence[PlantRow], made_by: Row, settings: Row) -> Results:
    store, group_by = writer.store, writer.store.index.group_by
    results, columns = tabulate(store.path, rows)
    renamed = sheet_columns(rows)
    crop = made_by.get("model", {}).get("crop")
    shown = [row for row in rows if row.has_cloud]
    tables = {
        "plants.csv": (columns[0], results.plants),
        "organs.csv": (columns[1], results.organs),
        "series.csv": (columns[2], results.series),
        "internodes.csv": internode_table(rows),
        "miappe_variables.csv": publishing.miappe_variables(crop, made_by["methods"]),
        "brapi_observations.csv": publishing.brapi_observations(results.plants, results.series),
        CLOUD_SHEET: cloud_sheet((row.record, row.plant, row.number) for row in shown),
    }
    if group_by:
        if gone := [column for column in group_by if column not in renamed]:
            _log.warning("groups.csv: the sheet no longer has the column %s", ", ".join(gone))
        keys = [renamed.get(column, column) for column in group_by]
        tables["groups.csv"] = publishing.group_summary(results.plants, keys)
        if count := sum(row["verdict"] == "check" for row in results.plants):
            _log.warning(
                "groups.csv leaves out %d of %d rows, whose verdict is check", count, len(rows)
            )
    drafts = store.paths.drafts / "outputs"
    for name, (table_columns, table_rows) in tables.items():
        io.write_table(drafts / name, table_columns, table_rows)
    if classes := class_list((row.plant for row in rows), store.listed_classes()):
        io.write_class_table(drafts / "clouds", classes)

    made = (row.plant.result.made_by for row in rows if row.plant.result)
    others = {json.dumps(each) for each in made if each != made_by}
    run = {"format_version": FORMAT_VERSION} | made_by | settings | {"group_by": group_by}
    run["finished"] = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    run["earlier_settings"] = [json.loads(each) for each in sorted(others)]
    (drafts / RUN).write_text(json.dumps(run, indent=2) + "\n", encoding="utf-8")
    pictures = [row.plant.result.id if row.plant.result else None for row in rows]
    (drafts / REPORT).write_bytes(
        write_report(results, pictures, columns, [*renamed.values()], run)
    )
    writer.replace_outputs(drafts)
    return results
