"""The routes that report on load, topics, deliveries and impact."""

import time
from typing import Any

from fastapi import FastAPI

from askwho.dispatch.dispatcher import Dispatcher
from askwho.retrieval.people.coverage import TopicCoverage
from askwho.service import schemas


def add_overview(app: FastAPI, dispatcher: Dispatcher) -> None:
    live = dispatcher.live

    @app.get("/v1/deliveries", response_model=list[schemas.Delivery])
    async def deliveries() -> Any:
        """List the notifications that are waiting, being retried or have failed, with the cause."""
        return dispatcher.notifications.listing()

    @app.get("/v1/load", response_model=list[schemas.Load])
    async def load() -> Any:
        """Count each person's assignments today and in the last seven UTC days, busiest first."""
        now, limits = time.time(), dispatcher.limits
        today, week = live.assignments.load(now, 1), live.assignments.load(now, 7)
        return [
            {
                "id": id,
                "name": dispatcher.name(id),
                "today": today[id],
                "week": count,
                "daily_cap": limits.cap(id),
            }
            for id, count in sorted(week.items(), key=lambda pair: (-today[pair[0]], -pair[1], pair[0]))
        ]

    @app.get("/v1/impact")
    async def impact(charts: bool = False) -> dict[str, Any]:
        """Compare routed with held-out questions, and count invitations. `charts` adds the charts as SVG."""
        # SciPy's statistics are slow to import, and no other route needs them.
        from askwho.impact.measure import measure_impact

        return measure_impact(live.router).as_json(charts)

    @app.get("/v1/topics")
    async def topics() -> list[TopicCoverage]:
        """The topics that rest on one person, or on nobody who is still active."""
        return live.router.thin_topics()
