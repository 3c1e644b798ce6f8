"""The command that writes the router's features."""

from askwho.cli.options import Commands


def add_commands(commands: Commands) -> None:
    pass
