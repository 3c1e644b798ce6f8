"""The figures of the page's overview: waiting questions, load, thin topics, deliveries and the last sync."""

from collections import Counter
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from askwho._util.text import shortened
from askwho._util.time import DAY
from askwho.dispatch.backlog import STATES, State, backlog_states
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import LiveIndex, iso_timestamp
from askwho.retrieval.people.coverage import TopicCoverage
from askwho.service import schemas
from askwho.store.connection import is_connected, last_sync
from askwho.store.schema import POSTS


class QuestionSummary(BaseModel):
    open: int
    this_week: int = Field(description="Open questions that were asked in the last seven days.")
    oldest_at: str | None
    states: dict[State, int]


class LoadSummary(BaseModel):
    today: int = Field(description="Invitations on this UTC day.")
    people: int = Field(description="People who were invited in the last seven UTC days.")
    full: int = Field(description="Those of them who were invited today and have reached their cap.")
    busiest: list[schemas.Load] = Field(description="People over their cap come first, then the full ones.")


class TopicSummary(BaseModel):
    summary: str
    judged: int = Field(description="Topics with enough recent questions to be judged.")
    thin: int
    topics: list[TopicCoverage]


class Trouble(schemas.Delivery):
    title: str | None
    name: str | None


class DeliverySummary(BaseModel):
    waiting: int
    retrying: int
    failed: int
    troubles: list[Trouble] = Field(description="The failed and retried notifications, newest first.")


class Freshness(BaseModel):
    connected: bool
    succeeded_at: str | None = Field(description="When the last good sync began.")
    error: str | None = Field(description="Why the latest sync failed, if it did.")
    last_post_at: str | None


class Overview(BaseModel):
    now: str
    questions: QuestionSummary
    load: LoadSummary
    topics: TopicSummary
    deliveries: DeliverySummary
    sync: Freshness


def overview(dispatcher: Dispatcher, now: float, limit: int) -> dict[str, Any]:
    """Return an `Overview` as JSON values. Each list has at most `limit` entries."""
    coverage, loads = dispatcher.live.router.coverage(), people_load(dispatcher, now)
    # The sort is stable, so the busiest still come first within each group.
    loads.sort(key=lambda load: -_fullness(load))
    return {
        "now": iso_timestamp(now),
        "questions": _open_questions(dispatcher.live, now),
        "load": {
            "today": sum(load["today"] for load in loads),
            "people": len(loads),
            "full": sum(_fullness(load) > 0 for load in loads),
            "busiest": with_names(dispatcher, loads[:limit]),
        },
        "topics": {
            "summary": coverage.summary,
            "judged": coverage.judged,
            "thin": len(coverage.thin),
            "topics": coverage.thin[:limit],
        },
        "deliveries": _deliveries(dispatcher, limit),
        "sync": _freshness(dispatcher.live),
    }


def people_load(dispatcher: Dispatcher, now: float) -> list[dict[str, Any]]:
    """Return a `schemas.Load` without the name for each person invited in seven days, busiest first."""
    assignments, limits = dispatcher.assignments, dispatcher.limits
    today, week = assignments.load(now, 1), assignments.load(now, 7)
    return [
        {"id": id, "today": today[id], "week": count, "daily_cap": limits.cap(id)}
        for id, count in sorted(week.items(), key=lambda pair: (-today[pair[0]], -pair[1], pair[0]))
    ]


def with_names(dispatcher: Dispatcher, people: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Add a `name` to each object that has a person's `id`."""
    return [person | {"name": dispatcher.name(person["id"])} for person in people]


def _open_questions(live: LiveIndex, now: float) -> dict[str, Any]:
    rows, states = backlog_states(live)
    times = live.router.index.history.posts.array["time"][rows[states != STATES.index("answered")]]
    return {
        "open": len(times),
        "this_week": int((times > now - 7 * DAY).sum()),
        "oldest_at": iso_timestamp(times.min()) if len(times) else None,
        "states": dict(zip(STATES, np.bincount(states, minlength=len(STATES)).tolist(), strict=True)),
    }


def _fullness(load: dict[str, Any]) -> int:
    """Return 2 for somebody who is over today's cap, 1 if they have reached it, and otherwise 0."""
    return int(load["today"] > load["daily_cap"]) + int(load["today"] >= max(load["daily_cap"], 1))


def _deliveries(dispatcher: Dispatcher, limit: int) -> dict[str, Any]:
    listing = dispatcher.notifications.listing()
    counts = Counter(each["status"] for each in listing)
    troubles = [each for each in reversed(listing) if each["status"] != "waiting"][:limit]
    posts = dispatcher.live.facts.current(POSTS, {each["question"] for each in troubles})
    titles = {id: shortened(post.title) for id, post in posts.items() if post.title}
    return {
        **{status: counts[status] for status in ("waiting", "retrying", "failed")},
        "troubles": [
            each
            | {
                "title": titles.get(each["question"]),
                "name": each["person"] and dispatcher.name(each["person"]),
            }
            for each in troubles
        ],
    }


def _freshness(live: LiveIndex) -> dict[str, Any]:
    synced, last_post_at = last_sync(live.facts), live.router.index.last_post_at
    return {
        "connected": is_connected(live.facts),
        "succeeded_at": iso_timestamp(synced.succeeded_at) if synced and synced.succeeded_at else None,
        "error": synced.error if synced else None,
        "last_post_at": iso_timestamp(last_post_at) if np.isfinite(last_post_at) else None,
    }
