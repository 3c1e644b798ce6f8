"""The API's routes. Each is `async` so as to run on the one thread."""

import time
from typing import Annotated, Any

from fastapi import FastAPI, Query, Response
from pydantic_core import to_json

from askwho._util.html import web_link
from askwho._util.text import listed, shortened
from askwho.assignment.backlog import open_questions
from askwho.assignment.limits import Preferences
from askwho.errors import InputError
from askwho.index.structures.string_pool import ABSENT
from askwho.retrieval import query
from askwho.retrieval.evidence import Evidence
from askwho.retrieval.people.experts import TopicCoverage
from askwho.retrieval.people.profile import Person
from askwho.router import Router
from askwho.service import schemas
from askwho.service.escalation import Routing
from askwho.service.live_index import NotFoundError, stamp

ASK = "/v1/ask"


def _json(value: Any) -> Response:
    return Response(to_json(value), media_type="application/json")


def answer(router: Router, question: schemas.Question) -> Response:
    asked = vars(question).copy()
    links = asked.pop("links")
    people = router.ask(**asked)
    found = people.as_json()
    if links:
        history = router.index.history
        text = query.Query.from_text(router.index, question.title, question.body or "", listed(question.tags))
        for person, rows in zip(found["answerers"], Evidence(text, people.slots).matching_rows, strict=True):
            posts = history.posts.array[rows := rows[rows != ABSENT]]
            ids, urls = history.ids.take(posts["id"]), map(web_link, history.labels.take(posts["url"]))
            matches = zip(ids, history.titles(rows), urls, strict=True)
            person["matches"] = [
                {"id": id, "title": shortened(title), "url": url} for id, title, url in matches
            ]
    return _json(found)


def add_asking(app: FastAPI, routing: Routing) -> None:
    @app.post(ASK, response_model=schemas.Answerers)
    async def ask(question: schemas.Question) -> Response:
        """Who should be asked, and why. Nothing is sent or recorded."""
        return answer(routing.live.router, question)


def add_posts(app: FastAPI, routing: Routing) -> None:
    live = routing.live

    @app.post("/v1/posts", response_model=schemas.Receipt, response_model_exclude_unset=True)
    async def receive(post: schemas.Post) -> Any:
        """Take in a new, edited or deleted post. A question from the last day is assigned at once."""
        with live.writing():
            return routing.receive(post.model_dump(), time.time())

    @app.get("/v1/posts/{id:path}", response_model=schemas.Post)
    async def post(id: str) -> Response:
        """The current version of a post. A deleted one has no title, body, tags or link."""
        if (row := live.post(id)) is None:
            raise NotFoundError(f"no post has the id {id!r}")
        return _json(dict.fromkeys(schemas.Post.model_fields) | row)


def add_assigning(app: FastAPI, routing: Routing) -> None:
    live = routing.live

    @app.post("/v1/assignments", response_model=schemas.Assigned, response_model_exclude_unset=True)
    async def assign(request: schemas.Assignment) -> Any:
        """Fill an open question's free places, within everybody's limits."""
        with live.writing():
            return {"assigned": routing.assign(request.question, time.time())}

    @app.post("/v1/passes", response_model=schemas.Assigned, response_model_exclude_unset=True)
    async def pass_on(request: schemas.Pass) -> Any:
        """A person passes on a question, and the next one gets it."""
        with live.writing():
            return {"assigned": routing.pass_on(request.question, request.person, time.time())}

    @app.get("/v1/questions", response_model=schemas.OpenQuestions)
    async def questions(
        days: Annotated[int, Query(ge=1, le=3650)] = 30,
        limit: Annotated[int, Query(ge=1, le=1000)] = 50,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> Any:
        """The open questions of the days before the last post, newest first, and who has them."""
        waiting, times = (
            open_questions(live.router.index, days)[::-1],
            live.router.index.history.posts.array["time"],
        )
        listed = [
            {
                "id": id,
                "title": shortened(title),
                "url": web_link(url),
                "asked_at": stamp(times[live.row_of(id)]),
                "people": routing.holders(id),
            }
            for id, title, url, _ in waiting[offset : offset + limit]
        ]
        return {"total": len(waiting), "questions": listed}

    @app.get("/v1/load", response_model=list[schemas.Load])
    async def load() -> Any:
        """How many questions each person was sent today and in seven days (UTC), busiest first."""
        today, week, limits = *(live.assignments.load(time.time(), days) for days in (1, 7)), routing.limits
        return [
            {
                "id": id,
                "name": routing.name(id),
                "today": today[id],
                "week": count,
                "daily_cap": limits.cap(id),
            }
            for id, count in sorted(week.items(), key=lambda pair: (-today[pair[0]], -pair[1], pair[0]))
        ]


def add_people(app: FastAPI, routing: Routing) -> None:
    live = routing.live

    @app.get("/v1/people/{id:path}")
    async def person(id: str) -> Person:
        """A person's topics and activity, by id or by name."""
        try:
            return live.router.person(id)
        except InputError as error:
            raise NotFoundError(str(error)) from None

    @app.get("/v1/limits/{id:path}", response_model=schemas.OwnLimits)
    async def limits(id: str) -> Any:
        """A person's own limits."""
        return live.router.preferences.get(id, Preferences()).as_json()

    @app.put("/v1/limits/{id:path}", response_model=schemas.OwnLimits)
    async def set_limits(id: str, own: schemas.OwnLimits) -> Any:
        """Replace a person's own limits. The command line honours them too."""
        routing.prefer(id, Preferences.from_json(own.model_dump(mode="json")))
        return await limits(id)

    @app.get("/v1/topics")
    async def topics() -> list[TopicCoverage]:
        """The topics that rest on one person, or on nobody who is still active."""
        return live.router.thin_topics()
