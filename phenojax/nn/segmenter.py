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
from phenojax.nn.heads.base import Head, HeadInputs, Losses, OrganHead, Scalar, Targets
from phenojax.nn.heads.classes import ClassHead, PeriodHead
from phenojax.nn.heads.edges import EdgeHead
from phenojax.nn.heads.pointgroup import PointGroupHead
from phenojax.nn.layers.pyramid import Level

ORGAN_HEADS: dict[str, type[OrganHead] | None] = {
    "edges": EdgeHead,
    "pointgroup": PointGroupHead,
    "none": None,
}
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
    """Each head's, or None where the network lacks that head."""

    classes: Float[Array, "batch points classes"]
    organs: Any
    period: Float[Array, "batch 4"] | None
    embedding: Float[Array, "batch wide"]  # of the whole cloud


class Segmenter(nn.Module):
    backbone: Backbone
    has_instances: tuple[bool, ...]  # for each output class
    organ_head: str = "edges"
    period_head: bool = False

    @nn.nowrap
    def heads(self) -> dict[str, Head]:
        """By their fields of `Outputs`, in the order in which they run."""
        heads: dict[str, Head] = {"classes": ClassHead(len(self.has_instances), name="classes")}
        if organs := self.organs():
            heads["organs"] = organs
        if self.period_head:
            heads["period"] = PeriodHead(self.backbone.counts_organs, name="period_head")
        return heads

    @nn.nowrap
    def organs(self) -> OrganHead | None:
        head = ORGAN_HEADS[self.organ_head]
        if head is None or not any(self.has_instances):
            return None
        return head(self.has_instances, name=head.stored_name)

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
        neighbours = pyramid[0].neighbours[..., :NEIGHBOURS]
        outputs: dict[str, Any] = dict.fromkeys(Outputs._fields)
        for field, head in self.heads().items():
            outputs[field] = head(
                HeadInputs(features, points, mask, neighbours, outputs["classes"])
            )
        return Outputs(**outputs)._replace(embedding=features.cloud[:, 0])

    @nn.nowrap
    def loss(self, outputs: Outputs, targets: Targets) -> tuple[Scalar, Losses]:
        """The weighted sum of every head's terms, and those terms."""
        terms: Losses = {}
        weights: dict[str, float] = {}
        for field, head in self.heads().items():
            terms |= head.losses(getattr(outputs, field), targets)
            weights |= head.loss_weights
        return jnp.array(
            [weights.get(name, 1.0) * term for name, term in terms.items()]
        ).sum(), terms

    @nn.nowrap
    def activate(self, outputs: Outputs) -> Outputs:
        heads = self.heads().items()
        return outputs._replace(
            **{key: head.activate(getattr(outputs, key)) for key, head in heads}
        )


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
