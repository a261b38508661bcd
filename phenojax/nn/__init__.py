"""Flax Linen layers, networks and heads."""

from phenojax.nn.segmenter import BACKBONES, PERIODS, Segmenter, build_backbone

__all__ = ["BACKBONES", "PERIODS", "Segmenter", "build_backbone"]
