"""The routes that rank people for a question or a topic."""

import time
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Query, Response

from askwho._util.html import web_link
from askwho._util.text import shortened
from askwho.dispatch.availability import Availability, availability
from askwho.dispatch.dispatcher import Dispatcher
from askwho.index.corpus.history import History
from askwho.retrieval.evidence import thread_rows
from askwho.retrieval.people.resolver import newcomer_note
from askwho.retrieval.results import Answerers
from askwho.service import schemas
from askwho.service.routes.responses import json_response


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
        return json_response(result)

    @app.get("/v1/experts", response_model=schemas.Answerers)
    async def experts(
        topic: Annotated[str, Query(min_length=1, max_length=10_000)],
        k: Annotated[int, Query(ge=1, le=100)] = 10,
    ) -> Response:
        """Say who knows about a topic, with passages of what they wrote. Opt-outs are left out."""
        people = dispatcher.live.router.experts(topic, k)
        with dispatcher.live.without_waiting():
            return json_response(people.as_json())

    @app.get("/v1/availability")
    async def available(person: Annotated[list[str], Query(max_length=100)]) -> list[Availability]:
        """Say, for each id that is given as `person`, whether they are full today, away or opted out."""
        return availability(dispatcher, person, time.time())
