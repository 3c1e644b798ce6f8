"""The routes that Discourse and GitHub call."""

import hashlib
import json
import time
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import unquote_plus

from fastapi import FastAPI, Header, HTTPException, Request

from askwho._util.signing import constant_time_equal, signature
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import Row, iso_timestamp
from askwho.errors import InputError
from askwho.service import schemas
from askwho.service.inbound.discourse import StoredForum
from askwho.service.inbound.github import rows_to_store
from askwho.sources.formats.builder import expecting
from askwho.store.queues import is_first_delivery

WEBHOOK_PREFIX = "/v1/hooks/"
# A Discourse question's text and tags come in two events, in either order, so assigning it waits.
DISCOURSE_DELAY_SECONDS = 5
HeaderValue = Annotated[str, Header()]


def add_webhooks(app: FastAPI, dispatcher: Dispatcher) -> None:
    live, config = dispatcher.live, dispatcher.config

    def handle(
        sender: str,
        body: bytes,
        given_signature: str,
        delivery: str,
        rows_of: Callable[[Any, str], list[Row]],
        delay: float = 0,
    ) -> dict[str, Any]:
        """Verify an event's signature, and store the posts that `rows_of` finds in it, once only."""
        if not (secret := getattr(config, f"{sender}_secret")):
            raise HTTPException(403, f"this hook is off: set its secret in ASKWHO_{sender.upper()}_SECRET")
        if not constant_time_equal(given_signature, signature(secret, body)):
            raise HTTPException(401, "the signature does not match the body")
        try:
            # By default GitHub sends a form, whose one field holds the JSON.
            payload = json.loads(unquote_plus(body[8:].decode()) if body.startswith(b"payload=") else body)
        except (ValueError, RecursionError):
            raise InputError("the body is not JSON") from None
        key, now = hashlib.sha256(f"{sender} {delivery} ".encode() + body).hexdigest(), time.time()
        with live.writing():
            if not is_first_delivery(live.database, key, now):
                return {"redelivery": True, "posts": []}
            with expecting(f"a {sender} event", "the body"):
                rows = rows_of(payload, iso_timestamp(now))
            # A reply comes with its question, which it may already answer: so the question goes in last.
            return {
                "redelivery": False,
                "posts": [dispatcher.receive(row, now, delay, is_webhook=True) for row in reversed(rows)],
            }

    @app.post(
        f"{WEBHOOK_PREFIX}github", response_model=schemas.HookReceipt, response_model_exclude_unset=True
    )
    async def github(
        request: Request,
        x_hub_signature_256: HeaderValue = "",
        x_github_event: HeaderValue = "",
        x_github_delivery: HeaderValue = "",
    ) -> Any:
        """GitHub's events for issues, discussions and their comments."""

        def rows_of(payload: Any, now: str) -> list[Row]:
            return rows_to_store(live, x_github_event, payload, now)

        return handle("github", await request.body(), x_hub_signature_256, x_github_delivery, rows_of)

    @app.post(
        f"{WEBHOOK_PREFIX}discourse", response_model=schemas.HookReceipt, response_model_exclude_unset=True
    )
    async def discourse(
        request: Request,
        x_discourse_event_signature: HeaderValue = "",
        x_discourse_event: HeaderValue = "",
        x_discourse_event_id: HeaderValue = "",
        x_discourse_instance: HeaderValue = "",
    ) -> Any:
        """Discourse's events for posts, topics, solutions and categories."""

        def rows_of(payload: Any, now: str) -> list[Row]:
            change = StoredForum(live, x_discourse_instance).change_of(x_discourse_event, payload, now)
            live.take_out(change.gone, datetime.fromisoformat(now).timestamp())
            return list(change.rows)

        body, delivery = await request.body(), f"{x_discourse_event_id} {x_discourse_event}"
        return handle(
            "discourse", body, x_discourse_event_signature, delivery, rows_of, DISCOURSE_DELAY_SECONDS
        )
