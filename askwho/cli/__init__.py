"""Argument parsing and printing. Each command imports what it needs when it runs, to start quickly."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from askwho._util.parallel import cluster
from askwho._util.progress import logger, make_harmless
from askwho._util.text import harmless
from askwho.cli import ask as asking
from askwho.cli import community
from askwho.cli import eval as measuring
from askwho.cli import export as exporting
from askwho.cli import index as indexing
from askwho.cli import serve as serving
from askwho.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see: {self.prog} --help)")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"askwho {version('askwho')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="askwho",
        description="Tells a Q&A community who should be asked a new question, and why.",
        epilog="New here? Try: askwho demo",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for group in (indexing, asking, measuring, community, serving, exporting):
        group.add_commands(commands)
    return parser


def start() -> int:
    """The installed command: `main`, in a process set up for it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logging.getLogger("uvicorn.error").addFilter(make_harmless)
    # Importing makes many objects and little garbage; collecting would be a fifth of a short command.
    gc.set_threshold(200_000)
    statuses: list[int] = []
    # Registered before the command loads its libraries, so their own exit handlers run first.
    atexit.register(_skip_teardown, statuses)
    statuses.append(main())
    return statuses[0]


def _skip_teardown(statuses: list[int]) -> None:
    """Freeing every module takes 40 ms. After a crash, or with output unwritten, Python exits as usual."""
    if statuses:
        with suppress(OSError):
            sys.stdout.flush()
            os._exit(statuses[0])


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    try:
        options = parser.parse_args(arguments)
        if "command" not in options:
            parser.print_help()
            return 0
        with cluster(getattr(options, "cluster", None)):
            options.command(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted; Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"askwho: {harmless(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
