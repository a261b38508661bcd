"""Flax Linen layers, networks and heads."""

from phenojax.nn.segmenter import BACKBONES, Segmenter, build_segmenter

__all__ = ["BACKBONES", "Segmenter", "build_segmenter"]
