"""The commands that follow a live community: connect and sync."""

import os
from typing import TYPE_CHECKING

from askwho._util.text import MAX_TITLE, harmless
from askwho.cli.linked_models import erase_deleted_in_models
from askwho.cli.options import Commands, Options, add_command
from askwho.cli.routing import add_notify, add_routing_options, given_routing, routing_fields, routing_of

if TYPE_CHECKING:
    from askwho.dispatch.syncing import SyncReport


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
    from askwho.dispatch.settings import DispatchSettings
    from askwho.router import Router
    from askwho.store.connection import saved_routing
    from askwho.store.directory import Directory

    given = given_routing(options)
    # A bad option is refused before the long pull.
    DispatchSettings(**routing_fields(given))
    cached, reason = connect_folder(Directory(options.out), options.url, options.platform, given)
    router = Router(cached)
    router.warm_up()
    print(f"{options.out}: {router}")
    hours = saved_routing(cached.facts)["first_wait"]
    why = f": {reason}" if reason else ""
    print(f"A question waits {hours:g} h before anybody is asked{why}. --first-wait HOURS changes that.")
    print(f"To see who would be asked, without sending anything: askwho sync {options.out} --dry-run")


def sync(options: Options) -> None:
    """Fetch what changed in a connected community, route the questions that are due, and deliver."""
    from askwho.dispatch import syncing
    from askwho.dispatch.connecting import require_finished
    from askwho.dispatch.settings import DispatchSettings
    from askwho.store.directory import Directory

    require_finished(Directory(options.index))
    secret = os.environ.get("ASKWHO_NOTIFY_SECRET") or None
    settings = DispatchSettings(**routing_of(options), notify=options.notify, notify_secret=secret)
    Directory(options.index).require_index()
    try:
        report = syncing.sync(Directory(options.index), settings, options.dry_run)
    finally:
        # A pull that finds its community private takes the posts out, and then fails.
        erase_deleted_in_models(options.index)
    if report is None:
        print("Another sync is running on this folder, so this one did nothing.")
        return
    pulled = ", ".join(f"{report.pulled[kind]:,} {kind}" for kind in ("new", "edited", "deleted"))
    documents = f"; documents: {report.pulled['documents']:,}" if report.pulled["documents"] else ""
    print(f"Posts: {pulled}{documents}.")
    if options.dry_run:
        _print_preview(report)
    elif report.channel:
        others = "".join(f", {count:,} {kind}" for kind, count in report.outcomes.items() if kind != "sent")
        print(f"Notifications ({report.channel}): {report.outcomes['sent']:,} sent{others}.")
        if report.outcomes["failed"] or report.outcomes["abandoned"]:
            print(harmless(f"For the causes, run: askwho deliveries {options.index}"))
    if not report.channel:
        print("No channel is configured, so nobody is asked. To add one, see: askwho channel --help")


def _print_preview(report: "SyncReport") -> None:
    for message in report.messages:
        person = message.data.get("person")
        who = person["name"] if person else f"the fallback, {message.data['contact']}"
        print(f"\nTo {harmless(who)}: {harmless(message.subject)}")
        for line in message.body.strip().split("\n"):
            print(f"    {harmless(line)}".rstrip())
    if report.unsent:
        print("\nOpen questions that nobody would be sent now:")
    for title, url, reason in report.unsent:
        print(f"    {harmless(title, MAX_TITLE)}: {harmless(reason)}" + (f"  {harmless(url)}" if url else ""))
    count, through = len(report.messages), f" through {report.channel}" if report.channel else ""
    print(
        f"\nDry run: {count:,} message{'s' * (count != 1)} would go{through}. Nothing was assigned or sent."
    )
