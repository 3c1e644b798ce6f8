import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from askwho.errors import InputError
from askwho.sources.formats.stackexchange.download import ITEM, download

DUMP = bytes(range(256)) * 40
NAMES = [
    "release/tea.stackexchange.com.7z",
    *(f"big.com-{table}.7z" for table in ("Badges", "Users", "Posts")),
]


class Archive(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if self.path.startswith("/metadata/"):
            facts = {"size": str(len(DUMP)), "sha1": hashlib.sha1(DUMP).hexdigest()}
            listing = {"files": [{"name": name, **facts} for name in NAMES]}
            return self.reply(200, json.dumps(listing if self.path.endswith(f"/{ITEM}") else {}).encode())
        assert self.path.removeprefix(f"/download/{ITEM}/") in NAMES
        server.starts.append(int(self.headers["Range"].removeprefix("bytes=").rstrip("-")))
        if server.has_ranges:
            return self.reply(206, server.content[server.starts[-1] :], server.cut)
        return self.reply(200, server.content, server.cut)

    def reply(self, status, body, cut=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Archive) as server:
        server.content, server.cut, server.has_ranges, server.starts = DUMP, None, True, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_broken_download_resumes_and_a_whole_one_is_kept(server, tmp_path, has_ranges):
    server.cut, server.has_ranges = 4000, has_ranges
    with pytest.raises(InputError, match="again to resume"):
        download("tea", tmp_path, base_url=server.url)
    server.cut = None
    for site in "tea", "https://tea.stackexchange.com/questions":
        path = download(site, tmp_path, base_url=server.url)
    assert (list(tmp_path.iterdir()), path.read_bytes(), server.starts) == ([path], DUMP, [0, 4000])


def test_a_spoilt_download_is_removed(server, tmp_path):
    server.content = DUMP[::-1] + b"more"
    with pytest.raises(InputError, match="checksum"):
        download("tea", tmp_path, base_url=server.url)
    assert list(tmp_path.iterdir()) == []


def test_the_command_fetches_only_the_tables_that_are_read(server, tmp_path, askwho_command):
    done = askwho_command("download", "big", "--out", tmp_path, "--base-url", server.url)
    assert done.stdout.strip() == str(tmp_path / "big.com-Posts.7z")
    assert re.search(rf"item {ITEM}, the release of 20\d\d-\d\d-\d\d, which is [\d,]+ days old", done.stderr)
    assert {path.name for path in tmp_path.iterdir()} == {"big.com-Posts.7z", "big.com-Users.7z"}


@pytest.mark.parametrize(
    ("site", "item", "message"),
    [("teas", ITEM, "did you mean tea"), ("tea", "other", "check --item")],
)
def test_unknown_names_are_refused(server, tmp_path, site, item, message):
    with pytest.raises(InputError, match=message):
        download(site, tmp_path, item, server.url)
