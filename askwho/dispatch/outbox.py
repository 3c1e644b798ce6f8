"""A transactional outbox: delivers queued notifications at least once, with exponential backoff."""

import asyncio
import time
from collections import Counter

from askwho._util.html import web_link
from askwho._util.progress import logger
from askwho._util.text import shortened
from askwho._util.time import DAY, HOUR
from askwho.assignment.candidates import day_at
from askwho.dispatch.base import Channel, DeliveryError, Message
from askwho.dispatch.dispatcher import Dispatcher
from askwho.retrieval.base import slots_of
from askwho.retrieval.results import as_explanation
from askwho.store.queues import Notification
from askwho.store.rows import iso_time

GIVE_UP_AFTER = 3 * DAY
MAX_BACKOFF = HOUR
_CONCURRENT_SENDS = 8


class Outbox:
    """Sends the dispatcher's queued notifications through a channel. Without one, they stay queued.

    `outcomes` counts the attempts by how they ended: "sent", "failed" (to be retried), "abandoned"
    (failed for the last time) or "withdrawn" (no longer needed).
    """

    def __init__(self, dispatcher: Dispatcher, channel: Channel | None) -> None:
        self.dispatcher, self.channel = dispatcher, channel
        self.notifications = dispatcher.notifications
        self.outcomes: Counter[str] = Counter()

    async def send_due(self) -> None:
        """Make one attempt at every notification that is due."""
        if self.channel is None:
            return
        while due := self.notifications.due(time.time(), _CONCURRENT_SENDS):
            await asyncio.gather(*(self._process(queued, self.channel) for queued in due))

    async def _process(self, queued: Notification, channel: Channel) -> None:
        self.dispatcher.live.catch_up()
        outcome = await self._attempt(queued, channel)
        if outcome == "failed" and time.time() >= queued.created_at / 1000 + GIVE_UP_AFTER:
            outcome = "abandoned"
        if outcome == "failed":
            self.notifications.retry(queued.id, time.time() + min(2**queued.attempts, MAX_BACKOFF))
        else:
            self.notifications.remove(queued.id)
        self.outcomes[outcome] += 1

    async def _attempt(self, queued: Notification, channel: Channel) -> str:
        try:
            content = self._content(queued.question, queued.person)
            if content is None:
                return "withdrawn"
            await channel.send({"id": queued.id, "created_at": iso_time(queued.created_at), **content})
        except DeliveryError as error:
            logger.warning("A notification was not delivered: %s", error)
            return "failed"
        except Exception:
            # It must be postponed too, or it would stay at the head of the queue and block the others.
            logger.exception("A notification could not be made.")
            return "failed"
        return "sent"

    def _content(self, question: str, person: str | None) -> Message | None:
        """Return what a notification says, or None if it is no longer needed.

        The text is looked up only now, so that the queue holds nothing that a deletion would have to erase.
        """
        dispatcher, router, now = self.dispatcher, self.dispatcher.live.router, time.time()
        if not dispatcher.is_open(question):
            return None
        post, assignees = dispatcher.live.post(question) or {}, dispatcher.assignees(question)
        about = {
            "id": question,
            "title": post.get("title") and shortened(post["title"]),
            "url": web_link(post.get("url")),
        }
        if person is None:
            return {
                "event": "fallback",
                "question": about,
                "contact": dispatcher.config.fallback,
                "asked": assignees,
            }
        query = dispatcher.query(question, now)
        person = router.index.history.main_id(person)
        has_passed = any(assignee["passed"] for assignee in assignees if assignee["id"] == person)
        if has_passed or person in dispatcher.limits.unavailable(day_at(now), query.tags()):
            return None
        explained = router.method().reasons(query, slots_of(router.index, [person]))
        reasons = [as_explanation(reason).text for own in explained for reason in own]
        return {
            "event": "assignment",
            "question": about,
            "person": {"id": person, "name": dispatcher.name(person), "reasons": reasons},
        }
