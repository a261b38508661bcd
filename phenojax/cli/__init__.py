"""The `phenojax` command."""

from phenojax.cli.main import main

__all__ = ["main"]
