import json
import sqlite3
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

import askwho
from askwho import InputError, Limits
from askwho.service.config import Config

ASKED = {"title": "Why is my sourdough loaf dense?", "tags": ["baking"], "asker": "7", "k": 5}


def ids(people):
    return [person["id"] for person in people]


def test_ask_answers_as_the_command_does_and_a_restart_changes_nothing(
    serve, folder, new_question, askwho_command
):
    with serve() as client:
        question = new_question(body="<p>Flat &amp; heavy</p>", score=3)
        assigned = client.post("/v1/posts", json=question).json()["assigned"]
        answer = new_question(
            id=5.0e6, parent_id=question["id"], author=assigned[2]["id"], title=None, tags=None
        )
        assert client.post("/v1/posts", json=answer).json() == {
            "id": "5000000",
            "outcome": "new",
            "assigned": [],
        }
        assert client.post("/v1/posts", json=answer).json()["outcome"] == "repeated"
        before = client.post("/v1/ask", json=ASKED).json(), client.get("/v1/load").json()
    assert sorted(ids(before[1])) == sorted(ids(assigned)) and len(assigned) == 3
    printed = askwho_command(
        "ask", folder, ASKED["title"], "--tags", "baking", "--asker", 7, "-k", 5, "--json"
    )
    assert json.loads(printed.stdout) == before[0]
    with serve() as client:
        assert (client.post("/v1/ask", json=ASKED).json(), client.get("/v1/load").json()) == before
        held = client.get(f"/v1/posts/{quote(question['id'])}").json()
        assert (held["body"], held["tags"], held["score"]) == (question["body"], ["baking"], 3)
        assert client.get("/v1/posts/1").json()["title"] and client.get("/v1/posts/none").status_code == 404


def test_the_later_version_of_a_post_wins(serve, new_question):
    later = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    with serve() as client:
        question = new_question(id="q")
        versions = [
            question,
            question | {"title": "Edited", "updated_at": later},
            question | {"title": "Late"},
        ]
        outcomes = [client.post("/v1/posts", json=version).json()["outcome"] for version in versions]
        assert (
            outcomes == ["new", "edited", "repeated"]
            and client.get("/v1/posts/q").json()["title"] == "Edited"
        )
        assert client.post("/v1/posts", json=question | {"deleted_at": later}).json()["outcome"] == "deleted"
        assert client.post("/v1/assignments", json={"question": "q"}).status_code == 409


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"created_at": "soon"}, "created_at"), ({"created_at": "2999-01-01"}, "future"), ({"id": None}, "id")],
)
def test_a_bad_post_is_refused_with_its_cause(serve, new_question, change, cause):
    with serve() as client:
        reply = client.post("/v1/posts", json=new_question(id="q") | change)
        assert reply.status_code == 422 and cause in reply.json()["detail"]
        assert client.get("/v1/posts/q").status_code == 404


def test_old_questions_are_history_until_somebody_assigns_them(serve, new_question):
    with serve(limits=Limits(min_chance=0)) as client:
        assert (
            client.post("/v1/posts", json=new_question(id="q", created_at="2024-07-01")).json()["assigned"]
            == []
        )
        first, again = (
            client.post("/v1/assignments", json={"question": "q"}).json()["assigned"] for _ in range(2)
        )
        assert len(first) == 3 and again == []
        passing = {"question": "q", "person": first[0]["id"]}
        (next_one,), repeated = (client.post("/v1/passes", json=passing).json()["assigned"] for _ in range(2))
        assert next_one["id"] not in ids(first) and repeated == []
        assert client.post("/v1/passes", json=passing | {"person": "nobody"}).status_code == 404
        people = client.get("/v1/questions").json()["questions"][0]["people"]
        assert [person["passed"] for person in people] == [True, False, False, False]


def test_own_limits_hold_in_the_service_and_on_the_command_line(
    serve, folder, new_question, askwho_command, tmp_path
):
    today = str(datetime.now(UTC).date())
    own = [{"opt_out": True}, {"away": [{"first": today}]}, {"muted_tags": ["Baking"]}, {"daily_cap": 0}]
    with serve(limits=Limits(3, 1, needs_evidence=False, min_chance=0)) as client:
        best = ids(client.post("/v1/ask", json=ASKED).json()["answerers"])[:4]
        for person, limits in zip(best, own, strict=True):
            assert client.put(f"/v1/limits/{person}", json=limits).status_code == 200
        assert client.put("/v1/limits/1", json={"optout": True}).status_code == 422
        sent = [ids(client.post("/v1/posts", json=new_question()).json()["assigned"]) for _ in range(3)]
        assert len({*sent[0], *sent[1], *sent[2], *best}) == 13
        assert not {*ids(client.post("/v1/ask", json=ASKED | {"k": 1000}).json()["answerers"])} & {*best}
        (tmp_path / "more.csv").write_text(f"id,title,tags\nx,{ASKED['title']},baking\n")
        anybody = ["--no-needs-evidence", "--min-chance", 0]
        askwho_command(
            "run", folder, tmp_path / "more.csv", "--assign", 5, *anybody, "--out", tmp_path / "out.jsonl"
        )
        loads = client.get("/v1/load").json()
    assert [load["today"] for load in loads] == [1] * 14 and not {*ids(loads)} & {*best}
    router = askwho.Router.load(folder)
    assert (
        not {*router.ask_many([ASKED], 1000, "bm25")[0].ids} & {*best}
        and best[0] not in router.experts("baking", 999).ids
    )


def test_a_write_that_cannot_be_kept_leaves_no_trace(serve, folder, new_question):
    with serve() as client, sqlite3.connect(folder / "facts.sqlite", isolation_level=None) as other:
        before = client.post("/v1/ask", json=ASKED).json()
        other.execute("CREATE TRIGGER full BEFORE INSERT ON assignments BEGIN SELECT * FROM missing; END")
        assert client.post("/v1/posts", json=new_question(id="q")).status_code == 503
        assert (
            client.get("/v1/posts/q").status_code == 404
            and client.post("/v1/ask", json=ASKED).json() == before
        )


def test_an_update_or_a_rebuild_beside_the_service_loses_neither_sides_posts(
    serve, folder, router, new_question
):
    with serve() as client:
        client.post("/v1/posts", json=new_question(id="a", created_at="2024-07-01"))
        other = askwho.Router.load(folder)
        client.post("/v1/posts", json=new_question(id="b", created_at="2024-07-02"))
        other.update(new_question(id="c", parent_id=None, created_at="2024-07-03"))
        other.save(folder)
        assert [client.get(f"/v1/posts/{id}").status_code for id in "abc"] == [200] * 3
        router.save(folder)
        assert [client.get(f"/v1/posts/{id}").status_code for id in "abc"] == [200] * 3


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "forum.example"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "http://forum.example"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_another_sites_page_can_neither_read_nor_write(serve, new_question, headers):
    with serve() as client:
        assert client.post("/v1/posts", json=new_question(id="q"), headers=headers).status_code == 403
        assert client.get("/v1/posts/1", headers=headers).status_code == 403
        assert client.get("/v1/posts/q", headers={"Origin": "http://127.0.0.1:8000"}).status_code == 404


def test_a_token_guards_everything_that_tells_of_the_community(serve):
    with pytest.raises(InputError, match="ASKWHO_TOKEN"):
        Config("index", host="0.0.0.0")
    with serve(token="sesame") as client:
        for path in ("/v1/posts/1", "/v1/load", "/metrics"):
            given = [
                {},
                {"Authorization": "Bearer other"},
                {"Authorization": "Bearer sesame", "Host": "forum.example"},
            ]
            assert [client.get(path, headers=headers).status_code for headers in given] == [401, 401, 200]
        assert client.get("/health").json() == {"status": "ok"}
        assert "/v1/passes" in client.get("/openapi.json").json()["paths"]


def test_a_large_body_is_refused_whether_or_not_it_says_its_size(serve):
    with serve() as client:
        assert client.post("/v1/ask", json={"title": "x" * 2**20}).status_code == 413
        assert client.post("/v1/ask", content=iter([b" " * 2**19] * 3)).status_code == 413
        assert 'askwho_request_seconds_count{route="other",status="413"} 2.0' in client.get("/metrics").text


def test_the_roster_and_a_questions_history_are_in_the_api(serve, new_question):
    roster = [{"person": "ada", "name": "Ada", "topics": ["sourdough"], "teams": ["baking"]}]
    with serve() as client:
        assert client.put("/v1/roster", json=roster).json() == roster == client.get("/v1/roster").json()
        assert client.put("/v1/roster", json=[{"person": "ada", "team": ["x"]}]).status_code == 422
        assert ids(client.post("/v1/posts", json=new_question(id="a/b")).json()["assigned"]) == ["ada"]
        client.post("/v1/passes", json={"question": "a/b", "person": "ada"})
        rounds = client.get("/v1/questions/a/b").json()["rounds"]
        assert [(each["outcome"], each["people"]) for each in rounds] == [("assigned", 1), ("nobody", 0)]
        assert rounds[1]["reason"] and client.get("/v1/questions").json()["questions"][0]["rounds"] == rounds
        assert client.get("/v1/questions/none").status_code == 404
