"""Which state of which folder a router stands on, and so how little of it has to be written."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from askwho.errors import InputError
from askwho.index.batch import Batch
from askwho.index.folder import Folder, Version

# Opening an index replays its journal, so a long one is folded into a new snapshot.
MAX_JOURNAL_UPDATES = 50
MAX_JOURNAL_SHARE = 0.02
MIN_JOURNAL_POSTS = 2000


@dataclass
class Origin:
    """`unsaved` holds the updates since. It is None after a change that a journal cannot hold."""

    place: str | None = None
    version: Version | None = None
    posts_in_snapshot: int = 0
    unsaved: list[list[Batch]] | None = field(default=None, repr=False)

    @classmethod
    def at(cls, folder: Folder, version: Version, posts_in_snapshot: int) -> "Origin":
        return cls(os.path.realpath(folder.path), version, posts_in_snapshot, [])

    def is_in(self, folder: Folder) -> bool:
        """Refuses a folder that has moved on, since saving would undo another writer's work."""
        version = folder.version()
        if version is None or self.place != os.path.realpath(folder.path):
            return False
        if version != self.version:
            raise InputError(
                f"{folder.path}: another writer changed this index; load it again and repeat the update"
            )
        return True

    def write(self, folder: Folder, posts: int, state: Callable[[], dict[str, Any]]) -> "Origin":
        """With the folder locked: add to its journal if that stays short, or else write the whole state."""
        if (
            self.is_in(folder)
            and self.version is not None
            and self.unsaved is not None
            and self.version.updates + len(self.unsaved) <= MAX_JOURNAL_UPDATES
            and posts - self.posts_in_snapshot <= max(MIN_JOURNAL_POSTS, MAX_JOURNAL_SHARE * posts)
        ):
            return self.at(folder, folder.append(self.version, self.unsaved), self.posts_in_snapshot)
        return self.at(folder, folder.replace(state()), posts)
