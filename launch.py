"""Trains: python launch.py --config=configs/cotton.py [--workdir=DIR] [--config.KEY=VALUE]"""

from absl import app

from phenojax.commands.main import main as command


def main(argv: list[str]) -> int:
    return command(["train", *argv[1:]])


if __name__ == "__main__":
    # The options are those of `phenojax train`, so absl parses none of them.
    app.run(main, flags_parser=lambda argv: app.parse_flags_with_usage(argv[:1]) + argv[1:])
