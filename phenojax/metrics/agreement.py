"""How well measured values agree with reference ones."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float


@dataclass(frozen=True)
class Agreement:
    """A score is None where it is undefined, as R² is for references that do not vary."""

    n: int
    bias: float | None = None  # measured minus reference
    rmse: float | None = None
    mape_percent: float | None = None  # over the references that are not zero
    r2: float | None = None  # about the 1:1 line, so a scale error counts against it
    spearman: float | None = None


def agreement(
    measured: Float[np.ndarray, " pairs"], reference: Float[np.ndarray, " pairs"]
) -> Agreement:
    measured, reference = np.asarray(measured, float), np.asarray(reference, float)
    if not len(reference):
        return Agreement(0)
    error = measured - reference
    squared = float(np.mean(error**2))
    relative = np.abs(error[reference != 0] / reference[reference != 0])
    varies = np.ptp(reference) > 0
    return Agreement(
        n=len(error),
        bias=float(error.mean()),
        rmse=squared**0.5,
        mape_percent=100 * float(relative.mean()) if len(relative) else None,
        r2=1 - squared / float(reference.var()) if varies else None,
        spearman=(
            float(np.corrcoef(_ranks(measured), _ranks(reference))[0, 1])
            if varies and np.ptp(measured) > 0
            else None
        ),
    )


def _ranks(values: Float[np.ndarray, " pairs"]) -> Float[np.ndarray, " pairs"]:
    """Tied values share their mean rank. `scipy.stats` would take longer to import than to use."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
