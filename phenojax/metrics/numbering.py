"""Telling whether a ruler table's `instance` numbers are those of `organs.csv`.

`analyze` numbers the organs itself. Leaf 2 of a field book is then some other leaf, and a score
of such pairs says nothing about the measurements.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_FEWEST_PAIRS = 3
_CHANCE_SHARE = 0.5  # true pairs have less than this share of the error of random ones


class OrganValue(NamedTuple):
    plant: int
    instance: float
    column: str
    ruler: float
    measured: float
    choices: Sequence[float]  # the values of all the plant's organs of that kind


def fit_like_chance(values: Sequence[OrganValue]) -> bool:
    """Whether, in every column, any of the plant's organs would fit about as well."""
    by_column = defaultdict(list)
    for value in values:
        if len(set(value.choices)) > 1:
            by_column[value.column].append(value)
    judged = [each for each in by_column.values() if len(each) >= _FEWEST_PAIRS]
    return bool(judged) and all(_error_share(each) > _CHANCE_SHARE for each in judged)


def look_counted(values: Sequence[OrganValue]) -> bool:
    """Whether each plant's numbers run 1, 2, 3, as a person counts; some may be left out."""
    by_plant = defaultdict(set)
    for value in values:
        by_plant[value.plant].add(value.instance)
    return all(max(numbers) <= 2 * len(numbers) + 2 for numbers in by_plant.values())


def _error_share(values: Sequence[OrganValue]) -> float:
    """Variances, since a steady bias is the fault of a measurement and not of the pairing."""
    errors = np.var([value.measured - value.ruler for value in values])
    between = np.var([np.mean(value.choices) - value.ruler for value in values])
    within = np.mean([np.var(value.choices) for value in values])
    return float(errors / (between + within))
