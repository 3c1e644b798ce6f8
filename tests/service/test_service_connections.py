"""Connections that stall are closed, and do not keep other clients out."""

import socket
import threading
from contextlib import ExitStack, suppress

import httpx
import pytest
import uvicorn

from askwho.service import connections
from askwho.service.app import make_app
from askwho.service.config import Config
from askwho.service.server import server_settings

UPLOAD = b"POST /v1/posts HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 1000\r\n\r\n{"


@pytest.fixture
def address(folder):
    server = uvicorn.Server(server_settings(make_app(Config(str(folder), retraining=False))))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


def is_closed(client):
    with suppress(ConnectionError):
        return client.recv(1) == b""
    return True


@pytest.mark.parametrize("sent", [b"", b"GET /health HTTP/1.1\r\nHo", UPLOAD])
def test_a_stalled_connection_is_closed(address, monkeypatch, sent):
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 0.1)
    with socket.create_connection(address, timeout=10) as client:
        client.sendall(sent)
        assert is_closed(client)


def test_the_longest_stalled_connections_make_room(address, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 5)
    with ExitStack() as stack:
        stalled = [stack.enter_context(socket.create_connection(address, timeout=10)) for _ in range(5)]
        for client in stalled:
            client.sendall(UPLOAD)
        assert httpx.get("http://{}:{}/health".format(*address), trust_env=False).status_code == 200
        assert is_closed(stalled[0])
