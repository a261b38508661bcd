"""Runs a command, and turns its outcome into messages and an exit status."""

import logging
import sys
from collections.abc import Sequence

from phenojax.allocator import keep_freed_memory
from phenojax.cli.arguments import parse_arguments
from phenojax.cli.commands import COMMANDS
from phenojax.errors import InputError

WRONG_CALL, INTERRUPTED = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """0: all is well. 1: some scans failed and the rest are written. 2: a wrong call."""
    arguments = vars(parse_arguments(sys.argv[1:] if argv is None else argv))
    command = COMMANDS[arguments.pop("command")]
    _show_our_messages(verbose=arguments.pop("verbose", False))
    keep_freed_memory()
    try:
        return command(**arguments)
    except (InputError, OSError) as error:
        logging.getLogger("phenojax").debug("It was raised here", exc_info=error)
        print(f"phenojax: {error}", file=sys.stderr)
        return WRONG_CALL
    except KeyboardInterrupt:
        print("phenojax: interrupted", file=sys.stderr)
        return INTERRUPTED


def _show_our_messages(verbose: bool) -> None:
    ours = logging.getLogger("phenojax")
    ours.handlers, ours.propagate = [logging.StreamHandler()], False
    ours.setLevel(logging.DEBUG if verbose else logging.INFO)
    if not verbose:  # TFDS and Orbax narrate every step
        logging.getLogger().setLevel(logging.ERROR)
