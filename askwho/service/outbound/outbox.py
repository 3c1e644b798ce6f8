"""Sending notices to the configured address: at least once, with growing pauses."""

import asyncio
import json
import time
from collections import Counter
from typing import Any

import httpx

from askwho._util.html import web_link
from askwho._util.progress import logger
from askwho._util.text import shortened
from askwho._util.time import DAY, HOUR
from askwho.assignment.candidates import day_at
from askwho.retrieval.base import slots_of
from askwho.service.escalation import Routing
from askwho.service.live_index import stamp
from askwho.service.signing import signature
from askwho.store.queues import Notice

GIVE_UP_AFTER = 3 * DAY
LONGEST_PAUSE = HOUR
SECONDS_A_TRY = 10
_AT_ONCE = 8


class Outbox:
    def __init__(self, routing: Routing) -> None:
        self.routing, self.notices, self.config = routing, routing.notices, routing.config
        self.outcomes: Counter[str] = Counter()
        self.client = httpx.AsyncClient(timeout=None)

    async def send_due(self) -> None:
        while self.config.notify and (notices := self.notices.due(time.time(), _AT_ONCE)):
            await asyncio.gather(*map(self._send, notices))

    def _notice(self, question: str, person: str | None) -> dict[str, Any] | None:
        """Worded when it is sent, so that the outbox holds ids alone. None if it is no longer wanted."""
        routing, router, now = self.routing, self.routing.live.router, time.time()
        if not routing.is_open(question):
            return None
        post, holders = routing.live.post(question) or {}, routing.holders(question)
        about = {
            "id": question,
            "title": post.get("title") and shortened(post["title"]),
            "url": web_link(post.get("url")),
        }
        if person is None:
            return {"event": "fallback", "question": about, "contact": self.config.fallback, "asked": holders}
        query = routing.query(question, now)
        has_passed = any(holder["passed"] for holder in holders if holder["id"] == person)
        if has_passed or person in routing.limits.unavailable(day_at(now), query.tags()):
            return None
        reasons = next(iter(router.method().reasons(query, slots_of(router.index, [person]))), [])
        return {
            "event": "assignment",
            "question": about,
            "person": {"id": person, "name": routing.name(person), "reasons": reasons},
        }

    async def _send(self, queued: Notice) -> None:
        id, question, person, made_at, attempts = queued
        made = made_at / 1000
        self.routing.live.catch_up()
        try:
            outcome = "withdrawn"
            if notice := self._notice(question, person):
                body = json.dumps({"id": id, "created_at": stamp(made), **notice}).encode()
                outcome = "sent" if await self._post(id, body) else "failed"
        except Exception:
            # Left first in line, it would hold up all the others.
            logger.exception("A notice could not be made.")
            outcome = "failed"
        if outcome == "failed" and time.time() < made + GIVE_UP_AFTER:
            again = time.time() + min(2.0 ** min(attempts, 20), LONGEST_PAUSE)
            self.notices.retry(id, again)
        else:
            outcome = "abandoned" if outcome == "failed" else outcome
            self.notices.remove(id)
        self.outcomes[outcome] += 1

    async def _post(self, id: str, body: bytes) -> bool:
        headers = {
            "Content-Type": "application/json",
            "X-Askwho-Delivery": id,
            "X-Askwho-Signature": signature(self.config.notify_secret or "", body),
        }
        try:
            async with (
                asyncio.timeout(SECONDS_A_TRY),
                self.client.stream("POST", self.config.notify or "", content=body, headers=headers) as reply,
            ):
                problem = None if reply.is_success else f"status {reply.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            # Its message might hold the address, which often has a key in it.
            problem = type(error).__name__
        if problem:
            logger.warning("A notice was not delivered: %s", problem)
        return problem is None
