"""Assembles the application from its routes, middleware and background work."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp

from askwho._util.progress import logger
from askwho._util.time import MINUTE
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import LiveIndex
from askwho.dispatch.outbox import Outbox
from askwho.dispatch.refreshing import Recheck
from askwho.errors import InputError
from askwho.service import schemas
from askwho.service.choices import add_choices
from askwho.service.config import Config
from askwho.service.errors import handle_error
from askwho.service.health_lists import HealthLists
from askwho.service.inbound.webhooks import add_webhooks
from askwho.service.maintenance import Maintenance
from askwho.service.middleware import AccessMiddleware, CatchUpMiddleware, ResponseMiddleware
from askwho.service.pages import add_pages
from askwho.service.polling import Poller
from askwho.service.prometheus import Metrics
from askwho.service.routes.ask import add_asking
from askwho.service.routes.backlog import add_backlog
from askwho.service.routes.community import add_community
from askwho.service.routes.health import add_health
from askwho.service.routes.merges import add_merges
from askwho.service.routes.monitoring import add_monitoring
from askwho.service.routes.overview import add_overview
from askwho.service.routes.people import add_people
from askwho.service.routes.posts import add_posts
from askwho.service.routes.roster import add_roster
from askwho.store.connection import is_connected

POLL_SECONDS = 0.25
PAUSE_AFTER_ERROR_SECONDS = 10


def make_app(config: Config) -> ASGIApp:
    """Open the configured index, and return the ASGI application that serves it.

    The application must run on the calling thread, which owns the SQLite connection.
    """
    live = LiveIndex(config.folder)
    dispatcher = Dispatcher(live, config)
    outbox = Outbox(dispatcher)
    # A fallback that `connect` saved waits, like every other notification, until there is a channel.
    if config.fallback and not (outbox.channel or is_connected(live.facts)):
        raise InputError("--fallback is told through --notify or a channel: give one of those too")
    maintenance = Maintenance(live, config.retraining)
    metrics = Metrics(outbox, maintenance)
    health_lists = HealthLists(live)
    poller = None
    if is_connected(live.facts):
        poller = Poller(live.directory, config.sync_every * MINUTE, config.first_wait)
        outbox.recheck = Recheck(live.directory)

    def is_current() -> bool:
        """Whether the index is known to show the community as it stands."""
        return poller is None or (poller.is_current and not live.is_behind)

    async def deliver() -> None:
        if is_current():
            await outbox.deliver()

    async def maintain_and_follow_up() -> None:
        maintenance.check()
        if is_current():
            dispatcher.follow_up(time.time())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(_repeat(work)) for work in (maintain_and_follow_up, deliver)]
        with poller or nullcontext():
            yield
        for task in tasks:
            task.cancel()
        await health_lists.stop()
        maintenance.stop()
        outbox.close()

    app = FastAPI(
        title="askwho",
        version=version("askwho"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": schemas.Problem}, 503: {"model": schemas.Problem}},
    )
    app.add_exception_handler(RequestValidationError, handle_error)
    app.add_exception_handler(InputError, handle_error)
    # Routes are matched in this order, so the busiest comes first.
    add_asking(app, dispatcher)
    add_posts(app, dispatcher)
    add_backlog(app, dispatcher)
    add_overview(app, dispatcher)
    add_community(app, dispatcher)
    add_people(app, dispatcher)
    add_roster(app, live)
    add_merges(app, maintenance)
    add_health(app, health_lists)
    add_webhooks(app, dispatcher)
    add_monitoring(app, metrics)
    add_pages(app)
    add_choices(app, dispatcher)
    if config.token:
        _declare_token(app)
    return ResponseMiddleware(AccessMiddleware(CatchUpMiddleware(app, live), config.token), metrics)


def _declare_token(app: FastAPI) -> None:
    """Add the bearer token to the OpenAPI description, which gives Swagger UI its Authorize button."""
    description = app.openapi()
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}]


async def _repeat(work: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await work()
        except Exception:
            logger.exception("Background work failed, and will be tried again.")
            await asyncio.sleep(PAUSE_AFTER_ERROR_SECONDS)
        await asyncio.sleep(POLL_SECONDS)
