"""NumPy and SciPy on ragged point sets: neighbours, sampling, graphs and fits."""
