"""A backbone with its heads."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
from jaxtyping import Array, Bool, Float

from phenojax.errors import InputError
from phenojax.nn.layers import Pointwise
from phenojax.nn.organ_head import OrganHead, OrganOutputs
from phenojax.nn.point_unet import PointUNet
from phenojax.nn.pyramid import Level
from phenojax.nn.shape_features import local_shape
from phenojax.ops import AnyArray

# A backbone has `search(points, mask)`, free of parameters, and `__call__(points, pyramid)`.
BACKBONES: dict[str, type[nn.Module]] = {"point_unet": PointUNet}


class Outputs(NamedTuple):
    class_logits: Float[Array, "batch points classes"]
    organs: OrganOutputs | None


class Segmenter(nn.Module):
    backbone: nn.Module
    num_classes: int
    separates_organs: bool

    @nn.nowrap
    def search(
        self, points: Float[AnyArray, "batch points 3"], mask: Bool[AnyArray, "batch points"]
    ) -> tuple[Level, ...]:
        """All the neighbour search. A CPU runs it ahead of the network, a GPU inside the call."""
        return self.backbone.search(points, mask)

    @nn.compact
    def __call__(
        self,
        points: Float[Array, "batch points 3"],
        mask: Bool[Array, "batch points"],
        pyramid: Sequence[Level] | None = None,
    ) -> Outputs:
        pyramid = pyramid or self.search(points, mask)
        features = self.backbone(points, pyramid)
        class_logits = Pointwise(self.num_classes, name="class_head")(features)
        if not self.separates_organs:
            return Outputs(class_logits, None)
        neighbours = pyramid[0].neighbours
        shape = local_shape(points, mask, neighbours)
        organs = OrganHead(name="organ_head")(features, points, shape, neighbours)
        return Outputs(class_logits, organs)


def build_segmenter(
    architecture: Mapping[str, Any], num_classes: int, separates_organs: bool
) -> Segmenter:
    """`architecture` is a backbone's `name` and its settings, as in a config or a model card."""
    settings = {k: tuple(v) if isinstance(v, list) else v for k, v in architecture.items()}
    name = settings.pop("name")
    if name not in BACKBONES:
        raise InputError(f"network.name: no network '{name}'; choose from {', '.join(BACKBONES)}")
    return Segmenter(BACKBONES[name](**settings), num_classes, separates_organs)
