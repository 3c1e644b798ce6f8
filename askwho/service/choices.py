"""The pages behind signed links. GET only asks, since mail scanners open links, and POST acts."""

import os
import time

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse

from askwho._util.html import render
from askwho._util.text import shortened
from askwho.dispatch.choices import PAUSE_DAYS, apply_choice
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.errors import NotFoundError
from askwho.dispatch.links import LINK_PREFIX, Choice, LinkSigner
from askwho.errors import InputError, UnknownPersonError
from askwho.store.database import StoreError


def add_choices(app: FastAPI, dispatcher: Dispatcher) -> None:
    def page(state: str, status: int = 200, choice: Choice | None = None) -> Response:
        post = dispatcher.live.post(choice.target) if choice and choice.action == "pass" else None
        html = render(
            "askwho.service",
            "choice.html",
            state=state,
            choice=choice,
            name=choice and dispatcher.name(choice.person),
            title=shortened((post or {}).get("title") or ""),
            pause_days=PAUSE_DAYS,
        )
        return HTMLResponse(html, status)

    @app.get(LINK_PREFIX + "{token}", include_in_schema=False)
    async def confirm(token: str) -> Response:
        choice = _choice_of(token)
        return page("confirm", choice=choice) if choice else page("invalid", 404)

    @app.post(LINK_PREFIX + "{token}", include_in_schema=False)
    async def act(token: str) -> Response:
        if (choice := _choice_of(token)) is None:
            return page("invalid", 404)
        try:
            apply_choice(dispatcher, choice, time.time())
        except (NotFoundError, UnknownPersonError):
            return page("obsolete", 410)
        except StoreError:
            return page("busy", 503)
        return page("done", choice=choice)


def _choice_of(token: str) -> Choice | None:
    """Return what a link stands for. It stays valid when the channel changes, for as long as the secret."""
    try:
        return LinkSigner(os.environ).read(token)
    except InputError:
        return None
