"""Scores of labels and of traits."""
