"""Who is let in, and with how much. It stands before every route."""

import time
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from askwho.service.config import is_loopback
from askwho.service.signing import same

MAX_BODY_BYTES = 2**20
# In a request's scope: its whole body, and its route where FastAPI has not named one.
BODY, ROUTE = "askwho.body", "askwho.route"
HOOKS = "/v1/hooks/"
# These hold nothing of the community's.
_WITHOUT_TOKEN = frozenset(["/", "/page.js", "/page.css", "/health", "/docs", "/openapi.json"])
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
_TOO_LARGE = 413, f"a body may have {MAX_BODY_BYTES:,} bytes at most"


def _is_loopback_host(host: str) -> bool:
    try:
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, observe: Callable[[str, int, float], None]) -> None:
        self.app, self.token, self.observe = app, token, observe

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        path, host, origin = scope["path"], headers.get(b"host", ""), headers.get(b"origin")
        if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            return _TOO_LARGE
        if origin is not None and origin.lower().partition("://")[2] != host.lower():
            return 403, "requests from another site's page are refused"
        if path != "/" and headers.get(b"sec-fetch-site") in ("cross-site", "same-site"):
            return 403, "requests from another site's page are refused"
        if path.startswith(HOOKS):
            # Its signature lets it in, under whatever name a proxy or tunnel gave this host.
            return None
        if self.token is None:
            # Another site's name can be made to point at loopback.
            return None if _is_loopback_host(host) else (403, "use a loopback Host, or set ASKWHO_TOKEN")
        scheme, _, token = headers.get(b"authorization", "").partition(" ")
        if path in _WITHOUT_TOKEN or (scheme.lower() == "bearer" and same(token, self.token)):
            return None
        return 401, "send the token as: Authorization: Bearer TOKEN"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, refusal, body = time.perf_counter(), self._refusal(scope), bytearray()
        while not refusal:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            refusal = _TOO_LARGE if len(body) > MAX_BODY_BYTES else None
            if not message.get("more_body"):
                break
        scope[BODY] = bytes(body)
        unread = [{"type": "http.request", "body": scope[BODY]}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
                route = scope["route"].path if "route" in scope else scope.get(ROUTE, "other")
                self.observe(route, message["status"], time.perf_counter() - started)
            await send(message)

        if refusal:
            status, detail = refusal
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            return await JSONResponse({"detail": detail}, status, challenge)(scope, receive, stamped)
        return await self.app(scope, replay, stamped)
