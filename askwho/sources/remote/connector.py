"""The interface for pulling a community from its URL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from askwho.sources.schema import Posts

# Where a pull has got to, as a JSON object. It is empty before the first pull.
Cursor = dict[str, Any]


@dataclass
class Page:
    """One step of a pull. It is stored in one transaction with its cursor, so a pull can resume after it.

    Ids are the site's own, as its export would give them.

    Attributes:
        posts: Posts as they stand now, with their side tables and documents, or None.
        cursor: The cursor to go on from, or None to leave it as it is.
        whole_threads: Questions of which `posts` has every reply. Held replies that it lacks were deleted.
        gone: Questions that are deleted, moved away or no longer public. Their threads are taken out.
        gone_tags: Tags of categories that are no longer public. Every question with one of them is gone.
        gone_prefix: Every thread and document whose id begins with this is taken out.
        is_site_gone: Whether the whole site is no longer public. All its posts are taken out.
        readers: For the questions whose ids begin with a key, the only accounts that may be asked, or None
            for anybody.
        assignees: The accounts that the platform shows as assigned to each question. If askwho asked them
            all itself, the question's hold "assigned" is dropped.
    """

    posts: Posts | None = None
    cursor: Cursor | None = None
    whole_threads: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    gone_tags: list[str] = field(default_factory=list)
    gone_prefix: str | None = None
    is_site_gone: bool = False
    readers: dict[str, list[str] | None] = field(default_factory=dict)
    assignees: dict[str, list[str]] = field(default_factory=dict)


class Connector(ABC):
    """Reads one community, within its platform's rate limits. Keys come from `environment`.

    Its methods raise `PlatformError` if the platform cannot be reached or refuses.
    """

    platform: ClassVar[str]

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        self.url, self.environment = url, environment

    @classmethod
    @abstractmethod
    def recognises(cls, url: str) -> bool:
        """Whether the URL is one of this platform's. It may send a request without a key to that host."""

    @abstractmethod
    def pull(self, cursor: Cursor) -> Iterator[Page]:
        """Yield what has changed since the cursor, or with an empty one the whole community."""

    def reread(self, questions: Sequence[str]) -> Iterator[Page]:
        """Yield these threads as they stand now, with the edits and deletions that `pull` cannot see.

        It is called for recent and open questions, and just before a notification goes. A platform whose
        posts never change need not implement it.
        """
        return iter(())
