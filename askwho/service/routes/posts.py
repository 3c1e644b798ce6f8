"""The routes that take in and return posts."""

import time
from typing import Any

from fastapi import FastAPI, Response

from askwho.dispatch.dispatcher import Dispatcher
from askwho.service import schemas
from askwho.service.errors import NotFoundError
from askwho.service.routes.responses import json_response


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
        return json_response(dict.fromkeys(schemas.Post.model_fields) | row)
