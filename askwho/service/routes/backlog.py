"""The routes that list questions and assign them."""

import time
from typing import Annotated, Any

from fastapi import FastAPI, Query

from askwho._util.html import web_link
from askwho._util.text import shortened
from askwho.assignment.backlog import open_questions
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import iso_timestamp
from askwho.service import schemas
from askwho.store.holds import hold_reason


def add_backlog(app: FastAPI, dispatcher: Dispatcher) -> None:
    live = dispatcher.live

    def routing_of(id: str) -> dict[str, Any]:
        rounds = dispatcher.rounds.of_question(id)
        return {"people": dispatcher.assignees(id), "held": hold_reason(live.facts, id), "rounds": rounds}

    @app.post("/v1/assignments", response_model=schemas.Assigned, response_model_exclude_unset=True)
    async def assign(request: schemas.Assignment) -> Any:
        """Assign an open question until it has its full number of people, within their limits."""
        with live.writing():
            return {"assigned": dispatcher.assign(request.question, time.time())}

    @app.post("/v1/passes", response_model=schemas.Assigned, response_model_exclude_unset=True)
    async def pass_on(request: schemas.Pass) -> Any:
        """A person passes on a question, and the next one gets it."""
        with live.writing():
            return {"assigned": dispatcher.pass_on(request.question, request.person, time.time())}

    @app.get("/v1/questions", response_model=schemas.OpenQuestions)
    async def questions(
        days: Annotated[int, Query(ge=1, le=3650)] = 30,
        limit: Annotated[int, Query(ge=1, le=1000)] = 50,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> Any:
        """List the open questions of the `days` before the last post, newest first, with assignees."""
        waiting = open_questions(live.router.index, days)[::-1]
        times = live.router.index.history.posts.array["time"]
        page = [
            {
                "id": id,
                "title": shortened(title),
                "url": web_link(url),
                "asked_at": iso_timestamp(times[live.row_of(id)]),
                **routing_of(id),
            }
            for id, title, url, _ in waiting[offset : offset + limit]
        ]
        return {"total": len(waiting), "questions": page}

    @app.get("/v1/questions/{id:path}", response_model=schemas.Routing)
    async def question(id: str) -> Any:
        """Who was asked a question, whether it is held, and each round's outcome and reason."""
        live.require_question(id)
        return routing_of(id)
