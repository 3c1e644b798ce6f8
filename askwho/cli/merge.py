"""The `merge` command, which joins the accounts of one person."""

import json

from askwho._util.progress import logger
from askwho._util.text import counted, harmless, shortened
from askwho.cli.options import Commands, Options, add_command, add_index, add_json
from askwho.errors import InputError


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "merge", merge)
    add_index(parser)
    people = parser.add_argument(
        "people", nargs="+", default=[], metavar="PERSON", help="ids or names; the first one's id is kept"
    )
    # With nargs="*", argparse would refuse people who follow an option, as in `DIR --undo A B`.
    people.required = False
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--undo", action="store_true", help="separate these accounts again")
    action.add_argument("--suggest", action="store_true", help="list likely pairs, and change nothing")
    add_json(parser)


def merge(options: Options) -> None:
    """Treat several accounts as one person, undo that, or list the accounts that may be one."""
    from askwho import merging

    if options.suggest:
        _suggest(options)
        return
    accounts = (merging.unmerge if options.undo else merging.merge)(options.index, *options.people)
    if options.json:
        print(json.dumps({"accounts": accounts}))
    elif options.undo:
        print(harmless(f"{options.index}: separated {', '.join(accounts)}"))
    else:
        print(harmless(f"{options.index}: {', '.join(accounts)} are one person, with the id {accounts[0]}"))


def _suggest(options: Options) -> None:
    from askwho.merging import suggest_merges

    if options.people:
        raise InputError("--suggest looks at everybody: give it no PERSON")
    pairs = suggest_merges(options.index)
    if options.json:
        print(json.dumps([pair._asdict() for pair in pairs]))
        return
    for pair in pairs:
        one, other = (
            f"{shortened(name, 60)} ({counted(posts, 'post')})"
            for name, posts in zip(pair.names, pair.posts, strict=True)
        )
        print(harmless(f"{' '.join(pair.ids)}  {one} and {other}: {pair.grounds}"))
    logger.info("%s. To join one: askwho merge DIR ID ID", counted(len(pairs), "likely pair"))
