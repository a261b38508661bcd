"""The command line. An option that is not given is left out, so the Python default holds."""

import argparse
from collections.abc import Sequence

from phenojax import __version__
from phenojax.grouping.choices import GROUPINGS

_OVERRIDE = "--config."


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    return _parse(_parser(), argv)


def parse_training(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    """The options of `train`, for a program that has no other command."""
    _add_verbose(parser)
    _add_training(parser)
    parser.set_defaults(command="train")
    return _parse(parser, argv)


def _parse(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    arguments, rest = parser.parse_known_args(argv)
    if arguments.command == "train":
        arguments.overrides = {}
        while rest and rest[0].startswith(_OVERRIDE):
            key, equals, value = rest.pop(0).removeprefix(_OVERRIDE).partition("=")
            if not equals and not rest:
                parser.error(f"{_OVERRIDE}{key} needs a value")
            arguments.overrides[key] = value if equals else rest.pop(0)
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return arguments


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("phenojax", description="Plant scans to organs and traits.")
    parser.add_argument("--version", action="version", version=f"phenojax {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        each = commands.add_parser(
            name,
            help=purpose,
            description=purpose,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        _add_verbose(each)
        return each

    demo = command("demo", "simulate a few plants, analyze them and write the report")
    demo.add_argument("--out", metavar="DIR", help="default: demo")

    analyze = command("analyze", "label and measure scans with a model")
    measure = command("measure", "measure clouds by the labels already in them")
    evaluate = command("evaluate", "score a model on labelled scans")
    for each in (analyze, measure, evaluate):
        each.add_argument("inputs", nargs="+", metavar="INPUT", help="files, folders or a sheet")
        _add_frame(each)
    for each in (analyze, evaluate):
        each.add_argument(
            "--model", required=True, help="cotton, soybean, seedling or an export folder"
        )
        each.add_argument("--grouping", choices=GROUPINGS, help="default: the model's")
    for each in (analyze, measure):
        each.add_argument("--out", required=True, metavar="DIR", help="the results folder")
        each.add_argument(
            "--method",
            dest="methods",
            action="append",
            metavar="TRAIT:NAME",
            help="measure a trait another way; may be repeated",
        )
        each.add_argument(
            "--group-by",
            action="append",
            metavar="COLUMN",
            help="write n, mean and SD for each value; may be repeated",
        )
        each.add_argument("--workers", type=int, metavar="N", help="processes (default: all cores)")
        each.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    evaluate.add_argument(
        "--split", help="train, val, test or all (default: test, if there is one)"
    )

    train = command("train", "build the data set, train, score and export; resumes if stopped")
    _add_training(train)

    _add_simulation(command("simulate", "write a labelled folder of plants with known traits"))

    validate = command("validate", "compare results with ruler values")
    validate.add_argument("results", metavar="RESULTS", help="a results folder")
    validate.add_argument("manual", metavar="MANUAL.csv", help="values under the results' names")

    inspect = command("inspect", "tell what a file holds")
    inspect.add_argument("file", metavar="FILE")

    for each in (evaluate, validate, inspect):
        each.add_argument("--json", dest="as_json", action="store_true", help="print JSON")
    return parser


def _add_verbose(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--verbose", action="store_true", help="show details and tracebacks")


def _add_training(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", required=True, help="a config file, or a packaged one's name")
    parser.add_argument("--workdir", metavar="DIR", help="default: runs/CONFIG_NAME")
    hosts = parser.add_argument_group("on several hosts")
    hosts.add_argument(
        "--coordinator", metavar="HOST:PORT|auto", help="auto reads SLURM's settings"
    )
    hosts.add_argument("--processes", type=int, metavar="N")
    hosts.add_argument("--process-id", type=int, metavar="I", help="from 0")
    parser.epilog = "--config.KEY=VALUE overrides a key, as in --config.data.path=DIR."


def _add_frame(parser: argparse.ArgumentParser) -> None:
    frame = parser.add_argument_group("frame (a filled cell of the sample sheet wins)")
    scale = frame.add_mutually_exclusive_group()
    scale.add_argument("--unit", metavar="mm|cm|m", help="the unit of the coordinates")
    scale.add_argument("--scale", type=float, metavar="MM_PER_UNIT")
    scale.add_argument("--pot-diameter", type=float, metavar="MM", help="across its rim, outside")
    frame.add_argument("--up", metavar="auto|x|y|z|-x|-y|-z|X,Y,Z", help="default: auto")
    frame.add_argument("--crop-box", metavar="XMIN,YMIN,ZMIN,XMAX,YMAX,ZMAX", help="what to keep")


def _add_simulation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--crop", required=True, metavar="NAME", help="such as soybean or cotton")
    parser.add_argument("--count", type=int, default=10, help="plants (default: 10)")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--out", required=True, metavar="DIR")
    parser.add_argument("--stage", metavar="NAME", help="default: drawn for each plant")
    parser.add_argument("--points", type=int, help="in each scan")
    parser.add_argument("--scanner", metavar="NAME", help="such as photogrammetry, lidar or ideal")
    parser.add_argument("--pot", action="store_true", help="add a pot and its surroundings")
    parser.add_argument("--pose", metavar="NAME", help="default: upright")
    parser.add_argument("--scale", dest="mm_per_unit", type=float, metavar="MM_PER_UNIT")
    parser.add_argument("--dates", type=int, help="scan each cotton plant on this many dates")
    parser.add_argument("--shedding-percent", type=float, help="of a season's buds")
