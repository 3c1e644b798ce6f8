"""A Slack Web API on loopback, with the two methods that the channel uses."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "xoxb-made-up"
MEMBERS = {"ada@example.org": "U0ADA0001", "bob@example.org": "U0BOB0002"}


def _answer(method, fields, authorization):
    if authorization != f"Bearer {TOKEN}":
        return {"ok": False, "error": "invalid_auth"}
    if method == "/users.lookupByEmail":
        if fields["email"] not in MEMBERS:
            return {"ok": False, "error": "users_not_found"}
        return {"ok": True, "user": {"id": MEMBERS[fields["email"]]}}
    if fields["channel"] not in MEMBERS.values():
        return {"ok": False, "error": "channel_not_found"}
    message = {"type": "message", "text": fields["text"], "ts": "1700000000.000100"}
    return {"ok": True, "channel": "D0DIRECT1", "ts": message["ts"], "message": message}


class _Handler(BaseHTTPRequestHandler):
    def handle_call(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fields = dict(parse_qsl(body.decode() or url.query))
        if self.server.is_limited:
            status, answer = 429, {"ok": False, "error": "rate_limited"}
        else:
            status, answer = 200, _answer(url.path, fields, self.headers["Authorization"])
        self.server.calls.append((self.command.lower(), url.path, fields, answer))
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "30")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = handle_call

    def log_message(self, *_):
        pass


@contextmanager
def slack_double():
    """Yield the server. Its `calls` holds each call's verb, path, fields and answer."""
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.calls, server.is_limited = [], False
        server.environment = {
            "ASKWHO_SLACK_API": f"http://127.0.0.1:{server.server_port}",
            "ASKWHO_SLACK_TOKEN": TOKEN,
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
