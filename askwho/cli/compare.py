"""The command that compares run files."""

from askwho.cli.options import Commands


def add_commands(commands: Commands) -> None:
    pass
