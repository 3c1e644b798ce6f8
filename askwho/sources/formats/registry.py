"""The formats that askwho reads, in the order in which they may claim a file."""

from typing import Protocol

from askwho.sources.files.file import File
from askwho.sources.formats import table, yahoo
from askwho.sources.formats.discourse import export as discourse
from askwho.sources.formats.github import export as github
from askwho.sources.formats.mail import mbox as mail
from askwho.sources.formats.stackexchange import api as stackexchange_api
from askwho.sources.formats.stackexchange import dump as stackexchange_dump
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export
from askwho.sources.summary import Summary


class Format(Protocol):
    """What each format's module provides. The docstring of `askwho.sources.formats` explains it."""

    DESCRIPTION: str

    def claims(self, file: File) -> bool: ...

    def load(self, files: list[File], options: ReadOptions, summary: Summary) -> list[Export]: ...


# Tables come last, as they claim any CSV or JSON.
FORMATS: tuple[Format, ...] = (
    discourse,
    github,
    mail,
    yahoo,
    stackexchange_dump,
    stackexchange_api,
    table,
)
