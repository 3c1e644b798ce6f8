"""The `roster` command, which sets or lists the teams and the people who are added by hand."""

import time

from askwho.cli.options import Commands, Options, add_command, add_index, add_json
from askwho.cli.printing import print_json, print_table


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "roster", roster)
    add_index(parser)
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="replace it with this table of person, name, topics and teams"
    )
    add_json(parser)


def roster(options: Options) -> None:
    """List or set the roster, which confines tags to teams and adds newcomers with their topics."""
    from askwho import Router
    from askwho.assignment.roster import lines_in_file, roster_listing, set_roster

    router = Router.load(options.index)
    facts = router.cached.facts
    if options.file is not None:
        given = lines_in_file(options.file)
        with facts.database.transaction():
            set_roster(facts, router.people, given, time.time())
        # This erases the removed lines from the cache.
        router.cached.catch_up()
    lines = roster_listing(facts)
    if options.json:
        print_json(lines)
    elif lines:
        cells = [
            [line["person"], line["name"] or "", ", ".join(line["topics"]), ", ".join(line["teams"])]
            for line in lines
        ]
        print_table([list(lines[0]), *cells])
    else:
        print("The roster is empty.")
