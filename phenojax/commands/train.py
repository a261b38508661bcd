"""Training from a config. The run reports its own progress."""

from typing import Any

from phenojax.training.run import train


def main(**arguments: Any) -> int:
    train(**arguments)
    return 0
