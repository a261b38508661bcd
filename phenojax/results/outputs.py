"""Writing the tables, the report and `run.json`, so that they always agree."""

import datetime
import json

from phenojax import io
from phenojax.errors import InputError
from phenojax.io.classes import CLASS_NAMES
from phenojax.results import publishing
from phenojax.results.clouds import cloud_sheets, listed_classes, merged_classes
from phenojax.results.folder import RUN, ResultsFolder
from phenojax.results.records import FORMAT_VERSION
from phenojax.results.report import write_report
from phenojax.results.tables import Results, Row, internode_table, sheet_columns, tabulate


def grouping_column(folder: ResultsFolder, asked: str | None) -> str | None:
    """As the sheet spells it. An earlier run's holds, so that `groups.csv` never goes stale."""
    scans = [*folder.scans.values(), *(each.scan for each in folder.records.values() if each)]
    columns = {column.casefold(): column for scan in scans for column in scan.cells}
    if asked is None and (folder.path / RUN).exists():
        return json.loads((folder.path / RUN).read_bytes()).get("group_by")
    if asked is not None and asked.casefold() not in columns:
        choices = ", ".join(columns.values()) or "none"
        raise InputError(f"--group-by: the sample sheet has no column '{asked}' (it has {choices})")
    return asked and columns[asked.casefold()]


def write_outputs(
    folder: ResultsFolder, made_by: Row, settings: Row, group_by: str | None
) -> Results:
    results, columns = tabulate(folder, made_by)
    records = [record for record in folder.records.values() if record]
    renamed = sheet_columns(records)
    crop = made_by.get("model", {}).get("crop")
    tables = {
        "plants.csv": (columns[0], results.plants),
        "organs.csv": (columns[1], results.organs),
        "series.csv": (columns[2], results.series),
        "internodes.csv": internode_table(folder),
        "miappe_variables.csv": publishing.miappe_variables(crop, made_by["methods"]),
        "brapi_observations.csv": publishing.brapi_observations(results.plants, results.series),
        **cloud_sheets(folder),
    }
    if group_by:
        tables["groups.csv"] = publishing.group_summary(
            results.plants, renamed.get(group_by, group_by)
        )
    drafts = folder.drafts / "outputs"
    for name, (table_columns, rows) in tables.items():
        io.write_table(drafts / name, table_columns, rows)
    added = {id_: names for record in records for id_, names in record.added_classes.items()}
    added |= {id_: n for id_, n in listed_classes(folder).items() if id_ >= len(CLASS_NAMES)}
    given = merged_classes(record.class_table for record in records if record.written)
    if added or given:
        io.write_class_table(drafts / "clouds", added | given)

    others = {json.dumps(record.made_by) for record in records if record.made_by != made_by}
    run = {"format_version": FORMAT_VERSION} | made_by | settings | {"group_by": group_by}
    run["finished"] = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    run["earlier_settings"] = [json.loads(each) for each in sorted(others)]
    (drafts / RUN).write_text(json.dumps(run, indent=2) + "\n", encoding="utf-8")
    (drafts / "report.html").write_bytes(write_report(results, columns, [*renamed.values()], run))
    folder.replace_outputs(drafts)
    return results
