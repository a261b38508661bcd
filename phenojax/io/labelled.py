"""Scans that must bring labels."""

from collections.abc import Sequence

import numpy as np

from phenojax.core.classes import STANDARD_CLASSES, ClassTable, class_label
from phenojax.core.cloud import Cloud
from phenojax.core.errors import InputError
from phenojax.io.scans import read_scan
from phenojax.io.sheets.sample_sheet import Scan


def read_labelled(scan: Scan) -> Cloud:
    """The finite points of a scan, at least one of them labelled and every class id named."""
    cloud = read_scan(scan).finite()
    if cloud.classes is None or not (cloud.classes >= 0).any():
        raise InputError(f"{scan.path}: it has no labels (no `scalar_class` value of 0 or more)")
    if _is_blank(scan, cloud):
        raise InputError(
            f"{scan.path}: it has no organ labels: its class field is 0 at every point, as some "
            "programs fill it. Use `phenojax analyze` to label it. If it really is all leaf, "
            "write 0=leaf in the sample sheet's `class_names`"
        )
    unnamed = (cloud.classes >= 0) & ~np.isin(cloud.classes, list(scan.classes or STANDARD_CLASSES))
    if unnamed.any():
        ids = ", ".join(map(str, np.unique(cloud.classes[unnamed])[:10]))
        raise InputError(f"{scan.path}: class id {ids} has no name. List it in classes.csv")
    return cloud


def _is_blank(scan: Scan, cloud: Cloud) -> bool:
    """Whether its labels are all 0, and no class table of the user's own says what 0 means."""
    is_named = scan.layout.class_names or (scan.classes or STANDARD_CLASSES) != STANDARD_CLASSES
    labels = (values for values in (cloud.classes, cloud.instances) if values is not None)
    return not is_named and not any(values.any() for values in labels)


def common_class_table(scans: Sequence[Scan]) -> ClassTable:
    """The table that all the scans share. Scans labelled differently cannot be pooled."""
    usable = [scan for scan in scans if not (scan.problem or scan.missing)]
    tables = [scan.classes or STANDARD_CLASSES for scan in usable] or [STANDARD_CLASSES]
    for scan, table in zip(usable, tables, strict=False):
        if table != tables[0]:
            ours, theirs = (", ".join(map(class_label, t.values())) for t in (table, tables[0]))
            raise InputError(
                f"{scan.path} has the classes {ours}, but {usable[0].path} has {theirs}. "
                "Give each set its own run"
            )
    return tables[0]
