"""The commands for one's own test collection."""

from askwho.cli.options import Commands


def add_commands(commands: Commands) -> None:
    pass
