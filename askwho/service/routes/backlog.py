"""The routes that list questions and assign them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query

from askwho._util.html import web_link
from askwho._util.text import shortened
from askwho.assignment.backlog import open_questions
from askwho.dispatch.backlog import Filters, State, backlog_page
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import iso_timestamp
from askwho.dispatch.moderating import invite, suggestions, undo
from askwho.service import backlog_schemas as bodies
from askwho.service import schemas
from askwho.store.holds import hold_reason


def add_backlog(app: FastAPI, dispatcher: Dispatcher) -> None:
    _add_listing(app, dispatcher)
    _add_actions(app, dispatcher)
    _add_questions(app, dispatcher)


def _add_listing(app: FastAPI, dispatcher: Dispatcher) -> None:
    @app.get("/v1/backlog", response_model=bodies.Backlog)
    async def backlog(
        q: Annotated[str, Query(max_length=200, description="words of the title or id")] = "",
        topic: Annotated[str, Query(max_length=1000)] = "",
        state: State | None = None,
        min_days: Annotated[float, Query(ge=0)] = 0,
        max_days: Annotated[float | None, Query(ge=0)] = None,
        order: Literal["newest", "oldest"] = "newest",
        limit: Annotated[int, Query(ge=1, le=100)] = 25,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> Any:
        """List open questions of any age with their histories, or those that were answered after asking."""
        filters = Filters(q, topic, state, min_days, max_days)
        return backlog_page(dispatcher, filters, order == "oldest", offset, limit, time.time())

    @app.get("/v1/suggestions", response_model=schemas.Answerers, response_model_exclude_unset=True)
    async def suggest(question: str) -> Any:
        """List the best people who can still be invited to a stored question."""
        return suggestions(dispatcher, question, time.time()).as_json(False)


def _add_actions(app: FastAPI, dispatcher: Dispatcher) -> None:
    live = dispatcher.live

    @contextmanager
    def acting(request: bodies.Action) -> Iterator[float]:
        """Run a block as one transaction at the time that is yielded, and delay its notifications."""
        with live.writing():
            yield (now := time.time())
            dispatcher.notifications.postpone_new(request.question, now, request.delay)

    def outcome(question: str, assigned: list[dict[str, Any]], after_pass: bool) -> dict[str, Any]:
        if assigned:
            return {"assigned": assigned}
        return {"assigned": [], "reason": dispatcher.why_nobody_new(question, after_pass)}

    def named(id: str) -> dict[str, str]:
        return {"id": id, "name": dispatcher.name(id)}

    @app.post("/v1/assignments", response_model=bodies.Outcome, response_model_exclude_unset=True)
    async def assign(request: bodies.Action) -> Any:
        """Assign an open question until it has its full number of people, within their limits."""
        with acting(request) as now:
            return outcome(request.question, dispatcher.assign(request.question, now), after_pass=False)

    @app.post("/v1/passes", response_model=bodies.Outcome, response_model_exclude_unset=True)
    async def pass_on(request: bodies.PersonAction) -> Any:
        """A person passes on a question, and the next one gets it."""
        with acting(request) as now:
            assigned = dispatcher.pass_on(request.question, request.person, now)
            return outcome(request.question, assigned, after_pass=True)

    @app.post("/v1/invitations", response_model=bodies.Invited)
    async def invite_person(request: bodies.PersonAction) -> Any:
        """Assign a question to a person of your choice. Status 409 says why they must not be asked."""
        with acting(request) as now:
            return {"invited": named(invite(dispatcher, request.question, request.person, now))}

    @app.post("/v1/undo", response_model=bodies.Undone)
    async def undo_action(request: bodies.Undo) -> Any:
        """Take back an assignment, an invitation or a pass, with the notifications that have not gone."""
        with live.writing():
            result = undo(dispatcher, request.question, request.people, request.passer, time.time())
        return {key: [named(id) for id in ids] for key, ids in result._asdict().items()}


def _add_questions(app: FastAPI, dispatcher: Dispatcher) -> None:
    live = dispatcher.live

    def routing_of(id: str) -> dict[str, Any]:
        rounds = dispatcher.rounds.of_question(id)
        return {"people": dispatcher.assignees(id), "held": hold_reason(live.facts, id), "rounds": rounds}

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
