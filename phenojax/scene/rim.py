"""The outer diameter of a pot's rim, at the scan's full resolution."""

import math

import numpy as np
from jaxtyping import Float

from phenojax.scene.outlines import SECTORS
from phenojax.scene.pots import Pot

_BAND = 0.09  # in radii, down from the top
_FLANK = 0.05  # in radii
_MAX_BEYOND = 0.03  # of a sector's points
_MIN_POINTS = 40
_MAX_LOPSIDED = 0.4
_MAX_OVALITY = 0.05
_MIN_COVER = 0.45
_TIE_BREAKER = np.array([1, np.pi, math.e])


def rim_diameter(points: Float[np.ndarray, "points 3"], pot: Pot) -> float | None:
    """None if the pot is not round, or too little of its rim is seen."""
    if pot.outline.sides is not None or abs(pot.outline.ovality) > _MAX_OVALITY:
        return None
    heights = points @ pot.up
    in_band = (heights < pot.top + 0.01 * pot.radius) & (heights > pot.top - _BAND * pot.radius)
    band = points[in_band] @ pot.rotation.T
    band = band[np.unique(band @ _TIE_BREAKER, return_index=True)[1]]  # repeats must not count
    reach, sector = pot.outline.polar(band)
    reach *= pot.outline.radius / pot.radius
    near = np.abs(reach - 1) < 0.15
    band, reach, sector = band[near], reach[near], sector[near]
    counts = np.bincount(sector, minlength=SECTORS)
    sectors = np.flatnonzero(counts > 0.15 * np.quantile(counts, 0.75))  # more than outliers
    # An arc on one side alone does not fix the diameter well enough.
    lopsided = abs(np.exp(2j * np.pi * sectors / SECTORS).sum()) > _MAX_LOPSIDED * len(sectors)
    if len(band) < _MIN_POINTS or len(sectors) < _MIN_COVER * SECTORS or lopsided:
        return None

    # The first circle runs through each sector's outermost points, and ignores those with a leaf.
    outermost = [np.flatnonzero(sector == s)[np.argsort(reach[sector == s])] for s in sectors]
    outermost = [rows[int(0.85 * len(rows))] for rows in outermost]
    xy = (band[:, :2] - pot.outline.centre) / pot.radius
    terms = np.column_stack(
        [np.ones(len(band)), xy / reach[:, None], (pot.top - band[:, 2]) / pot.radius]
    )
    fit = _settle(
        terms[outermost, :3],
        reach[outermost],
        np.array([np.median(reach[outermost]), 0, 0]),
        [0.05, 0.02, 0.01],
    )
    residuals = reach - terms[:, :3] @ fit
    # A handle or a leaf that runs out from the rim would blur its face.
    beyond = np.bincount(sector, residuals > _FLANK, SECTORS) / counts.clip(1)
    free = (beyond <= 2 * np.median(beyond[sectors]) + _MAX_BEYOND)[sector]
    terms, reach, residuals = terms[free], reach[free], residuals[free]
    near = np.abs(residuals) < _FLANK
    fit = _settle(terms, reach, np.append(fit, 0), [max(residuals[near].std(), 0.002)] * 3)
    # The last term follows a tapering wall up to the top. The lip's top and inner face blur the
    # inner flank of the residuals, but only noise spreads the outer one, which thus finds the face.
    residuals = reach - terms @ fit
    inner, outer = np.quantile(residuals[np.abs(residuals) < _FLANK], [0.85, 0.98])
    return float(2 * pot.radius * (fit[0] + inner - 0.65 * (outer - inner)))


def _settle(
    terms: Float[np.ndarray, "points terms"],
    values: Float[np.ndarray, " points"],
    fit: Float[np.ndarray, " terms"],
    widths: list[float],
) -> Float[np.ndarray, " terms"]:
    """Moves a linear fit onto the nearest ridge of the points."""
    for width in widths:
        residuals = values - terms @ fit
        weighted = terms.T * np.exp(-0.5 * (residuals / width) ** 2)
        damping = (1e-4 * weighted[0].sum() + 1e-12) * np.eye(len(fit))
        fit = fit + np.linalg.solve(weighted @ terms + damping, weighted @ residuals)
    return fit
