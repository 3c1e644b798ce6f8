"""The route that completes a person's name as it is typed."""

from typing import Annotated

from fastapi import FastAPI, Query

from askwho.dispatch.live_index import LiveIndex
from askwho.retrieval.people.profile import PersonSummary, summarise


def add_people_search(app: FastAPI, live: LiveIndex) -> None:
    @app.get("/v1/people")
    async def search_people(
        q: Annotated[str, Query(max_length=1000)], limit: Annotated[int, Query(ge=1, le=50)] = 10
    ) -> list[PersonSummary]:
        """List the people whose name or id is, begins with, contains or resembles `q`, in that order."""
        return [summarise(live.router.index, match) for match in live.router.people.search(q, limit)]
