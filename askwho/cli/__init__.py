"""The command line: argument parsing and printing.

Each module adds a group of commands with `add_commands`. A command imports its libraries only when it
runs, so that it does not pay for those of the others.
"""

import argparse
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from askwho._util.progress import logger, make_harmless
from askwho._util.text import harmless
from askwho.cli import (
    ask,
    channel,
    collection,
    community,
    compare,
    connect,
    eval,
    export,
    features,
    impact,
    index,
    merge,
    roster,
    serve,
)
from askwho.dask_cluster import cluster
from askwho.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    """Reports a usage error in one line, like any other bad input."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see: {self.prog} --help)")


class _Version(argparse.Action):
    """Looks the version up only on request, as importlib.metadata is slow to import."""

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
    for group in (
        connect,
        index,
        merge,
        roster,
        ask,
        eval,
        compare,
        collection,
        features,
        community,
        channel,
        serve,
        impact,
        export,
    ):
        group.add_commands(commands)
    return parser


def start() -> int:
    """Set up logging and garbage collection for the installed `askwho` command, and run `main`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logging.getLogger("uvicorn.error").addFilter(make_harmless)
    # Imports create many objects and little garbage. Frequent collection would slow short commands down.
    gc.set_threshold(200_000)
    status = main()
    # Frozen objects are left out of the garbage collections that Python runs as it shuts down.
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command.

    Args:
        arguments: The command line without the program's name. The default is this process's own.

    Returns:
        The exit status: 0 for success, 2 for bad input and 130 after Ctrl-C.
    """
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
        # The reader, such as `head`, has closed the pipe. Without this, the flush at exit would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"askwho: {harmless(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
