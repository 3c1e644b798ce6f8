"""The command that serves an index."""

import os
from typing import Any

from askwho.cli.options import Commands, Options, add_command, add_index, positive
from askwho.errors import InputError

_SECRETS = ("token", "github_secret", "discourse_secret", "notify_secret")


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "serve", serve)
    parser.epilog = (
        f"Secrets come from the environment: {', '.join(f'ASKWHO_{name.upper()}' for name in _SECRETS)}."
    )
    add_index(parser)
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="any but loopback needs ASKWHO_TOKEN (default: 127.0.0.1)")
    add("--port", type=int, default=8000, help="0 takes a free one (default: 8000)")
    add(
        "--assign",
        type=positive,
        default=3,
        metavar="N",
        help="people for each question at a time (default: 3)",
    )
    add(
        "--daily-cap",
        type=positive,
        default=3,
        metavar="N",
        help="most questions for one person in a UTC day (default: 3)",
    )
    add(
        "--newcomers",
        type=float,
        default=0.0,
        metavar="SHARE",
        help="keep this share for promising newcomers",
    )
    add("--notify", metavar="URL", help="send each assignment here, signed with ASKWHO_NOTIFY_SECRET")
    add(
        "--wait",
        type=float,
        default=24.0,
        metavar="HOURS",
        help="for an answer, before asking more people (default: 24)",
    )
    add("--rounds", type=positive, default=2, metavar="N", help="of asking, before the fallback (default: 2)")
    add("--fallback", metavar="CONTACT", help="who is told when nobody answers")
    add("--no-retraining", dest="retraining", action="store_false", help="ignore the refresh schedule")


def serve(options: Options) -> None:
    """Route new questions as they arrive: an HTTP API, webhooks and a page."""
    from askwho import Limits
    from askwho.service.config import Config

    names = ("host", "port", "notify", "wait", "rounds", "fallback", "retraining")
    secrets = {name: os.environ.get(f"ASKWHO_{name.upper()}") or None for name in _SECRETS}
    chosen: dict[str, Any] = {name: getattr(options, name) for name in names} | secrets
    config = Config(
        options.index, limits=Limits(options.assign, options.daily_cap, options.newcomers), **chosen
    )
    try:
        from askwho.service.server import run
    except ModuleNotFoundError as error:
        raise InputError(
            f"serving needs {error.name}: in askwho's folder, run pip install '.[serve]'"
        ) from None
    run(config)
