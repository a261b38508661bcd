"""Leaf area, length, width and inclination."""
