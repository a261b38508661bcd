"""Trains: python launch.py --config=configs/cotton.py [--workdir=DIR] [--config.KEY=VALUE]"""

from argparse import SUPPRESS, Namespace

from absl import app, flags
from absl.flags import argparse_flags

from phenojax.commands.arguments import parse_training
from phenojax.commands.main import run


def parse_flags(argv: list[str]) -> Namespace:
    """Those of `phenojax train`, and absl's own, such as `--flagfile`.

    `ml_collections.config_flags` cannot take its place. It finds no config by name, cuts a
    Windows path at its colon, and reads `--config.paper_schedule False` as true.
    """
    parser = argparse_flags.ArgumentParser(argument_default=SUPPRESS, allow_abbrev=False)
    try:
        return parse_training(parser, argv[1:])
    except flags.Error as error:  # a flag file that cannot be read
        parser.error(str(error))


if __name__ == "__main__":
    app.run(run, flags_parser=parse_flags)
