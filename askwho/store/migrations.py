"""Opening a folder's facts, after bringing an older format up to date."""

from askwho.store.directory import Directory
from askwho.store.facts import Facts


def open_facts(directory: Directory) -> Facts:
    """The facts of an existing index."""
    directory.require_index()
    return directory.connect()
