"""A backbone with its heads."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from phenojax.core.errors import InputError
from phenojax.nn.backbones import dgcnn, pointnet
from phenojax.nn.backbones.base import NEIGHBOURS, Backbone
from phenojax.nn.backbones.point_unet import PointUNet
from phenojax.nn.backbones.pvsegnet import PVSegNet
from phenojax.nn.heads.edges import OrganHead, OrganOutputs
from phenojax.nn.heads.pointgroup import PointGroupHead, Proposals
from phenojax.nn.layers.blocks import Pointwise
from phenojax.nn.layers.pyramid import Level
from phenojax.nn.layers.shape_features import local_shape

PERIODS = 4
_PERIOD_WIDTH = 48
ORGAN_HEADS = ("edges", "pointgroup", "none")
BACKBONES: dict[str, type[Backbone]] = {
    "point_unet": PointUNet,
    "pvsegnet": PVSegNet,
    "resdgcnn": dgcnn.ResDGCNN,
    "dgcnn": dgcnn.DGCNN,
    "pointnet": pointnet.PointNet,
    "pointnet2": pointnet.PointNet2,
    "pointnet2_ssg": pointnet.PointNet2SSG,
    "pointnet2_msg": pointnet.PointNet2MSG,
    "pointnet2_classifier": pointnet.PointNet2Classifier,
    "pointnet2_counter": pointnet.PointNet2Counter,
}


class Outputs(NamedTuple):
    class_logits: Float[Array, "batch points classes"]
    organs: OrganOutputs | Proposals | None
    period_logits: Float[Array, "batch 4"] | None
    summary: Float[Array, "batch wide"]  # of the whole cloud


class Segmenter(nn.Module):
    backbone: Backbone
    has_instances: Sequence[bool]  # for each output class
    organ_head: str = "edges"
    period_head: bool = False

    @nn.compact
    def __call__(
        self,
        points: Float[Array, "batch points 3"],
        mask: Bool[Array, "batch points"],
        period: Float[Array, "batch 4"],
        pyramid: Sequence[Level] | None = None,
    ) -> Outputs:
        """`period` holds probabilities, or zeros. A CPU passes `backbone.search`'s pyramid; a GPU
        leaves it out, and searches here."""
        pyramid = pyramid or self.backbone.search(points, mask)
        features = self.backbone(points, pyramid, period)
        class_logits = Pointwise(len(self.has_instances), name="class_head")(features.points)
        period_logits = None
        if self.period_head:
            cloud = features.cloud
            if self.backbone.counts_organs:
                cloud = jnp.concatenate([cloud, _log_counts(class_logits, mask)], -1)
                cloud = nn.relu(Pointwise(_PERIOD_WIDTH, name="period_hidden")(cloud))
            period_logits = Pointwise(PERIODS, name="period")(cloud)[:, 0]
        outputs = Outputs(class_logits, None, period_logits, features.cloud[:, 0])
        if self.organ_head == "none" or not any(self.has_instances):
            return outputs

        neighbours = pyramid[0].neighbours[..., :NEIGHBOURS]
        shape = local_shape(points, mask, neighbours)
        if self.organ_head == "edges":
            organs = OrganHead(name="organs")(features.points, points, shape, neighbours)
            return outputs._replace(organs=organs)
        classes = class_logits.argmax(-1)
        classes = jnp.where(mask & jnp.array(self.has_instances)[classes], classes, -1)
        head = PointGroupHead(name="proposals")
        proposals = head(features.points, points, mask, shape.spacing, classes)
        return outputs._replace(organs=proposals)


def _log_counts(
    class_logits: Float[Array, "batch points classes"], mask: Bool[Array, "batch points"]
) -> Float[Array, "batch 1 2*classes"]:
    """How many points of each class there are, and how many sure ones."""
    chances = nn.softmax(class_logits) * mask[..., None]
    return jnp.log(jnp.concatenate([chances, chances**4], -1).sum(1, keepdims=True) + 0.1)


def backbone_defaults(name: str) -> dict[str, Any]:
    """The settings that a config's `network` may hold beside its `name`."""
    if name not in BACKBONES:
        raise InputError(f"network.name: no network '{name}'; choose from {', '.join(BACKBONES)}")
    fields = dataclasses.fields(BACKBONES[name])
    return {field.name: field.default for field in fields if field.name not in ("parent", "name")}


def build_backbone(architecture: Mapping[str, Any]) -> Backbone:
    """From a `name` and its settings, as in a config or a model card."""
    settings: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in architecture.items()
    }
    name = settings.pop("name")
    defaults = backbone_defaults(name)
    return BACKBONES[name](**defaults | settings)
