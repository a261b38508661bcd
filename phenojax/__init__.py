"""3D plant phenotyping: scans in, labelled organs and traits out."""

__version__ = "0.1.0"
