"""The routes of the JSON API. A route's docstring is its description in Swagger UI.

Every route is `async`, because FastAPI would run a plain function on another thread.
"""

import time
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Query, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json

from askwho._util.html import web_link
from askwho._util.text import shortened
from askwho.assignment.backlog import open_questions
from askwho.assignment.limits import Preferences
from askwho.assignment.roster import roster_listing, set_roster
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import iso_timestamp
from askwho.errors import InputError
from askwho.index.corpus.history import History
from askwho.retrieval.evidence import thread_rows
from askwho.retrieval.people.coverage import TopicCoverage
from askwho.retrieval.people.profile import Person
from askwho.retrieval.people.resolver import newcomer_note
from askwho.retrieval.results import Answerers
from askwho.service import schemas
from askwho.service.errors import NotFoundError
from askwho.service.prometheus import Metrics
from askwho.store.holds import hold_reason
from askwho.store.roster import RosterLine


def _json(value: Any) -> Response:
    """Serialise a value that already has its schema's shape, which spares FastAPI validating it."""
    return Response(to_json(value), media_type="application/json")


def _matching_questions(history: History, people: Answerers) -> Iterator[list[dict[str, Any]]]:
    """Yield, for each person, links to the questions whose threads their reasons cite."""
    for reasons in people.explanations:
        cited = [row for reason in reasons if reason.kind == "topic" for row in reason.rows]
        rows = thread_rows(history, np.array(cited, np.int32))
        posts = history.posts.array[rows]
        ids, urls = history.ids.take(posts["id"]), history.labels.take(posts["url"])
        yield [
            {"id": id, "title": shortened(title), "url": web_link(url)}
            for id, title, url in zip(ids, history.titles(rows), urls, strict=True)
        ]


def add_asking(app: FastAPI, dispatcher: Dispatcher) -> None:
    @app.post("/v1/ask", response_model=schemas.Answerers)
    async def ask(question: schemas.Question) -> Response:
        """Say who should be asked a question, and why. Nothing is sent or recorded."""
        router = dispatcher.live.router
        asker = router.people.find(question.asker) if question.asker else None
        people = router.ask(**question.model_dump(exclude={"links", "evidence", "asker"}), asker=asker)
        with dispatcher.live.without_waiting():
            result = people.as_json(question.evidence)
        if question.asker and asker is None:
            result["note"] = " ".join(filter(None, [result["note"], newcomer_note([question.asker])]))
        if question.links:
            matches = _matching_questions(router.index.history, people)
            for person, links in zip(result["answerers"], matches, strict=True):
                person["matches"] = links
        return _json(result)


def add_posts(app: FastAPI, dispatcher: Dispatcher) -> None:
    live = dispatcher.live

    @app.post("/v1/posts", response_model=schemas.Receipt, response_model_exclude_unset=True)
    async def receive(post: schemas.Post) -> Any:
        """Take in a new, edited or deleted post. A question from the last day is assigned at once."""
        with live.writing():
            return dispatcher.receive(post.model_dump(), time.time())

    @app.get("/v1/posts/{id:path}", response_model=schemas.Post)
    async def post(id: str) -> Response:
        """The current version of a post. A deleted one has no title, body, tags or link."""
        if (row := live.post(id)) is None:
            raise NotFoundError(f"no post has the id {id!r}")
        return _json(dict.fromkeys(schemas.Post.model_fields) | row)


def add_assigning(app: FastAPI, dispatcher: Dispatcher) -> None:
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

    @app.get("/v1/deliveries", response_model=list[schemas.Delivery])
    async def deliveries() -> Any:
        """List the notifications that are waiting, being retried or have failed, with the cause."""
        return dispatcher.notifications.listing()

    @app.get("/v1/questions/{id:path}", response_model=schemas.Routing)
    async def question(id: str) -> Any:
        """Who was asked a question, whether it is held, and each round's outcome and reason."""
        live.require_question(id)
        return routing_of(id)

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


def add_people(app: FastAPI, dispatcher: Dispatcher) -> None:
    live = dispatcher.live

    @app.get("/v1/people/{id:path}")
    async def person(id: str) -> Person:
        """A person's topics and activity, by id or by name."""
        try:
            return live.router.person(id)
        except InputError as error:
            raise NotFoundError(str(error)) from None

    def limits_key(text: str) -> str:
        """Return a person's id. Somebody unknown may yet post, so the text is then taken as their id."""
        return live.router.people.find(text) or text

    @app.get("/v1/limits/{id:path}", response_model=schemas.OwnLimits)
    async def limits(id: str) -> Any:
        """A person's own limits."""
        return live.router.preferences.get(limits_key(id), Preferences()).as_json()

    @app.put("/v1/limits/{id:path}", response_model=schemas.OwnLimits)
    async def set_limits(id: str, own: schemas.OwnLimits) -> Any:
        """Replace a person's own limits. The command line honours them too."""
        wanted = Preferences.from_json(own.model_dump(mode="json"))
        id = live.router.people.resolve(id) if wanted.is_never_asked else limits_key(id)
        dispatcher.set_preferences(id, wanted)
        return await limits(id)

    @app.get("/v1/roster", response_model=list[schemas.RosterLine])
    async def roster() -> Any:
        """The roster, which confines tags to teams and adds newcomers with their topics."""
        return roster_listing(live.facts)

    @app.put("/v1/roster", response_model=list[schemas.RosterLine])
    async def replace_roster(lines: list[schemas.RosterLine]) -> Any:
        """Replace the whole roster."""
        given = [RosterLine(**line.model_dump()) for line in lines]
        with live.writing():
            set_roster(live.facts, live.router.people, given, time.time())
        live.cached.catch_up()
        return await roster()

    @app.get("/v1/topics")
    async def topics() -> list[TopicCoverage]:
        """The topics that rest on one person, or on nobody who is still active."""
        return live.router.thin_topics()


def add_monitoring(app: FastAPI, metrics: Metrics) -> None:
    @app.get("/health")
    async def health() -> schemas.Health:
        """Report that the service is running."""
        return schemas.Health(status="ok")

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Return the metrics in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)
