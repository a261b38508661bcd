"""Runs a command, and turns its outcome into messages and an exit status."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from io import TextIOWrapper

from phenojax.allocator import keep_freed_memory
from phenojax.commands.arguments import parse_arguments
from phenojax.core.errors import InputError

WRONG_CALL, INTERRUPTED = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    return run(parse_arguments(sys.argv[1:] if argv is None else argv))


def run(call: Namespace) -> int:
    """0: all is well. 1: some scans failed and the rest are written. 2: a wrong call."""
    arguments = dict(vars(call))
    verb = arguments.pop("command")
    keep_freed_memory()
    if isinstance(sys.stdout, TextIOWrapper):  # a console's code page may lack a name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    with _our_messages_shown(arguments.pop("verbose", False)):
        try:
            # Only this verb's file is imported, since the others may load JAX or TFDS.
            return import_module(f"phenojax.commands.{verb}").main(**arguments)
        except (InputError, OSError) as error:
            logging.getLogger("phenojax").debug("It was raised here", exc_info=error)
            print(f"phenojax: {error}", file=sys.stderr)
            return WRONG_CALL
        except KeyboardInterrupt:
            print("phenojax: interrupted", file=sys.stderr)
            return INTERRUPTED


@contextmanager
def _our_messages_shown(verbose: bool) -> Iterator[None]:
    ours, handler = logging.getLogger("phenojax"), logging.StreamHandler()
    ours.addHandler(handler)
    ours.setLevel(logging.DEBUG if verbose else logging.INFO)
    ours.propagate = False
    if not verbose:  # TFDS and Orbax narrate every step
        logging.getLogger().setLevel(logging.ERROR)
    try:
        yield
    finally:
        ours.removeHandler(handler)
        ours.propagate = True
