"""A plant as a graph: its axes and nodes, and what hangs where."""
