"""The routes that report on load, topics, deliveries and impact."""

import time
from typing import Annotated, Any

from fastapi import FastAPI, Query

from askwho.dispatch.dispatcher import Dispatcher
from askwho.impact.measure import measure_impact
from askwho.retrieval.people.coverage import TopicCoverage
from askwho.service import schemas
from askwho.service.overview import Overview, overview, people_load, with_names


def add_overview(app: FastAPI, dispatcher: Dispatcher) -> None:
    live = dispatcher.live

    @app.get("/v1/overview", response_model=Overview)
    async def summary(limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> Any:
        """Sum up the load, thin topics, deliveries and the last sync, with `limit` entries in each list."""
        return overview(dispatcher, time.time(), limit)

    @app.get("/v1/deliveries", response_model=list[schemas.Delivery])
    async def deliveries() -> Any:
        """List the notifications that are waiting, being retried or have failed, with the cause."""
        return dispatcher.notifications.listing()

    @app.get("/v1/load", response_model=list[schemas.Load])
    async def load() -> Any:
        """Count each person's assignments today and in the last seven UTC days, busiest first."""
        return with_names(dispatcher, people_load(dispatcher, time.time()))

    @app.get("/v1/impact")
    async def impact(charts: bool = False) -> dict[str, Any]:
        """Compare routed with held-out questions, and count invitations. `charts` adds the charts as SVG."""
        return measure_impact(live.router).as_json(charts)

    @app.get("/v1/impact/summary")
    async def impact_summary() -> dict[str, Any]:
        """The verdict of `/v1/impact` in words, with the table and the curves that the page draws."""
        return measure_impact(live.router).as_summary()

    @app.get("/v1/topics")
    async def topics() -> list[TopicCoverage]:
        """The topics that rest on one person, or on nobody who is still active."""
        return live.router.thin_topics()
