from types import SimpleNamespace

import pytest
from archives import EXPERTS, NOW, check_whole_loop, exported, serving, stored
from stackexchange_double import HOST, StackExchange, error

from askwho.dispatch.pulling import pull_into, reread
from askwho.sources.formats.stackexchange import client
from askwho.sources.formats.stackexchange.connector import StackExchangeConnector
from askwho.sources.remote import http
from askwho.sources.remote.http import PlatformError
from askwho.store.directory import Directory
from askwho.store.migrations import open_facts
from askwho.store.schema import HOLDS

URL = f"https://{HOST}"
QUOTA = error(502, "throttle_violation", "too many requests, more requests available in 7200 seconds")


def ago(days):
    return int(NOW.timestamp() - days * 86_400)


class Site(StackExchange):
    def add_threads(self, days):
        for number, day in enumerate(days):
            topic = list(EXPERTS)[number % 3]
            question = self.ask(ago(day), 100 + number, f"My {topic} leaks & drips")
            self.answer(ago(day) + 600, 1 + number % 3, question, f"Descale the {topic} and seal it.")

    def pull(self):
        return pull_into(Directory(self.index), StackExchangeConnector(URL, self.environment))

    def reread(self, *ids):
        connector = StackExchangeConnector(URL, self.environment)
        return reread(open_facts(Directory(self.index)), connector, list(map(str, ids)))

    def exported(self):
        (path := self.index.with_name(f"{HOST}.7z")).write_bytes(self.dump())
        return exported(path)


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Site()
    site.add_threads(range(90, 60, -2))
    site.archive, site.index, site.pauses = site.dump(), tmp_path / "index", []
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=site.pauses.append))
    monkeypatch.setattr(client, "SECONDS_APART", 0)
    monkeypatch.setattr(client, "PAGE_SIZE", 4)
    monkeypatch.setattr(http, "BACKOFF", 0)
    with serving(site.respond) as url:
        site.environment = {
            "ASKWHO_STACKEXCHANGE_API": f"{url}/2.3",
            "ASKWHO_STACKEXCHANGE_ARCHIVE": url,
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
        }
        for name, value in site.environment.items():
            monkeypatch.setenv(name, value)
        yield site


def test_the_dump_and_many_syncs_end_in_the_facts_of_a_fresh_dump(site, tmp_path):
    site.add_threads(range(50, 30, -2))
    site.pull()
    assert not list((tmp_path / "cache").rglob("*.7z"))
    site.edit(ago(9), 1, title="A better title")
    site.edit(ago(8), 4, body="<p>A better answer.</p>", is_accepted=True)
    site.posts[3]["accepted_answer_id"] = 4
    assert site.pull() == {"edited": 2}
    site.delete(6)
    site.answer(ago(7), 9, 5, "Another answer.")
    assert site.pull() == {"new": 1, "deleted": 1}
    # None of these is activity, so only reading the threads again shows them.
    site.delete(7)
    site.delete(10)
    site.posts[11] |= {"closed_date": ago(1), "locked_date": ago(1)}
    assert not site.pull().total()
    assert site.reread(1, 3, 5, 7, 9, 11)["deleted"] == 3
    assert stored(site.index) == site.exported()
    holds = open_facts(Directory(site.index)).current_rows(HOLDS)
    assert [(hold.id, hold.reason) for hold in holds] == [("11", "locked")]


def test_paging_passes_25_pages_without_a_key_and_pages_of_equal_times(site):
    site.add_threads([50 - number / 10 for number in range(105)])
    site.add_threads([20] * 9)
    site.pull()
    assert stored(site.index) == site.exported()


def test_a_used_up_quota_stops_the_pull_and_the_next_one_resumes(site):
    site.add_threads(range(50, 30, -1))
    site.failures = [None] * 6 + [QUOTA]
    with pytest.raises(PlatformError, match=r"2\.0 hours to resume, or set ASKWHO_STACKEXCHANGE_KEY"):
        site.pull()
    site.requests.clear()
    site.pull()
    assert int(site.requests[0][1]["min"]) > ago(50)
    assert stored(site.index) == site.exported()


def test_backoff_throttling_and_outages_are_waited_out(site):
    site.add_threads([5])
    site.backoff = 7
    site.failures = [
        (429, b"", {"Retry-After": 0}),
        (503, b"", {}),
        error(502, "throttle_violation", "too many requests, more requests available in 30 seconds"),
        error(503, "temporarily_unavailable", "maintenance"),
    ]
    site.pull()
    assert [pause for pause in site.pauses if pause] == [30, 7]
    assert stored(site.index) == site.exported()


@pytest.mark.parametrize(
    ("failure", "message"),
    [(error(400, "bad_parameter", "key"), "refuses"), ((403, b"<html>", {}), "HTTP 403")],
)
def test_a_refusal_deletes_nothing_and_does_not_show_the_key(site, failure, message):
    site.environment["ASKWHO_STACKEXCHANGE_KEY"] = "s3cret"
    site.pull()
    assert site.requests[-1][1]["key"] == "s3cret"
    site.failures = [None, failure]
    with pytest.raises(PlatformError, match=message) as raised:
        site.reread(1)
    assert "s3cret" not in str(raised.value)
    assert stored(site.index) == site.exported()


def test_sites_are_recognised_by_their_host_alone():
    assert StackExchangeConnector.recognises("https://www.superuser.com/questions")
    assert not StackExchangeConnector.recognises("https://notsuperuser.com/superuser.com")


def test_the_commands_bring_a_new_question_to_the_expert(site, monkeypatch, capsys):
    def ask(title):
        site.ask(ago(0.01), 99, title, "The kettle leaks.")
        spam = site.ask(ago(0.01), 98, "Cheap kettle to descale")
        site.pull()
        site.delete(spam)

    check_whole_loop(URL, site.index, monkeypatch, capsys, "1", ask)
    assert stored(site.index) == site.exported()


def test_a_real_dump_is_stored_as_index_would_store_it(site, shared_data, tmp_path):
    site.archive = (shared_data / "formats" / "stackexchange" / "beer.stackexchange.com.7z").read_bytes()
    site.posts = {}
    (dump := tmp_path / f"{HOST}.7z").write_bytes(site.archive)
    site.pull()
    held = stored(site.index)
    assert held == exported(dump)
    last_post = max(post["created_at"] for post in held.values()) / 1000
    assert 0 < last_post - int(site.requests[-1][1]["min"]) < 2 * 86_400
