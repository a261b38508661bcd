"""The names of the layers that exports of formats 1 and 2, and checkpoints of format 1, numbered.

Flax numbered the layers of each class in the order in which they were made: `Pointwise_0`,
`Pointwise_1`. This file records that order. It must not follow changes to the networks, so it
imports nothing from them.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from phenojax.inference.storage import Arrays

Layers = Iterator[tuple[str, str]]  # the class and the name of each, in that order

_NUMBERED = re.compile(r"([A-Z]\w*)_(\d+)")
# For a module, by its class or by the name that it always had: the names of each class's layers.
_MLP = {
    "Pointwise": ["linear_0", "linear_1", "linear_2"],
    "NormAffine": ["norm_0", "norm_1", "norm_2"],
}
_INSIDE: dict[str, dict[str, list[str]]] = {
    "SharedMLP": _MLP,
    "middle": _MLP,
    "EdgeBlock": {"Pointwise": ["edge", "expand", "project"], "PositionCode": ["position"]},
    "ResidualBlock": {"Pointwise": ["linear"], "NormAffine": ["norm"], "SharedMLP": ["mlp"]},
    "FuseGlobal": {"Pointwise": ["own", "shared"], "NormAffine": ["norm"]},
    "PVConv": {
        "NormAffine": ["norm_0", "norm_1"],
        "Pointwise": ["squeeze", "excite"],
        "SharedMLP": ["points"],
    },
    "OctantConv": {
        "NormAffine": ["norm_4", "norm_2", "norm_1"],
        "Pointwise": ["merge_2", "merge_1"],
    },
    "OrientationEncoding": {
        "OctantConv": ["first", "second"],
        "Pointwise": ["shortcut"],
        "NormAffine": ["shortcut_norm"],
    },
    "organs": {"Pointwise": ["hidden", "output", "trust"]},
    "proposals": {
        "Pointwise": ["offset", "score_input"],
        "SharedMLP": ["offset_mlp"],
        "ScoreNet": ["score_net"],
    },
    "ScoreNet": {"Pointwise": ["shape", "hidden", "score"]},
}
# Of the PointNet++ family: the balls at each depth, and the depths that features went up to.
_LAYOUTS = {
    "pointnet2": ((1, 1, 1, 1), (3, 2, 1, 0)),
    "pvsegnet": ((1, 1, 1, 1), (3, 2, 1, 0)),
    "pointnet2_ssg": ((1, 1), (1, 0)),
    "pointnet2_msg": ((3, 2), (1, 0)),
    "pointnet2_classifier": ((1, 1), ()),
    "pointnet2_counter": ((1, 1, 1, 1), (3, 2, 1)),
}
_PVCONVS_DOWN, _PVCONVS_UP = (2, 3, 3, 0), (1, 2, 1, 1)


def with_named_layers(arrays: Arrays, architecture: Mapping[str, Any]) -> Arrays:
    """The weights may lie anywhere in the tree, as they do in an optimizer's state."""
    backbone = defaultdict(list)
    for kind, name in _backbone(architecture):
        backbone[kind].append(name)
    inside = _INSIDE | {"backbone": dict(backbone)}

    def renamed(path: str) -> str:
        names, parent = [], ""
        for key in path.split("/"):
            numbered = _NUMBERED.fullmatch(key)
            names.append(inside[parent][numbered[1]][int(numbered[2])] if numbered else key)
            parent = numbered[1] if numbered else key
        return "/".join(names)

    return {renamed(path): array for path, array in arrays.items()}


def _backbone(architecture: Mapping[str, Any]) -> Layers:
    if architecture["name"] == "point_unet":
        return _point_unet(architecture)
    if architecture["name"] == "pointnet":
        return _pointnet()
    if architecture["name"] in ("dgcnn", "resdgcnn"):
        return _dgcnn()
    return _pointnet2(architecture)


def _point_unet(architecture: Mapping[str, Any]) -> Layers:
    down = architecture.get("encoder_blocks", (1, 2, 2, 2))
    up = architecture.get("decoder_blocks", (1, 1, 1))
    for depth, blocks in enumerate(down):
        yield "Pointwise", f"down_{depth}_input"
        yield from (("EdgeBlock", f"down_{depth}_block_{number}") for number in range(blocks))
    yield "Pointwise", "cloud"
    for depth in reversed(range(len(down) - 1)):
        yield "Pointwise", f"up_{depth}_input"
        yield from (("EdgeBlock", f"up_{depth}_block_{number}") for number in range(up[depth]))


def _pointnet() -> Layers:
    yield from (("SharedMLP", name) for name in ("local", "global_mlp", "output"))
    yield from (("GlobalPool", "global_pool"), ("FuseGlobal", "fuse"))


def _dgcnn() -> Layers:
    yield from (("EdgeConv", f"edge_conv_{depth}") for depth in range(3))
    yield from (("ResidualBlock", f"residual_{depth}") for depth in range(2))
    yield from (("GlobalPool", "global_pool"), ("Pointwise", "period"))
    yield from (("FuseGlobal", "fuse"), ("SharedMLP", "output"))


def _pointnet2(architecture: Mapping[str, Any]) -> Layers:
    """It lists the layers that a network may lack too, where they shift no other's number."""
    network = architecture["name"]
    balls, depths_up = _LAYOUTS[network]
    for depth, count in enumerate(balls):
        yield from (("PVConv", f"down_{depth}_pvconv_{n}") for n in range(_PVCONVS_DOWN[depth]))
        yield "OrientationEncoding", f"down_{depth}_orientation"
        for number in range(count):
            yield "PositionCode", f"down_{depth}_ball_{number}_position"
            yield "Pointwise", f"down_{depth}_ball_{number}_input"
            yield "EdgeMLP", f"down_{depth}_ball_{number}_edges"
    if network in ("pointnet2_ssg", "pointnet2_msg", "pointnet2_classifier"):
        yield from (("SharedMLP", "global_mlp"), ("GlobalPool", "global_pool"))
        yield from (("FuseGlobal", "fuse"), ("SharedMLP", "fuse_mlp"))
    for depth in depths_up:
        yield from (("Pointwise", f"up_{depth}_input"), ("Pointwise", f"up_{depth}_skip"))
        yield from (("PositionCode", f"up_{depth}_position"), ("NormAffine", f"up_{depth}_norm"))
        yield "SharedMLP", f"up_{depth}_mlp"
        yield from (("PVConv", f"up_{depth}_pvconv_{n}") for n in range(_PVCONVS_UP[depth]))
    yield "SharedMLP", "output"
    yield from (("Pointwise", "cloud_0"), ("Pointwise", "cloud_1"))
