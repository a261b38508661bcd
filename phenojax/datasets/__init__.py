"""Labelled plants for training: their sources, the TFDS builders and the Grain pipeline.

Only `builders` imports TFDS, and only `pipeline` imports Grain.
"""
