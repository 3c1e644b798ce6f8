"""The command that serves an index."""

import os
from typing import Any

from askwho.cli.options import Commands, Options, add_command, add_index
from askwho.cli.routing import add_notify, add_routing_options, routing_of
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
    add_notify(parser)
    add_routing_options(parser)
    add(
        "--sync-every",
        type=float,
        default=defaults.SYNC_MINUTES,
        metavar="MINUTES",
        help="how often a connected folder is pulled (default: %(default)g)",
    )
    add("--no-retraining", dest="retraining", action="store_false", help="ignore the refresh schedule")


def serve(options: Options) -> None:
    """Route new questions as they arrive: an HTTP API, webhooks and a page."""
    from askwho.service.config import Config

    names = ("host", "port", "notify", "retraining", "sync_every")
    secrets = {name: os.environ.get(f"ASKWHO_{name.upper()}") or None for name in _SECRETS}
    chosen: dict[str, Any] = {name: getattr(options, name) for name in names} | secrets
    config = Config(options.index, **routing_of(options), **chosen)
    try:
        from askwho.service.server import run
    except ModuleNotFoundError as error:
        raise InputError(
            f"serving needs {error.name}: in askwho's folder, run pip install '.[serve]'"
        ) from None
    run(config)
