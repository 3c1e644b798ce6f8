"""The application: its routes, its errors, its page and its background work."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import ValidationError
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send

from askwho._util.progress import logger
from askwho.errors import InputError
from askwho.service import routes as api
from askwho.service import schemas
from askwho.service.api_docs import reference_page
from askwho.service.config import Config
from askwho.service.escalation import ConflictError, Routing
from askwho.service.inbound.webhooks import add_hooks
from askwho.service.live_index import LiveIndex, NotFoundError
from askwho.service.maintenance import Maintenance
from askwho.service.middleware import BODY, ROUTE, Guard
from askwho.service.outbound.outbox import Outbox
from askwho.service.prometheus import Metrics

SECONDS_A_TICK = 0.25
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_STATUSES: dict[type[Exception], int] = {NotFoundError: 404, ConflictError: 409, InputError: 422}


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, detail = 422, f"{'.'.join(map(str, first['loc'][1:2])) or 'the body'}: {first['msg']}"
        if first["type"] == "json_invalid":
            detail = f"the body is not JSON: {first['ctx']['error']} at character {first['loc'][1]}"
    elif type(error) in _STATUSES:
        status, detail = _STATUSES[type(error)], str(error).removeprefix("the list of posts, row 1: ")
    else:
        logger.warning("The folder cannot be used: %s", error)
        status, detail = (
            503,
            "the index's folder is busy, full or unreadable; nothing was recorded, so try again",
        )
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)


async def _repeat(work: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await work()
        except Exception:
            logger.exception("Background work failed, and will be tried again.")
            await asyncio.sleep(10)
        await asyncio.sleep(SECONDS_A_TICK)


def _add_file(app: FastAPI, path: str, name: str, media_type: str) -> None:
    content = files("askwho.service").joinpath("page", name).read_bytes()

    @app.get(path, include_in_schema=False)
    async def file() -> Response:
        return Response(content, media_type=media_type)


def _caught_up(app: ASGIApp, live: LiveIndex) -> ASGIApp:
    """Every request sees the folder's current index."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] == "http":
                live.catch_up()
        except (InputError, OSError) as error:
            return await (await _refuse(Request(scope), OSError(error)))(scope, receive, send)
        return await app(scope, receive, send)

    return serve


def _bodies_as_json(app: ASGIApp) -> ASGIApp:
    """Whatever type they claim: `curl -d` calls everything a form. The guard keeps other sites' forms out."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get(BODY):
            MutableHeaders(scope=scope)["content-type"] = "application/json"
        await app(scope, receive, send)

    return serve


def _quick_asking(app: ASGIApp, live: LiveIndex) -> ASGIApp:
    """FastAPI would add half to the time of a question, so it gets only those that it has to refuse."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        handler = app
        if scope.get("path") == api.ASK and scope["method"] == "POST":
            with suppress(ValidationError, InputError):
                handler = api.answer(live.router, schemas.Question.model_validate_json(scope[BODY]))
                scope[ROUTE] = api.ASK
        await handler(scope, receive, send)

    return serve


def make_app(config: Config) -> ASGIApp:
    routing = Routing(live := LiveIndex(config.folder), config)
    outbox, maintenance = Outbox(routing), Maintenance(live, config.retraining)
    metrics = Metrics(outbox, maintenance)

    async def tick() -> None:
        maintenance.check()
        routing.follow_up(time.time())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(_repeat(work)) for work in (tick, outbox.send_due)]
        yield
        for task in tasks:
            task.cancel()
        maintenance.stop()
        await outbox.client.aclose()

    problems: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": schemas.Problem},
        503: {"model": schemas.Problem},
    }
    app = FastAPI(
        title="askwho",
        version=version("askwho"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses=problems,
    )
    for kind in (RequestValidationError, InputError):
        app.add_exception_handler(kind, _refuse)
    for add_routes in (api.add_asking, api.add_posts, api.add_assigning, api.add_people, add_hooks):
        add_routes(app, routing)
    for path, file in _FILES.items():
        _add_file(app, path, *file)

    @app.get("/health")
    async def health() -> schemas.Health:
        """Whether it is serving."""
        return schemas.Health(status="ok")

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse(reference_page(app.openapi()))

    return Guard(_caught_up(_quick_asking(_bodies_as_json(app), live), live), config.token, metrics.observe)
