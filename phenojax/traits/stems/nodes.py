"""The main stem's nodes: where it swells, or bears a side axis, a stub, a leaf or a fruit."""

import numpy as np
from jaxtyping import Float
from scipy.ndimage import gaussian_filter1d, grey_opening, maximum_filter1d

from phenojax.geometry.polylines import arc_lengths, project
from phenojax.traits.stems.attachments import Attachments
from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.centreline import Centreline, Sections, fit_sections, running_percentile
from phenojax.traits.stems.forks import Fork
from phenojax.traits.stems.sample import StemSample

_SECTIONS_PER_STEP = 3
_MAX_POINTS = 16_000
_MIN_SWELLING = 0.03  # of the radius
_ROUGHNESS = 4.0  # a swelling counts in full from this many times the stem's ordinary bumps
_CLEAREST_SWELLING = 2.0  # times its weight: enough to be sure with no other sign
_FULL_COLLAR = 0.2  # points just outside the wall, over those on it

# A sign scores up to its weight. Where they add up to `_SURE`, there is a node.
_SWELLING, _COLLAR, _FORK, _ORGAN = 1.0, 0.8, 1.0, 0.6
_SURE, _LIKELY, _POSSIBLE = 1.3, 0.55, 0.3
_LIKELY_APART, _POSSIBLE_APART = 0.45, 0.75  # in internodes, from any surer node
_SURE_APART = 1.5  # in rings


def find_nodes(
    sample: StemSample,
    stem: Centreline,
    main: Axis,
    forks: dict[Axis, Fork],
    attachments: Attachments,
) -> Float[np.ndarray, " nodes"]:
    """Distances from the base, rising."""
    step = sample.step
    stem = stem.even(step / _SECTIONS_PER_STEP)
    along = arc_lengths(stem.line)
    width = max(np.median(stem.radii), step / 2) / along[1]  # of a node's flank, in sections

    def marks(places: Float[np.ndarray, " places"]) -> Float[np.ndarray, " sections"]:
        bumps = np.exp(-0.5 * ((along[:, None] - places) / (1.5 * width * along[1])) ** 2)
        return bumps.max(axis=1, initial=0)

    short = [each for side in main.sides if side not in forks for each in side.family()]
    direct = np.isin(attachments.ring, np.concatenate([each.rings for each in (main, *short)]))
    if attachments.has_petioles:  # then a blade at the stem only touches it
        direct &= ~attachments.is_leaf
    score = _FORK * marks(np.array([forks[s].along_parent for s in main.sides if s in forks]))
    score += _ORGAN * marks(project(stem.line, attachments.foot[direct])[0])

    points = stem.points_near(sample.fine, step / 3, _MAX_POINTS)
    sections = fit_sections(stem, points, along[1])
    swelling = np.zeros(len(along))
    if sections.show_wall:
        swelling = _swelling(stem, sections, width) * (along > 2 * step)
        score += _SWELLING * swelling
        score += _COLLAR * _collar(stem, points, width) * (along > 2 * step)

    score = gaussian_filter1d(score, width / 2, mode="nearest")
    peaks = np.flatnonzero((score == maximum_filter1d(score, 3)) & (score > _POSSIBLE))
    nodes = _spaced(along[peaks], score[peaks], step)
    # Where nodes show by swelling, the top one closes the stem and so has only one flank.
    swollen = np.interp(nodes, along, swelling) > 0.5
    if swollen.sum() > 1 + len(nodes) / 4 and along[-1] - nodes[-1] > _SURE_APART * step:
        nodes = np.append(nodes, along[-1])
    return nodes


def _spaced(
    places: Float[np.ndarray, " peaks"], scores: Float[np.ndarray, " peaks"], step: float
) -> Float[np.ndarray, " nodes"]:
    """The surest peaks first. The weaker a peak, the wider the gap that it must fill."""
    nodes: list[float] = []
    internode = None
    for peak in np.argsort(-scores, kind="stable"):
        apart = _SURE_APART * step
        if scores[peak] < _SURE and len(nodes) > 3:
            internode = np.quantile(np.diff(np.sort(nodes)), 0.35)
        if scores[peak] < _LIKELY:
            if internode is None:
                break
            apart = max(apart, _POSSIBLE_APART * internode)
        elif scores[peak] < _SURE:
            apart = max(apart, min(_LIKELY_APART * (internode or 0), 4 * step))
        if all(abs(places[peak] - node) > apart for node in nodes):
            nodes.append(places[peak])
    return np.sort(nodes)


def _swelling(stem: Centreline, sections: Sections, width: float) -> Float[np.ndarray, " sections"]:
    """How clearly the radius rises above its surroundings, noise and roughness."""
    along, fitted = arc_lengths(stem.line), sections.is_round
    radius = np.interp(along, along[fitted], np.log(sections.radii[fitted]))
    # A thin, sparse or half-hidden stretch is noisier than the rest.
    noise = running_percentile(np.abs(np.diff(radius[fitted], 2)), 30, 41)
    noise = np.interp(along, along[fitted][1:-1], noise)
    noise *= 1 + 2 * np.linalg.norm(sections.centroids - sections.centres, axis=1) / stem.radii
    rise = _above_surroundings(radius, width)
    floor = np.maximum(max(_MIN_SWELLING, _ROUGHNESS * np.quantile(rise, 0.6)), 4 * noise)
    return np.minimum(rise / floor / 1.5, _CLEAREST_SWELLING)


def _collar(
    stem: Centreline, points: Float[np.ndarray, "points 3"], width: float
) -> Float[np.ndarray, " sections"]:
    """From 0 to 1: how much stands just outside the wall, as the foot of a stalk or stub does."""
    along = arc_lengths(stem.line)
    place, offset = project(stem.line, points)
    radius = stem.radius_at(place)
    excess = np.linalg.norm(offset, axis=1) - radius
    wall = 0.4 * radius + 3 * np.median(np.abs(excess))
    # What leaves a node points upward, so its foot lies lower than where it is seen.
    section = np.searchsorted((along[:-1] + along[1:]) / 2, place - radius)
    outside, on_wall = (
        np.bincount(section, chosen, len(along))
        for chosen in ((excess > wall) & (excess < wall + 0.6 * radius), np.abs(excess) < wall)
    )
    # The constant keeps a few outliers on a sparse stem from counting.
    share = outside / (gaussian_filter1d(on_wall, 4 * width) + 5)
    return np.minimum(_above_surroundings(share, width) / _FULL_COLLAR, 1)


def _above_surroundings(
    profile: Float[np.ndarray, " sections"], width: float
) -> Float[np.ndarray, " sections"]:
    profile = gaussian_filter1d(profile, width / 3)
    return profile - grey_opening(profile, 2 * round(2.5 * width) + 1)
