"""The commands that choose how people are notified, list deliveries, and opt somebody out."""

import os
import shutil
from dataclasses import asdict
from typing import TYPE_CHECKING

from askwho._util.progress import logger
from askwho._util.text import counted, harmless
from askwho.cli.options import Commands, Options, add_command, add_index, add_json
from askwho.cli.printing import print_json, print_table
from askwho.errors import InputError

if TYPE_CHECKING:
    from askwho.store.facts import Facts

DIGEST_HOUR = 8


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "channel", channel)
    parser.epilog = "With a NAME, the whole setting is replaced. Secrets come from the environment."
    add_index(parser)
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="such as email, slack or discourse-message; off for none")
    add(
        "--digest",
        nargs="?",
        type=int,
        const=DIGEST_HOUR,
        metavar="HOUR",
        help=f"send each person one message a day, at this UTC hour (default: {DIGEST_HOUR})",
    )
    add("--public-url", metavar="URL", help="where people reach `askwho serve`, for signed links")
    add("--operator", metavar="TEXT", help="whom to tell in order to stop, in messages without links")
    add("--url", metavar="URL", help="the community's address (default: the one that it was connected from)")
    add("--contacts", metavar="FILE", help="replace the contacts with this table of person, email, slack_id")
    add("--templates", action="store_true", help="copy the templates to DIR/templates, for editing")
    add_json(parser)

    parser = add_command(commands, "deliveries", deliveries)
    add_index(parser)
    add_json(parser)

    parser = add_command(commands, "opt-out", opt_out)
    add_index(parser)
    parser.add_argument("person", metavar="PERSON", help="an id, a name, or an address in the contacts")
    parser.add_argument("--undo", action="store_true", help="ask them again")


def channel(options: Options) -> None:
    """Choose, show or turn off the channel through which people are notified."""
    from askwho.dispatch.channel_settings import ChannelSettings, save_channel, saved_channel
    from askwho.dispatch.composing import Wording
    from askwho.dispatch.contacts_file import read_contacts
    from askwho.dispatch.templating import FOLDER, PACKAGED
    from askwho.store.contacts import Contacts
    from askwho.store.directory import Directory
    from askwho.store.migrations import open_facts

    directory = Directory(options.index)
    facts, is_setting = open_facts(directory), options.name not in (None, "off")
    chosen = (options.digest, options.public_url, options.operator)
    if not is_setting and any(value is not None for value in (options.url, *chosen)):
        raise InputError(
            "--digest, --public-url, --operator and --url belong to a channel: give its NAME too"
        )
    settings = None if options.name else saved_channel(facts)
    if is_setting:
        settings = ChannelSettings(options.name, _community_url(options, facts), *chosen)
    if settings:
        opened = settings.open(os.environ)
        opened.close()
        Wording(directory.path, settings, opened, os.environ).examples()
    contacts = read_contacts(options.contacts, directory) if options.contacts else None
    with facts.database.transaction():
        if contacts is not None:
            Contacts(facts).replace(contacts)
        if is_setting and opened.needs_contacts and not len(Contacts(facts)):
            raise InputError(f"{options.name} needs people's addresses: give a table with --contacts")
        if options.name:
            save_channel(facts, settings)
    if options.templates:
        (folder := directory.path / FOLDER).mkdir(exist_ok=True)
        for template in PACKAGED.glob("*.txt"):
            if not (folder / template.name).exists():
                shutil.copy(template, folder)
        logger.info("The templates are in %s.", folder)
    count = len(Contacts(facts))
    if options.json:
        print_json({"channel": settings and asdict(settings), "contacts": count})
    elif settings is None:
        print(harmless(f"{options.index}: no channel, so nothing is sent; {counted(count, 'contact')}"))
    else:
        hour = settings.digest_hour
        when = "at once" if hour is None else f"as a daily digest at {hour:02}:00 UTC"
        print(harmless(f"{options.index}: sends by {settings.name}, {when}; {counted(count, 'contact')}"))
        if settings.public_url:
            print(harmless(f"Signed links lead to {settings.public_url}, where `askwho serve` must answer."))
        else:
            print("There are no signed links. If somebody asks to stop, run: askwho opt-out DIR PERSON")


def _community_url(options: Options, facts: "Facts") -> str:
    from askwho.sources.formats.channels import channel_class
    from askwho.store.connection import connection_of

    connection = connection_of(facts)
    if channel_class(options.name).is_on_community:
        return str(options.url or (connection.url if connection else ""))
    if options.url:
        raise InputError(f"{options.name} takes its server's address from the environment: leave --url out")
    return ""


def deliveries(options: Options) -> None:
    """List the notifications that are waiting or have failed, with the cause."""
    from askwho.store.directory import Directory
    from askwho.store.migrations import open_facts
    from askwho.store.queues import Notifications

    rows = Notifications(open_facts(Directory(options.index)).database).listing()
    if options.json:
        print_json(rows)
    elif rows:
        columns = ("status", "created_at", "question", "person", "attempts", "cause")
        shown = [row | {"person": row["person"] or "(fallback)", "cause": row["cause"] or ""} for row in rows]
        print_table([columns, *([str(row[column]) for column in columns] for row in shown)])
    else:
        print("No notification is waiting, and none has failed.")


def opt_out(options: Options) -> None:
    """Never ask this person again. Their other limits are kept."""
    from dataclasses import replace

    from askwho.assignment.limits import Preferences
    from askwho.assignment.recording import own_limits
    from askwho.router import Router
    from askwho.store.assignments import Assignments
    from askwho.store.contacts import Contacts
    from askwho.store.directory import Directory
    from askwho.store.migrations import open_facts

    facts = open_facts(Directory(options.index))
    named = Contacts(facts).with_address(options.person) or [options.person]
    resolver = Router.load(options.index).people
    for person in dict.fromkeys(map(resolver.resolve, named)):
        with facts.database.transaction():
            if not Assignments(facts).not_forgotten([person]):
                raise InputError("that person is forgotten, and is never asked")
            own = replace(own_limits(facts).get(person, Preferences()), opt_out=not options.undo)
            Assignments(facts).set_own_limits(person, None if own == Preferences() else own.as_json())
        print(
            harmless(f"{options.index}: {person} {'may be' if options.undo else 'will not be'} asked again")
        )
