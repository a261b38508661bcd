"""Scans that must bring labels."""

from collections.abc import Sequence

import numpy as np

from phenojax.errors import InputError
from phenojax.io.classes import STANDARD_CLASSES, ClassTable, class_label
from phenojax.io.cloud import Cloud
from phenojax.io.scans import read_scan
from phenojax.io.sheets import Scan


def read_labelled(scan: Scan) -> Cloud:
    """The finite points of a scan, at least one of them labelled and every class id named."""
    cloud = read_scan(scan).finite()
    if cloud.classes is None or not (cloud.classes >= 0).any():
        raise InputError(f"{scan.path}: it has no labels (no `scalar_class` value of 0 or more)")
    unnamed = (cloud.classes >= 0) & ~np.isin(cloud.classes, list(scan.classes or STANDARD_CLASSES))
    if unnamed.any():
        ids = ", ".join(map(str, np.unique(cloud.classes[unnamed])[:10]))
        raise InputError(f"{scan.path}: class id {ids} has no name. List it in classes.csv")
    return cloud


def common_class_table(scans: Sequence[Scan]) -> ClassTable:
    """The table that all the scans share. Scans labelled differently cannot be pooled."""
    usable = [scan for scan in scans if not scan.problem]
    tables = [scan.classes or STANDARD_CLASSES for scan in usable] or [STANDARD_CLASSES]
    for scan, table in zip(usable, tables, strict=False):
        if table != tables[0]:
            ours, theirs = (", ".join(map(class_label, t.values())) for t in (table, tables[0]))
            raise InputError(
                f"{scan.path} has the classes {ours}, but {usable[0].path} has {theirs}. "
                "Give each set its own run"
            )
    return tables[0]
