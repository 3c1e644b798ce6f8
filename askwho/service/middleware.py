"""The ASGI middleware that every request passes through, outermost first."""

import time
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from askwho._util.addresses import is_loopback
from askwho._util.signing import constant_time_equal
from askwho.dispatch.links import LINK_PREFIX
from askwho.dispatch.live_index import LiveIndex
from askwho.errors import InputError
from askwho.service.errors import problem, unavailable
from askwho.service.inbound.webhooks import WEBHOOK_PREFIX
from askwho.service.pages import STATIC_FILES
from askwho.service.prometheus import Metrics

MAX_BODY_BYTES = 2**20
_TOO_LARGE = f"a body may have {MAX_BODY_BYTES:,} bytes at most"
_CROSS_SITE = "requests from another site's page are refused"
# These paths reveal nothing about the community, so they need no token.
_PUBLIC_PATHS = frozenset([*STATIC_FILES, "/health", "/openapi.json"])
_SECURITY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class ResponseMiddleware:
    """Adds the security headers to every response, and records how long the response took."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
                route = scope["route"].path if "route" in scope else "other"
                self.metrics.observe(route, message["status"], time.perf_counter() - started)
            await send(message)

        await self.app(scope, receive, send_with_headers)


class AccessMiddleware:
    """Refuses requests that lack the token, come from another site's page or have too large a body."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if refusal := self._refusal(scope):
            return await refusal(scope, receive, send)

        # A chunked body does not declare its size, so it is measured as it arrives.
        body, has_more = bytearray(), True
        while has_more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            if len(body) > MAX_BODY_BYTES:
                return await problem(413, _TOO_LARGE)(scope, receive, send)
            has_more = message.get("more_body", False)
        if body:
            # `curl -d` labels JSON as a form. Real forms from other sites have been refused above.
            MutableHeaders(scope=scope)["content-type"] = "application/json"
        unread = [{"type": "http.request", "body": bytes(body)}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, receive_again, send)

    def _refusal(self, scope: Scope) -> Response | None:
        """Return the error response that the request's headers call for, or None to let it in."""
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        path, host, origin = scope["path"], headers.get(b"host", ""), headers.get(b"origin")
        if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            return problem(413, _TOO_LARGE)
        if path.startswith(LINK_PREFIX):
            # The link's signature is the only credential, and people come to it from their mail's site.
            return None
        if origin is not None and origin.lower().partition("://")[2] != host.lower():
            return problem(403, _CROSS_SITE)
        if path != "/" and headers.get(b"sec-fetch-site") in ("cross-site", "same-site"):
            return problem(403, _CROSS_SITE)
        if path.startswith(WEBHOOK_PREFIX):
            # The route checks the signature. Any Host is fine, as a proxy or tunnel may have its own name.
            return None
        if self.token is None:
            # Checking the Host header prevents DNS rebinding, where another site's name points at loopback.
            return (
                None if _is_loopback_host(host) else problem(403, "use a loopback Host, or set ASKWHO_TOKEN")
            )
        scheme, _, token = headers.get(b"authorization", "").partition(" ")
        if path in _PUBLIC_PATHS or (scheme.lower() == "bearer" and constant_time_equal(token, self.token)):
            return None
        return problem(401, "send the token as: Authorization: Bearer TOKEN")


class CatchUpMiddleware:
    """Applies what other processes have written to the folder before each request is handled."""

    def __init__(self, app: ASGIApp, live: LiveIndex) -> None:
        self.app, self.live = app, live

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                self.live.catch_up()
            except (InputError, OSError) as error:
                return await unavailable(error)(scope, receive, send)
        return await self.app(scope, receive, send)


@lru_cache(maxsize=16)
def _is_loopback_host(host: str) -> bool:
    try:
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
