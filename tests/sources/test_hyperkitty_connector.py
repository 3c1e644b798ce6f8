"""These tests run a real HyperKitty. ASKWHO_TEST_HYPERKITTY names the Python that has it installed."""

import json
import os
import subprocess
from pathlib import Path

import httpx
import pytest
from archives import check_whole_loop, exported, list_history, mail, stored

from askwho.cli import main
from askwho.dispatch.pulling import pull_into
from askwho.sources.formats.connectors import connector_for
from askwho.sources.formats.mail import hyperkitty, web_archive
from askwho.sources.remote import http
from askwho.sources.remote.http import PlatformError
from askwho.store.directory import Directory

HISTORY = [text for _, text in list_history()]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not (python := os.environ.get("ASKWHO_TEST_HYPERKITTY")):
        pytest.skip("ASKWHO_TEST_HYPERKITTY is not set")
    script = Path(__file__).parents[1] / "support" / "hyperkitty_server.py"
    command = [python, "-I", script, tmp_path_factory.mktemp("hyperkitty") / "db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.url = f"http://127.0.0.1:{int(process.stdout.readline())}"
        yield process


class MailingList:
    def __init__(self, server, folder):
        self.server, self.folder, self.address = server, folder, f"{folder.name}@example.org"
        self.url, self.index = f"{server.url}/list/{self.address}", folder / "index"

    def command(self, *words):
        print(json.dumps(words), file=self.server.stdin, flush=True)
        assert self.server.stdout.readline() == "done\n"

    def add(self, *mails):
        self.command("add", self.address, mails)

    def pull(self):
        return pull_into(Directory(self.index), connector_for(self.url, None, {}))

    def exported(self):
        path = self.folder / "all.mbox.gz"
        path.write_bytes(httpx.get(f"{self.url}/export/all.mbox.gz").content)
        return exported(path)


@pytest.fixture
def site(server, tmp_path, monkeypatch):
    monkeypatch.setattr(web_archive, "SECONDS_APART", 0)
    monkeypatch.setattr(http, "BACKOFF", 0)
    monkeypatch.setattr(hyperkitty, "PAGE_SIZE", 25)
    return MailingList(server, tmp_path)


def test_many_syncs_end_in_the_facts_of_one_export(site):
    site.add(*HISTORY[:45])
    site.pull()
    # These arrive long after their dates, as mail does that has waited for a moderator.
    site.add(*HISTORY[45:])
    assert site.pull()["new"] == len(HISTORY) - 45
    site.add(mail("new", 3, "Dee", "Which tea?"), mail("spam", 2, "Spammer", "Buy now"))
    site.add(mail("rude", 2, "Eve", "Re: Which tea?", "new"))
    site.pull()
    site.add(mail("reply", 1, "Ana", "Re: Which tea?", "new"), mail("revived", 1, "Bo", "Again", "b0"))
    for name in "spam", "rude":
        site.command("delete", site.address, f"{name}@example.org")
    assert site.pull() == {"new": 2, "deleted": 2}
    assert not site.pull().total()
    assert len(stored(site.index)) == len(HISTORY) + 3
    assert stored(site.index) == site.exported()


def test_empty_windows_429s_and_an_outage_lose_nothing(site):
    site.add(mail("first", 300, "Dee", "Welcome"), *HISTORY[:20])
    site.command("fail", [429, None, 503, None, None, None, None, *[503] * 6])
    with pytest.raises(PlatformError, match="HTTP 503"):
        site.pull()
    assert site.pull()["new"] == 20
    assert stored(site.index) == site.exported()


def test_a_mail_that_cuts_the_export_short_is_the_only_one_left_out(site, caplog):
    site.add(*HISTORY[:12], mail("bad", 125, "Dee", "A picture"), *HISTORY[12:30])
    site.command("damage", site.address, "bad@example.org")
    assert site.pull()["new"] == 30
    assert caplog.text.count("cannot export the mail") == 1
    site.command("delete", site.address, "bad@example.org")
    assert stored(site.index) == site.exported()


def test_an_unknown_or_private_list_is_refused(site):
    with pytest.raises(PlatformError, match="not found"):
        site.pull()
    site.add(*HISTORY[:4])
    site.pull()
    site.command("make_private", site.address)
    with pytest.raises(PlatformError, match="is private"):
        site.pull()
    with pytest.raises(PlatformError, match="is private"):
        list(connector_for(site.url, None, {}).reread(["0"]))


def test_the_commands_bring_a_new_question_to_the_expert(site, monkeypatch, capsys):
    def ask(title):
        site.add(mail("new", 0.01, "Dee", title, body="The kettle leaks."))

    site.add(*HISTORY)
    check_whole_loop(site.url, site.index, monkeypatch, capsys, "ana@example.org", ask)
    assert stored(site.index) == site.exported()


def test_a_list_that_turns_private_is_taken_out_until_it_is_public_again(site, capsys):
    site.add(*HISTORY[:12], mail("secret", 100, "Dee", "Zanzibar"), mail("orphan", 99, "Bo", "Re: Lost", "x"))
    assert main(["connect", site.url, "--out", str(site.index)]) == 0
    before = stored(site.index)
    # A proxy's refusal says nothing about the list.
    site.command("fail", [403])
    assert main(["sync", str(site.index)]) == 2
    assert stored(site.index) == before

    site.command("make_private", site.address)
    assert main(["sync", str(site.index)]) == 2
    assert "taken out" in capsys.readouterr().err
    assert not stored(site.index)
    files = [path for path in site.index.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"zanzibar" in path.read_bytes().lower()] == []

    site.command("make_public", site.address)
    assert main(["sync", str(site.index)]) == 0
    assert stored(site.index) == before
