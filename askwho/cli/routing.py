"""The routing options of `connect`, `sync` and `serve`. `connect` saves them, and the others override them.

To add one, give it a line in `add_routing_options` and a field of the same name in `DispatchSettings`.
Its default must be None and its value fit for JSON, and it must not be a secret.
"""

import argparse
from dataclasses import fields
from typing import Any

from askwho.cli.options import Options, add_daily_limits, add_first_wait, add_holdout, add_policy, positive
from askwho.dispatch import defaults


def add_routing_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("routing (`connect` saves these, and `sync` and `serve` override them)")
    add = group.add_argument
    add("--assign", type=positive, metavar="N", help="people for each question in a round (default: 3)")
    add_daily_limits(group)
    add_policy(group)
    add_first_wait(group)
    add(
        "--wait",
        type=float,
        metavar="HOURS",
        help=f"how long to wait for an answer before asking more people (default: {defaults.WAIT_HOURS:g})",
    )
    add(
        "--rounds",
        type=positive,
        metavar="N",
        help=f"rounds of asking before the fallback is told (default: {defaults.ROUNDS})",
    )
    add("--fallback", metavar="CONTACT", help="who is told when nobody answers")
    add_holdout(group)


def add_notify(parser: argparse.ArgumentParser) -> None:
    """Add --notify. It is never saved, since such an address often holds a key."""
    parser.add_argument(
        "--notify", metavar="URL", help="send each assignment here, signed with ASKWHO_NOTIFY_SECRET"
    )


def _unset_options() -> dict[str, Any]:
    parser = argparse.ArgumentParser()
    add_routing_options(parser)
    return vars(parser.parse_args([]))


def given_routing(options: Options) -> dict[str, Any]:
    """Return the routing options that are on the command line, by name."""
    return {name: value for name in _unset_options() if (value := getattr(options, name)) is not None}


def routing_fields(routing: dict[str, Any]) -> dict[str, Any]:
    """Turn routing options into the arguments of `DispatchSettings`."""
    from askwho.assignment.limits import Limits
    from askwho.dispatch.settings import DispatchSettings

    names = {field.name for field in fields(DispatchSettings)}
    limits = Limits.from_options(routing)
    return {name: value for name, value in routing.items() if name in names} | {"limits": limits}


def routing_of(options: Options) -> dict[str, Any]:
    """Return the arguments of `DispatchSettings` from the folder's saved options and the command line's."""
    from askwho.store.connection import saved_routing
    from askwho.store.directory import Directory
    from askwho.store.migrations import open_facts

    return routing_fields(saved_routing(open_facts(Directory(options.index))) | given_routing(options))
