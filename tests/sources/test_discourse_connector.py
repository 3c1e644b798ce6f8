"""The Discourse connector, against a forum on loopback."""

import json
import lzma

import jsonschema_rs
import pytest

import askwho
from askwho.errors import InputError
from askwho.sources.formats.discourse.connector import DiscourseConnector
from askwho.sources.remote import http
from tests.support.discourse import KEY, OTHER, STAFF, Discourse


@pytest.fixture
def forum(monkeypatch):
    monkeypatch.setattr(http, "BACKOFF", 0)
    with Discourse() as forum:
        yield forum


def pull(forum, cursor=None, **environment):
    return list(DiscourseConnector(forum.url, forum.environment | environment).pull(cursor or {}))


def rows(pages):
    return {row["id"]: row for page in pages if page.posts is not None for row in page.posts.to_dicts()}


def test_recognises_a_forum_without_sending_a_key():
    with Discourse("/community") as forum:
        assert DiscourseConnector.recognises(forum.url + "/")
        assert not DiscourseConnector.recognises(f"http://{forum.host}")


def test_a_topic_in_a_subfolder_has_its_tags_links_and_all_its_posts():
    with Discourse("/community") as forum:
        topic = forum.ask(1, "Keg leaks", tags=[{"id": 1, "name": "kegs", "slug": "kegs"}])
        for number in range(64):
            forum.reply(topic, 2, f"reply {number}")
        found = rows(pull(forum))
    assert len(found) == 65
    assert found["t1"]["tags"] == ["kegs", "category-5", "category:support"]
    assert found["p65"]["url"] == f"{forum.url}/t/1/65"


@pytest.mark.parametrize("is_old", [False, True])
def test_every_page_is_read_even_past_a_run_of_private_posts(forum, is_old):
    forum.is_old = is_old
    for number in range(55):
        forum.ask(1, f"Question {number}")
    private = forum.ask(1, "Secret", archetype="private_message", category_id=None)
    for _ in range(120):
        forum.reply(private, 2, "secret")
    forum.ask(1, "Last")
    assert set(rows(pull(forum))) == {f"t{id}" for id in range(1, 58) if id != 56}


def test_an_admins_key_reads_nothing_private(forum):
    forum.categories[9] = {"id": 9, "slug": "hr", "read_restricted": False, "parent_category_id": STAFF}
    forum.ask(1, "Secret", category_id=STAFF)
    forum.ask(1, "Secret", category_id=9)
    forum.ask(1, "Secret", archetype="private_message", category_id=None)
    forum.reply(forum.ask(1, "Keg leaks"), 2, "Secret", post_type=4)
    first = pull(forum)
    reread = list(DiscourseConnector(forum.url, forum.environment).reread(["t1", "t2", "t3", "t4", "t99"]))
    assert set(rows(first + pull(forum, first[-1].cursor) + reread)) == {"t4"}
    assert reread[0].gone == ["t1", "t2", "t3", "t99"]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({}, None),
        ({"visible": False}, "hidden"),
        ({"archived": True}, "locked"),
        ({"archetype": "banner"}, "announcement"),
        ({"pinned_at": "2020-01-01T00:00:00Z"}, "announcement"),
        ({"assigned_to_user": {"username": "user2"}}, "assigned"),
        ({"assigned_to_group": {"name": "team"}}, "assigned"),
        ({"user_id": -1}, "bot"),
    ],
)
def test_holds(forum, fields, reason):
    forum.ask(1, "Keg leaks", **fields)
    assert pull(forum)[0].posts.side.holds.rows() == [("t1", reason)]


def test_a_category_that_closes_goes_and_one_that_opens_is_read(forum):
    forum.ask(1, "Keg leaks", category_id=OTHER)
    for number in range(35):
        forum.ask(1, f"Plan {number}", category_id=STAFF)
    cursor = pull(forum)[-1].cursor
    forum.categories[OTHER]["read_restricted"], forum.categories[STAFF]["read_restricted"] = True, False
    pages = pull(forum, cursor)
    assert pages[0].gone_tags == ["category-6"]
    assert set(rows(pages)) == {f"t{id}" for id in range(2, 37)}


def test_rate_limits_and_short_outages_are_waited_out(forum):
    forum.ask(1, "Keg leaks")
    forum.failures = [429, 503, 429, 502]
    assert set(rows(pull(forum))) == {"t1"}


def test_a_pull_resumes_after_an_outage_and_takes_in_what_came_since(forum):
    for number in range(70):
        forum.ask(1, f"Question {number}")
    forum.outage, forum.fails_after, pages = 503, 60, []
    with pytest.raises(http.PlatformError, match="503; try again later"):
        pages.extend(DiscourseConnector(forum.url, forum.environment).pull({}))
    forum.outage = None
    forum.ask(1, "New")
    later = pull(forum, json.loads(json.dumps(pages[-1].cursor)))
    assert (len(rows(pages)), len(rows(later)), len(rows(pages + later))) == (50, 21, 71)


def test_a_firewalls_refusal_does_not_take_a_topic_out(forum):
    forum.ask(1, "Keg leaks")
    forum.outage, forum.fails_after = 403, 1
    with pytest.raises(http.PlatformError, match=r"t/1\.json answered 403"):
        list(DiscourseConnector(forum.url, forum.environment).reread(["t1"]))


@pytest.mark.parametrize(
    ("name", "value"),
    [("API_KEY", "wrong"), ("API_KEY", "wrong\nkey"), ("REQUESTS_PER_MINUTE", "0"), ("API_USERNAME", "é")],
)
def test_a_bad_setting_is_named_and_no_key_is_shown(forum, name, value):
    with pytest.raises(InputError, match=f"ASKWHO_DISCOURSE_{name}") as error:
        pull(forum, **{f"ASKWHO_DISCOURSE_{name}": value})
    assert "wrong" not in str(error.value) and KEY not in str(error.value)


def test_an_export_leaves_out_restricted_categories_and_has_holds_and_the_subfolder(tmp_path):
    with Discourse("/community") as forum:
        forum.reply(forum.ask(1, "Secret", category_id=STAFF), 2, "Secret")
        forum.ask(1, "Keg leaks", archived=True)
    posts = askwho.read(forum.export(tmp_path / "topics"))
    assert posts.select("id", "url").rows() == [("t2", "https://127.0.0.1/community/t/2/1")]
    assert posts.side.holds.rows() == [("t2", "locked")]


def test_a_real_forum_is_pulled_as_it_is_exported(forum, shared_data, tmp_path):
    forum.load(shared_data / "formats/discourse/urho3d-topics.tar.xz", limit=60)
    exported = {
        row["id"]: row | {"url": None} for row in askwho.read(forum.export(tmp_path / "t")).to_dicts()
    }
    assert len(exported) > 200
    assert {id: row | {"url": None} for id, row in rows(pull(forum)).items()} == exported


def without_required(schema):
    """The double sends only the fields that askwho reads."""
    if not isinstance(schema, dict):
        return schema
    return {key: without_required(value) for key, value in schema.items() if key != "required"}


def test_the_double_follows_the_published_schema(forum, shared_data):
    paths = json.loads(lzma.decompress((shared_data / "platforms/discourse-openapi.json.xz").read_bytes()))[
        "paths"
    ]
    forum.reply(forum.ask(1, "Keg leaks", tags=[{"id": 1, "name": "kegs", "slug": "kegs"}]), 2, "Swap it.")
    unexpected = set()
    for method, path, target in [
        ("GET", "/site/basic-info.json", None),
        ("GET", "/site.json", None),
        ("GET", "/posts.json", None),
        ("GET", "/latest.json", "/latest.json?category=5&page=0"),
        ("GET", "/t/{id}.json", "/t/1.json"),
        ("GET", "/t/{id}/posts.json", "/t/1/posts.json?post_ids[]=2"),
        ("GET", "/posts/{id}.json", "/posts/2.json"),
        ("GET", "/u/{username}.json", "/u/user2.json"),
        ("POST", "/posts.json", None),
    ]:
        status, document = forum.answer(method, target or path, KEY, b"topic_id=1&raw=Hello")
        schema = paths[path][method.lower()]["responses"][str(status)]["content"]["application/json"][
            "schema"
        ]
        for error in jsonschema_rs.validator_for(without_required(schema)).iter_errors(document):
            unexpected.add(error.message)
    # The schema leaves out the fields of plugins, such as Solved.
    assert unexpected == {"Additional properties are not allowed ('accepted_answer' was unexpected)"}
    assert "301" in paths["/t/external_id/{external_id}.json"]["get"]["responses"]
