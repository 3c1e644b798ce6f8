"""The choices that a user can make about reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from askwho.errors import InputError

Columns: TypeAlias = Mapping[str, str | Sequence[str]]


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read`, as the formats receive them.

    Attributes:
        columns: For each column of ours, its name or names in the user's tables.
        pull_requests: Whether GitHub pull requests are read as questions.
        site: The name of the site, for sources that do not name their own.
    """

    columns: Columns = field(default_factory=dict)
    pull_requests: bool = False
    site: str | None = None
    # The posts are questions to route, so an export need not have answers, authors or dates.
    questions_only: bool = False
    # The column names of the tables of documents, which `columns` may refer to as well.
    document_header: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.site is not None and self.site.split() != [self.site]:
            raise InputError(f"the site {self.site!r} becomes part of ids; give a name without spaces")
