"""The commands that follow a live community: connect and sync."""

import os

from askwho.cli.options import Commands, Options, add_command
from askwho.cli.routing import add_notify, add_routing_options, given_routing, routing_fields, routing_of


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "connect", connect)
    parser.add_argument("url", metavar="URL", help="the address of a forum, repository, site or list archive")
    parser.add_argument("--out", required=True, metavar="DIR", help="a new folder, or an index of that site")
    parser.add_argument("--platform", metavar="NAME", help="such as discourse (default: recognised)")
    add_routing_options(parser)

    parser = add_command(commands, "sync", sync)
    parser.add_argument("index", metavar="DIR", help="a folder made by `askwho connect`")
    parser.add_argument("--dry-run", action="store_true", help="show what would be sent, and send nothing")
    add_notify(parser)
    add_routing_options(parser)


def connect(options: Options) -> None:
    """Fetch a whole community from its URL, index it, and remember where it is. Repeat it to resume."""
    from askwho.dispatch.connecting import connect_folder
    from askwho.dispatch.first_wait import choose_first_wait
    from askwho.dispatch.settings import DispatchSettings
    from askwho.router import Router
    from askwho.store.connection import save_routing, saved_routing
    from askwho.store.directory import Directory

    given = given_routing(options)
    # A bad option is refused before the long pull.
    DispatchSettings(**routing_fields(given))
    cached = connect_folder(Directory(options.out), options.url, options.platform, given)
    router = Router(cached)
    router.warm_up()
    print(f"{options.out}: {router}")
    hours, reason = saved_routing(cached.facts).get("first_wait"), None
    if hours is None:
        hours, reason = choose_first_wait(cached.facts)
        save_routing(cached.facts, {"first_wait": hours})
    why = f": {reason}" if reason else ""
    print(f"A question waits {hours:g} h before anybody is asked{why}. --first-wait HOURS changes that.")
    print(f"Nothing has been sent. To see what would be: askwho sync {options.out} --dry-run")


def sync(options: Options) -> None:
    """Fetch what changed in a connected community, route the questions that are due, and deliver."""
    from askwho.dispatch import syncing
    from askwho.dispatch.settings import DispatchSettings
    from askwho.store.directory import Directory

    secret = os.environ.get("ASKWHO_NOTIFY_SECRET") or None
    settings = DispatchSettings(**routing_of(options), notify=options.notify, notify_secret=secret)
    print(syncing.sync(Directory(options.index), settings, options.dry_run))
