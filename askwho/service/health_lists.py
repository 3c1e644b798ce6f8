"""Keeps the community-health lists, which a child process computes. Nothing of them is written to disk."""

import asyncio
import json
import sys
import time
from subprocess import DEVNULL, PIPE
from typing import Any, NamedTuple

from askwho._util.html import web_link
from askwho._util.progress import logger
from askwho._util.text import shortened
from askwho._util.time import HOUR, MINUTE
from askwho.community.findings import HEADINGS, post_digest
from askwho.dispatch.live_index import LiveIndex, iso_timestamp
from askwho.store.schema import NAMES

SHOWN = 10
# New lists are due after this many changed rows, or after any change once they are `MAX_AGE` old.
MAX_CHANGES = 100
MAX_AGE = HOUR
PAUSE_AFTER_FAILURE = 5 * MINUTE
# A list arrives as one line, which quotes titles and names of any length.
_MAX_LINE_SIZE = 2**30


class _Made(NamedTuple):
    """The child's output, with the time, edition and change number of the facts when it started."""

    lists: list[dict[str, Any]]
    time: float
    edition: str | None
    change: int


class HealthLists:
    """The latest lists of a served folder. They are first made when somebody asks for them."""

    def __init__(self, live: LiveIndex) -> None:
        self.live = live
        self._made: _Made | None = None
        # The lists that the running child has finished. They are shown while there are no others.
        self._so_far: _Made | None = None
        self._task: asyncio.Task[None] | None = None
        self._failed_at: float | None = None

    def current(self, now: float) -> dict[str, Any]:
        """Return the reply to `GET /v1/community/health`, and start on new lists if they are due."""
        if self._made and self._made.edition != self.live.facts.edition:
            # Somebody has been forgotten, or the folder has been indexed anew.
            self._made = None
        if not self._is_making and self._is_due(now):
            self._task = asyncio.create_task(self._make(now))
        shown = self._made or self._so_far
        lists = shown.lists if shown and shown.edition == self.live.facts.edition else []
        return {
            "made_at": self._made and iso_timestamp(self._made.time),
            "making": self._is_making,
            "failed": self._failed_at is not None and not self._is_making,
            "lists": list(map(self._shown, lists)),
        }

    async def stop(self) -> None:
        """End the child process, if there is one."""
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    @property
    def _is_making(self) -> bool:
        return self._task is not None and not self._task.done()

    def _is_due(self, now: float) -> bool:
        if self._failed_at is not None and now < self._failed_at + PAUSE_AFTER_FAILURE:
            return False
        if self._made is None:
            return True
        changes = self.live.facts.last_change - self._made.change
        return changes >= MAX_CHANGES or (changes > 0 and now >= self._made.time + MAX_AGE)

    async def _make(self, now: float) -> None:
        self._so_far = made = _Made([], now, self.live.facts.edition, self.live.facts.last_change)
        command = sys.executable, "-P", "-m", "askwho.community.index_lists", str(self.live.directory.path)
        # A new session keeps Ctrl-C from reaching the child. The service ends it in `stop`.
        child = await asyncio.create_subprocess_exec(
            *command, stdin=DEVNULL, stdout=PIPE, start_new_session=True, limit=_MAX_LINE_SIZE
        )
        assert child.stdout is not None
        try:
            # A child that is killed may leave an unfinished line.
            while (line := await child.stdout.readline()).endswith(b"\n"):
                made.lists.append(json.loads(line))
            await child.wait()
        except asyncio.CancelledError:
            child.kill()
            await child.wait()
            raise
        self._so_far = None
        if child.returncode:
            logger.warning("Making the community-health lists failed, with exit status %s.", child.returncode)
            self._failed_at = time.time()
        else:
            self._made, self._failed_at = made, None

    def _shown(self, made: dict[str, Any]) -> dict[str, Any]:
        look_up = self._person if made["about_people"] else self._post
        findings = [
            {key: finding[key] for key in ("id", "chance", "reasons")} | present
            for finding in made["findings"]
            if (present := look_up(finding))
        ]
        return made | {"heading": HEADINGS[made["task"]], "findings": findings[:SHOWN]}

    def _person(self, finding: dict[str, Any]) -> dict[str, Any]:
        id = finding["id"]
        row = self.live.facts.current(NAMES, [id]).get(id)
        return {"name": shortened(row.name if row else id), "url": None}

    def _post(self, finding: dict[str, Any]) -> dict[str, Any] | None:
        """Return a listed post's present title and link, or None if it is closed, deleted or edited.

        The reasons may quote words of the post, so they must not outlive its text.
        """
        post = self.live.facts.post(finding["id"])
        if post is None or post.deleted_at or post.closed_at:
            return None
        question = self.live.facts.post(post.parent_id) if post.parent_id else post
        if question is None or question.deleted_at or post_digest(post.title, post.body) != finding["digest"]:
            return None
        title = shortened(question.title or f"question {question.id}")
        return {"name": f"Re: {title}" if post.parent_id else title, "url": web_link(post.url)}
