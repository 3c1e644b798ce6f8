"""The command that serves an index."""

import os
from typing import Any

from askwho.cli.options import (
    Commands,
    Options,
    add_command,
    add_daily_limits,
    add_holdout,
    add_index,
    given_limits,
    positive,
)
from askwho.dispatch import defaults
from askwho.errors import InputError

_SECRETS = ("token", "github_secret", "discourse_secret", "notify_secret")


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "serve", serve)
    parser.epilog = (
        f"Secrets come from the environment: {', '.join(f'ASKWHO_{name.upper()}' for name in _SECRETS)}."
    )
    add_index(parser)
    add = parser.add_argument
    add("--host", default=defaults.HOST, help="any but loopback needs ASKWHO_TOKEN (default: %(default)s)")
    add("--port", type=int, default=defaults.PORT, help="0 takes a free one (default: %(default)s)")
    add("--assign", type=positive, metavar="N", help="people for each question in a round (default: 3)")
    add_daily_limits(parser)
    add_holdout(parser)
    add("--notify", metavar="URL", help="send each assignment here, signed with ASKWHO_NOTIFY_SECRET")
    add(
        "--wait",
        type=float,
        default=defaults.WAIT_HOURS,
        metavar="HOURS",
        help="how long to wait for an answer before asking more people (default: %(default)g)",
    )
    add(
        "--rounds",
        type=positive,
        default=defaults.ROUNDS,
        metavar="N",
        help="rounds of asking before the fallback is told (default: %(default)s)",
    )
    add("--fallback", metavar="CONTACT", help="who is told when nobody answers")
    add("--no-retraining", dest="retraining", action="store_false", help="ignore the refresh schedule")


def serve(options: Options) -> None:
    """Route new questions as they arrive: an HTTP API, webhooks and a page."""
    from askwho.service.config import Config

    names = ("host", "port", "notify", "wait", "rounds", "fallback", "retraining")
    secrets = {name: os.environ.get(f"ASKWHO_{name.upper()}") or None for name in _SECRETS}
    chosen: dict[str, Any] = {name: getattr(options, name) for name in names} | secrets
    config = Config(options.index, limits=given_limits(options), holdout=options.holdout or 0, **chosen)
    try:
        from askwho.service.server import run
    except ModuleNotFoundError as error:
        raise InputError(
            f"serving needs {error.name}: in askwho's folder, run pip install '.[serve]'"
        ) from None
    run(config)
