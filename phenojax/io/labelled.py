"""Checks on the labels that a scan brings."""

from pathlib import Path

import numpy as np
from jaxtyping import Int

from phenojax.errors import InputError
from phenojax.io.classes import ClassTable


def check_class_ids(path: Path, classes: Int[np.ndarray, " points"], table: ClassTable) -> None:
    unnamed = (classes >= 0) & ~np.isin(classes, list(table))
    if unnamed.any():
        ids = ", ".join(map(str, np.unique(classes[unnamed])[:10]))
        raise InputError(f"{path}: class id {ids} has no name. List it in a classes.csv beside it")
