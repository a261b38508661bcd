"""Soybean pods: flattened, curved, pinched between the seeds and beaked."""

from __future__ import annotations

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import POD
from phenojax.simulation.axes import Axes, Nodes, swept
from phenojax.simulation.directions import UP, across, bearing, frames, posed, tilted, unit
from phenojax.simulation.draws import scatter
from phenojax.simulation.placement import Leeway
from phenojax.simulation.plant import GrownPlant
from phenojax.simulation.surface import Surface
from phenojax.structure.graph import Kind

_SEED_SHARES = np.array([0.10, 0.35, 0.48, 0.07])  # of pods with 1 to 4 seeds
_LEEWAY = Leeway(attempts=14, turn=0.11, sink_mm=1.0)
_STATIONS = np.linspace(0, 1, 41) - 0.07 * np.sin(np.linspace(0, 2 * np.pi, 41))  # dense at ends


def add_pods(
    plant: GrownPlant,
    rng: np.random.Generator,
    nodes: Nodes,
    node: Int[np.ndarray, " pods"],
    position: Int[np.ndarray, " pods"],
    fill: float,
) -> None:
    """Adds a pod on its pedicel at each node. Seeds are flat at a `fill` of 0, full at 1."""
    count = len(node)
    shares = _SEED_SHARES * scatter(rng, 0.5, 4)
    seeds = 1 + rng.choice(4, count, p=shares / shares.sum())
    size = rng.triangular(0.8, 0.92, 1.45) * scatter(rng, 0.06, count) * min(1, 0.6 + fill)
    length = size * (19 + 10 * seeds) * scatter(rng, 0.04, count)
    width = size * rng.uniform(8.8, 11.2) * scatter(rng, 0.04, count)
    thickness = width * rng.uniform(0.52, 0.76) * (0.45 + 0.55 * fill) * scatter(rng, 0.05, count)
    half_width, half_thickness = _profiles(rng, seeds, length, width, thickness)

    # The pods of a cluster start out much alike, and placement pushes them just apart.
    cluster = np.cumsum(position == 1) - 1
    side = rng.normal(rng.uniform(0, 2 * np.pi, count)[cluster], rng.uniform(0.3, 1.2))
    outward = across(nodes.direction, bearing(side))
    opening_deg = rng.normal(rng.normal(rng.uniform(35, 130), 20, count)[cluster], 14)
    opening = np.radians(opening_deg.clip(20, 155))
    heading = unit(tilted(nodes.direction, outward, opening) - UP * rng.uniform(0, 0.3))
    anchor = nodes.xyz + outward * (0.8 * nodes.radius_mm[:, None])
    anchor -= nodes.direction * rng.uniform(0, 3, (count, 1))
    # Later pods of a cluster sit further out on its raceme.
    pedicel_mm = rng.uniform(3, 6, (count, 1)) + rng.uniform(0, 1.5, (count, 1)) * position[:, None]
    radii = np.tile([0.8, 1.1], (count, 1))
    pedicels = Axes(anchor, unit(heading + outward)[:, None], pedicel_mm, radii)

    sickle = rng.uniform(0.1, 0.9) * scatter(rng, 0.4, (count, 1))
    beak = rng.normal(0.3, 0.25, (count, 1)) * np.clip(_STATIONS * 6 - 5, 0, 1) ** 2
    angle = sickle * (_STATIONS - 0.2) + beak
    zero = np.zeros_like(angle)
    tangent = np.stack([np.sin(angle), zero, np.cos(angle)], axis=-1)
    sideways = np.stack([np.cos(angle), zero, -np.sin(angle)], axis=-1)
    step_mm = np.diff(_STATIONS) * length[:, None]
    steps = unit(tangent[:, 1:] + tangent[:, :-1]) * step_mm[..., None]
    centre = np.cumsum(np.pad(steps, ((0, 0), (1, 0), (0, 0))), axis=1)
    grid = swept(centre, sideways * half_width[..., None], half_thickness[..., None] * [0, 1, 0], 6)
    frame = frames(heading, rng.normal(0, 0.7, (count, 3)) - UP)
    grid = posed(grid, frame, pedicels.joints[:, -1])
    pods = Surface.from_grid(grid, thickness[:, None, None] / 2, POD)
    section = np.pi * half_width * half_thickness
    plant.add(
        Surface.join([pods, pedicels.surface()]),
        anchor,
        pedicel_mm[:, 0].clip(max=5.0),
        _LEEWAY,
        POD,
        (pedicels, Kind.FRUIT_STALK),
        length_mm=length,
        width_mm=2 * half_width.max(axis=1),
        thickness_mm=2 * half_thickness.max(axis=1),
        volume_mm3=((section[:, 1:] + section[:, :-1]) / 2 * step_mm).sum(axis=1),
        seed_count=seeds,
        node=node,
        position=position,
    )


def _profiles(
    rng: np.random.Generator,
    seeds: Int[np.ndarray, " pods"],
    length_mm: Float[np.ndarray, " pods"],
    width_mm: Float[np.ndarray, " pods"],
    thickness_mm: Float[np.ndarray, " pods"],
) -> tuple[Float[np.ndarray, "pods stations"], Float[np.ndarray, "pods stations"]]:
    """Half the width and half the thickness along each pod."""
    each = (len(seeds), 1)
    length, width = length_mm[:, None], width_mm[:, None]
    along = _STATIONS * length
    neck, nose = width * rng.uniform(0.9, 1.2, each), width * rng.uniform(0.8, 1.1, each)
    base = np.sin(np.pi / 2 * np.clip(along / neck, 0, 1)) ** 0.8
    to_tip = np.clip((length - along) / nose, 0, 1)
    # A rounded shoulder, from which a narrow beak runs on to the tip.
    tip = 0.82 * np.sin(np.pi / 2 * np.clip(to_tip * 1.25 - 0.25, 0, 1)) + 0.18 * to_tip**0.4
    seed_span = (along - 0.6 * neck) / (length - 0.6 * neck - 0.6 * nose)
    waist = np.cos(np.pi * seeds[:, None] * seed_span.clip(0, 1)) ** 2  # 1 between two seeds
    swell = base * tip * (1 + rng.normal(0, 0.06, each) * (_STATIONS - 0.5))
    pinch = rng.uniform(0.04, 0.2) * scatter(rng, 0.2, each)
    flattening = rng.uniform(0.18, 0.42) * scatter(rng, 0.12, each)
    return (
        swell * (1 - pinch * waist) * width / 2,
        swell * (1 - flattening * waist) * thickness_mm[:, None] / 2,
    )
