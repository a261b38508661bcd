"""Flax Linen layers, networks and heads."""

from phenojax.nn.heads.classes import PERIODS
from phenojax.nn.segmenter import BACKBONES, Segmenter, build_backbone

__all__ = ["BACKBONES", "PERIODS", "Segmenter", "build_backbone"]
