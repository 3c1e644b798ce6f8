import gzip
import os
from datetime import datetime, timedelta

import pytest
from archives import NOW, check_whole_loop, exported, list_history, mail, serving, stored

from askwho.dispatch.pulling import pull_into
from askwho.sources.formats.connectors import connector_for
from askwho.sources.formats.mail import web_archive
from askwho.sources.formats.mail.pipermail import PipermailConnector, _first_day
from askwho.sources.remote import http
from askwho.sources.remote.http import PlatformError
from askwho.store.directory import Directory


class Pipermail:
    """A static server. `files` are in the table of contents, and `unlisted` ones are only served."""

    def __init__(self, folder):
        self.folder, self.files, self.unlisted, self.failures, self.requests = folder, {}, {}, {}, []
        self.headers = {}

    def add(self, days_ago, text):
        name = f"{NOW - timedelta(days=days_ago):%Y-%B}.txt.gz"
        separator = f"From someone at example.org  {NOW - timedelta(days=days_ago):%a %b %d %H:%M:%S %Y}\n"
        held = gzip.decompress(self.files.get(name, b""))
        self.files[name] = gzip.compress(held + f"{separator}{text}\n".encode())
        return name

    def respond(self, path):
        self.requests.append(name := path.removeprefix("/archives/tea/"))
        if self.failures.get(name):
            return self.failures[name].pop(0), b"", {"Retry-After": 0}
        if not name:
            return 200, "".join(f'<A href="{name}">[ Text ]</a>' for name in self.files).encode(), {}
        files = self.files | self.unlisted
        return (200, files[name], self.headers) if name in files else (404, b"", {})

    def pull(self):
        return pull_into(Directory(self.folder / "index"), PipermailConnector(self.url, {}))

    def stored(self):
        return stored(self.folder / "index")

    def exported(self):
        (export := self.folder / "export").mkdir(exist_ok=True)
        for name, data in self.files.items():
            (export / name).write_bytes(data)
        return exported(export)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(web_archive, "SECONDS_APART", 0)
    monkeypatch.setattr(http, "BACKOFF", 0)
    site = Pipermail(tmp_path)
    with serving(site.respond) as url:
        site.url = f"{url}/archives/tea"
        yield site


@pytest.fixture
def months(site):
    """Fills the archive, and gives its files' names, oldest first."""
    return list(dict.fromkeys(site.add(*each) for each in list_history()))


def test_many_syncs_end_in_the_facts_of_one_export(site):
    history = list_history()
    for number, each in enumerate(history, 1):
        site.add(*each)
        if number % 6 == 0:
            site.pull()
    assert len(site.stored()) == len(history)
    assert sum(post["parent_id"] is None for post in site.stored().values()) == len(history) / 4
    assert site.stored() == site.exported()
    site.requests.clear()
    assert not site.pull().total()
    assert len({name.partition(".")[0] for name in site.requests if name}) == 2


def test_real_months_end_in_the_facts_of_one_export(site, shared_data):
    paths = (shared_data / "formats" / "mbox").glob("201*")
    for path in sorted(paths, key=lambda path: datetime.strptime(path.name, "%Y-%B.txt.gz")):
        site.files[path.name] = path.read_bytes()
        site.pull()
    held, expected = site.stored(), site.exported()
    assert held.keys() == expected.keys()
    # One export puts a person's latest name on all their mails, and knows the subjects of threads that
    # began in a missing month.
    whole = [id for id, post in expected.items() if (post["parent_id"] or id) in expected]
    assert len(whole) > 900
    for id in whole:
        assert held[id] | {"author_name": None} == expected[id] | {"author_name": None}


def test_an_outage_is_resumed_and_a_429_is_retried(site, months):
    site.failures = {months[0]: [429, 503], months[3]: [503] * 6}
    with pytest.raises(PlatformError, match="HTTP 503"):
        site.pull()
    site.requests.clear()
    site.pull()
    assert months[0] not in site.requests
    assert site.stored() == site.exported()


def test_a_truncated_month_is_fetched_again_by_a_later_sync(site, months, caplog):
    whole = site.files[months[0]]
    site.files[months[0]] = whole[:-5]
    site.pull()
    assert "incomplete gzip" in caplog.text
    site.files[months[0]] = whole
    assert site.pull()["new"]
    assert site.stored() == site.exported()


@pytest.mark.parametrize("encode", [gzip.decompress, gzip.compress, bytes])
def test_compression_is_told_from_the_bytes(site, months, encode):
    expected = site.exported()
    site.files = {name: encode(data) for name, data in site.files.items()}
    site.files |= {"2001-May.txt": b"", "2001-June.txt.gz": gzip.compress(b"")}
    site.headers = {"Content-Encoding": "gzip"}
    site.pull()
    assert site.stored() == expected


def test_todays_mail_is_read_before_it_is_compressed_and_despite_months_in_the_future(site, months):
    site.files |= {"2098-May.txt": b"", "2099-May.txt": b""}
    name = site.add(0.02, mail("early", 0.02, "Dee", "Which tea?"))
    site.pull()
    last_night = site.files[name]
    site.add(0.02, mail("late", 0.01, "Eve", "Which cup?"))
    site.unlisted[name.removesuffix(".gz")], site.files[name] = gzip.decompress(site.files[name]), last_night
    assert site.pull()["new"] == 1


@pytest.mark.parametrize(("status", "message"), [(401, "is private"), (404, "has mail"), (500, "failed")])
def test_a_refusal_names_its_cause(site, status, message):
    site.failures[""] = [status]
    with pytest.raises(PlatformError, match=message):
        site.pull()


def test_a_login_page_is_not_read_as_mail(site):
    site.files["2020-May.txt"] = b"<html>Please log in</html>"
    with pytest.raises(PlatformError, match="is not mail"):
        site.pull()


def test_an_archive_is_recognised_by_its_links(site):
    assert not PipermailConnector.recognises(site.url)
    site.files["2020q2.txt"] = b""
    assert connector_for(site.url, None, os.environ).platform == "pipermail"


def test_volumes_of_every_period_are_put_in_order():
    names = ["2017", "2018q1", "2018-February", "Week-of-Mon-20180305", "2018q2", "20180402"]
    assert sorted(set(names), key=_first_day) == names


def test_the_commands_bring_a_new_question_to_the_expert(site, months, monkeypatch, capsys):
    def ask(title):
        site.add(0.01, mail("new", 0.01, "Dee", title, body="The kettle leaks."))

    check_whole_loop(site.url, site.folder / "index", monkeypatch, capsys, "ana@example.org", ask)
    assert site.stored() == site.exported()
