"""Tables for a paper or a database: group means, MIAPPE variables and BrAPI observations."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import fmean, stdev

import numpy as np

from phenojax import __version__
from phenojax.core.crops import ontology_ids
from phenojax.export.tables import unique
from phenojax.export.verdicts import verdict
from phenojax.store import Row
from phenojax.traits.methods import with_defaults
from phenojax.traits.table import ORGAN_TRAITS, PLANT_TRAITS, SERIES_TRAITS, Trait

ColumnsAndRows = tuple[list[str], list[Row]]  # as `io.write_table` takes them

# `confidence` describes the model, not the plant.
_PLANT = tuple(trait for trait in PLANT_TRAITS if trait.name != "confidence")
_ORGAN = tuple(trait for trait in ORGAN_TRAITS if trait.name != "confidence")
_UNIT_IN_NAME = re.compile(r"_(mm[23]?|deg|percent|days)(_per_day)?$")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_GERMPLASM_COLUMNS = (
    "germplasmname",
    "germplasm",
    "genotype",
    "line",
    "accession",
    "cultivar",
    "variety",
)
# The variables that each choice of `--method` changes.
_METHOD_VARIABLES = {
    "plant_height": ("plant_height_mm",),
    "stem_diameter": ("stem_diameter_mm",),
    "pod_length": ("mean_pod_length_mm", "organ_length_mm"),
    "pod_width": ("mean_pod_width_mm", "organ_width_mm"),
}


def group_summary(plants: Sequence[Row], columns: Sequence[str]) -> ColumnsAndRows:
    """n, mean and sample SD of each trait, for each set of values of `columns` and each date.

    The replicate is the plant: several scans of it on one date are averaged first. Rows whose
    verdict is `check` are only counted.
    """
    keys = unique([*columns, *(["date"] if any(map(_date, plants)) else [])])
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in plants:
        groups[tuple(str(row.get(key, "")) for key in keys)].append(row)
    traits = [t for t in _PLANT if any(_value(row, t) is not None for row in plants)]
    rows = [
        dict(zip(keys, key, strict=True)) | _summary(groups[key], traits)
        for key in sorted(groups, key=lambda key: [_natural(cell) for cell in key])
    ]
    statistics = [f"{t.name}_{statistic}" for t in traits for statistic in ("n", "mean", "sd")]
    return [*keys, "n_scans", "n_failed", "n_check", *statistics], rows


def miappe_variables(crop: str | None = None, methods: Mapping[str, str] = {}) -> ColumnsAndRows:
    """MIAPPE's observed variables: one for each trait column of the three tables.

    `crop` picks the ontology, and `methods` are the run's choices. A Crop Ontology variable fixes
    its method too, so only the trait's accession number is given.
    """
    defaults = with_defaults({})
    chosen = {
        variable: f"{trait}:{name}"
        for trait, name in with_defaults(methods).items()
        for variable in _METHOD_VARIABLES.get(trait, ())
        if name != defaults[trait]
    }
    rows = []
    for prefix, traits in (("", _PLANT), ("", SERIES_TRAITS), ("organ_", _ORGAN)):
        for trait in traits:
            variable, label = prefix + trait.name, prefix.replace("_", " ") + trait_label(trait)
            method = f"3D scan, phenojax {__version__}"
            description = trait.method.replace("`", "")
            if variable in chosen:
                method += f", --method={chosen[variable]}"
                description = f"Measured by {chosen[variable]}, not by the default: {description}"
            has_unit = trait.unit not in ("", "count")
            rows.append(
                {
                    "variableId": variable,
                    "variableName": f"{label} ({trait.unit})" if has_unit else label,
                    "traitName": label,
                    "traitAccNumber": ";".join(ontology_ids(variable, crop)),
                    "methodName": method,
                    "methodDesc": description,
                    "scaleName": trait.unit or _unitless_scale(trait),
                }
            )
    return list(rows[0]), rows


def brapi_observations(plants: Sequence[Row], series: Iterable[Row] = ()) -> ColumnsAndRows:
    """One row for each measured value. A season's traits take the date of its last usable scan."""
    germplasm = _germplasm_column(plants)
    usable = [row for row in plants if row["status"] == "ok"]
    last_scans = {row.get("plant"): row for row in sorted(usable, key=_date)}
    sources = [(row, row, _PLANT) for row in usable]
    sources += [
        (row, last_scans[row["plant"]], SERIES_TRAITS)
        for row in series
        if row["plant"] in last_scans
    ]
    crowded = {row["file"] for row in plants if row.get("plant_in_scan", 1) > 1}
    rows = []
    for row, scan, traits in sources:
        about = {
            "observationUnitName": scan.get("plant") or _unnamed(scan, crowded),
            "germplasmName": scan.get(germplasm, ""),
            # BrAPI wants a time. Noon UTC is the same day in nearly every time zone.
            "observationTimeStamp": _date(scan) and f"{_date(scan)}T12:00:00Z",
            "file": row.get("file", ""),
            "flags": row.get("flags", ""),
        }
        rows += [
            about | {"observationVariableName": trait.name, "value": row[trait.name]}
            for trait in traits
            if _value(row, trait) is not None
        ]
    columns = ["observationUnitName", "germplasmName", "observationVariableName"]
    return [*columns, "observationTimeStamp", "value", "file", "flags"], rows


def trait_label(trait: Trait) -> str:
    """The trait's name in words, without its unit."""
    return _UNIT_IN_NAME.sub("", trait.name).replace("_", " ")


def _summary(scans: Sequence[Row], traits: Sequence[Trait]) -> Row:
    by_plant: dict[object, list[Row]] = defaultdict(list)
    verdicts = [verdict(scan) for scan in scans]
    for number, scan in enumerate(scans):
        if verdicts[number] != "check":
            by_plant[scan.get("plant") or number].append(scan)
    row: Row = {"n_scans": len(scans)} | {f"n_{v}": verdicts.count(v) for v in ("failed", "check")}
    for trait in traits:
        repeats = (
            [value for scan in own if (value := _value(scan, trait)) is not None]
            for own in by_plant.values()
        )
        values = [fmean(each) for each in repeats if each]
        row[f"{trait.name}_n"] = len(values)
        if values:
            row[f"{trait.name}_mean"] = fmean(values)
        if len(values) > 1:
            row[f"{trait.name}_sd"] = stdev(values)
    return row


def _unnamed(row: Row, crowded: Collection[str]) -> str:
    """A name for a plant that has none. `crowded` are the files of several plants."""
    return f"{row['file']} ({row['plant_in_scan']})" if row["file"] in crowded else row["file"]


def _value(row: Row, trait: Trait) -> float | None:
    cell = row.get(trait.name)
    if row.get("status", "ok") != "ok" or not isinstance(cell, int | float | np.number):
        return None
    return float(cell) if math.isfinite(cell) else None


def _date(row: Row) -> str:
    text = str(row.get("date", ""))
    return text if _ISO_DATE.fullmatch(text) else ""


def _natural(text: str) -> list[str | int]:
    """Sorts L2 before L10."""
    parts = re.split(r"(\d{1,18})", text.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def _unitless_scale(trait: Trait) -> str:
    known = {"growth_period": "ordinal, 1 to 4", "seeds_per_pod": "count"}
    return known.get(trait.name, "dimensionless")


def _germplasm_column(plants: Sequence[Row]) -> str:
    given = {name.casefold(): name for row in plants for name in row}
    return next((given[name] for name in _GERMPLASM_COLUMNS if name in given), "germplasmName")
