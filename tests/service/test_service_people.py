import time

import pytest

import askwho
from askwho.store.directory import Directory
from askwho.store.roster import confined_tags


def test_search_completes_a_name_and_agrees_with_the_profile(serve):
    with serve() as client:
        best = client.post("/v1/ask", json={"title": "sourdough", "k": 1}).json()["answerers"][0]
        profile = client.get(f"/v1/people/{best['id']}").json()
        found = client.get("/v1/people", params={"q": best["name"].upper()[:-1], "limit": 50}).json()
        assert client.get("/v1/people?q=").json() == []
    expected = {key: profile[key] for key in ("id", "name", "answers", "questions")}
    assert expected | {"last_active": profile["last_active"][:10], "tags": profile["tags"][:3]} in found


def best_ids(client, k):
    people = client.post("/v1/ask", json={"title": "sourdough", "k": k}).json()["answerers"]
    return [person["id"] for person in people]


def wait_for_rebuild(client):
    """Returns the seconds that each request took meanwhile."""
    seconds, deadline = [], time.monotonic() + 120
    while time.monotonic() < deadline:
        start = time.monotonic()
        is_rebuilding = client.get("/v1/merges").json()["rebuilding"]
        seconds.append(time.monotonic() - start)
        if not is_rebuilding:
            return seconds
        time.sleep(0.05)
    pytest.fail("the index was not rebuilt")


def test_a_change_of_limits_keeps_whatever_it_does_not_name(serve):
    march, open_ended = {"first": "2031-03-01", "last": "2031-03-09"}, {"first": "2032-01-01", "last": None}
    with serve() as client:
        path = f"/v1/limits/{best_ids(client, 1)[0]}"
        client.patch(path, json={"opt_out": True, "add_away": [march], "add_muted_tags": ["Café", "b"]})
        client.patch(path, json={"add_away": [{"first": "2032-01-01"}, march], "add_muted_tags": ["c"]})
        both = client.patch(path, json={"daily_cap": 2}).json()
        assert both == {
            "daily_cap": 2,
            "opt_out": True,
            "away": [march, open_ended],
            "muted_tags": ["b", "c", "cafe"],
        }
        backwards = {"first": "2031-03-09", "last": "2031-03-01"}
        assert client.patch(path, json={"daily_cap": 9, "add_away": [backwards]}).status_code == 422
        assert client.patch(path, json={"optout": False}).status_code == 422
        assert client.get(path).json() == both
        removal = {"daily_cap": None, "remove_away": [march], "remove_muted_tags": ["CAFÉ"]}
        expected = both | {"daily_cap": None, "away": [open_ended], "muted_tags": ["b", "c"]}
        assert client.patch(path, json=removal).json() == expected


def test_a_change_of_the_roster_keeps_other_lines_and_topics(serve):
    with serve() as client:
        (id,) = best_ids(client, 1)
        name = client.get(f"/v1/people/{id}").json()["name"]
        client.patch(f"/v1/roster/people/{id}", json={"add_topics": ["rye"], "add_teams": ["Baking"]})
        client.patch("/v1/roster/people/new/1", json={"name": "Ada", "add_topics": ["cider"]})
        client.patch(f"/v1/roster/people/{id}", json={"add_topics": ["spelt"]})
        lines = client.patch(f"/v1/roster/people/{id}", json={"remove_topics": ["rye"]}).json()
        assert lines == [
            {"id": id, "name": name, "topics": ["spelt"], "teams": ["baking"]},
            {"id": "new/1", "name": "Ada", "topics": ["cider"], "teams": []},
        ]
        assert client.patch("/v1/roster/people/x", json={"add_topics": [" "]}).status_code == 422
        assert client.patch("/v1/roster/people/new/1", json={"remove_topics": ["cider"]}).json() == lines[:1]


def test_a_tag_whose_team_was_forgotten_stays_confined_when_another_line_changes(serve, folder):
    with serve() as client:
        gone, other = best_ids(client, 2)
        client.patch(f"/v1/roster/people/{gone}", json={"add_teams": ["baking"]})
        askwho.forget(folder, gone)
        assert client.patch(f"/v1/roster/people/{other}", json={"add_topics": ["rye"]}).status_code == 200
        assert client.patch(f"/v1/roster/people/{gone}", json={"add_topics": ["rye"]}).status_code == 422
    assert confined_tags(Directory(folder).connect()) == {"baking"}


def test_a_merge_is_acknowledged_at_once_and_the_service_answers_while_it_rebuilds(serve):
    with serve() as client:
        ids = best_ids(client, 2)
        answers = [client.get(f"/v1/people/{id}").json()["answers"] for id in ids]
        client.patch(f"/v1/limits/{ids[1]}", json={"opt_out": True})
        assert client.post("/v1/merges", json={"accounts": ids}).json() == {"accounts": ids}
        listing = client.get("/v1/merges", params={"person": ids[1]}).json()
        assert listing["rebuilding"]
        assert [account["id"] for account in listing["people"][0]] == ids
        assert client.get(f"/v1/limits/{ids[0]}").json()["opt_out"]
        assert max(wait_for_rebuild(client)) < 1
        merged = client.get(f"/v1/people/{ids[1]}").json()
        assert merged["id"] == ids[0]
        assert merged["answers"] > max(answers)

        assert client.post("/v1/merges/undo", json={"accounts": ids}).status_code == 202
        wait_for_rebuild(client)
        assert [client.get(f"/v1/people/{id}").json()["answers"] for id in ids] == answers
        assert client.get("/v1/merges").json()["total"] == 0


def test_a_merge_that_cannot_be_made_changes_nothing(serve, folder):
    with serve() as client:
        one, other = best_ids(client, 2)
        assert client.post("/v1/merges", json={"accounts": [one, one]}).status_code == 422
        assert client.post("/v1/merges", json={"accounts": [one, "nobody at all"]}).status_code == 404
        assert client.post("/v1/merges/undo", json={"accounts": [one, other]}).status_code == 422
        with Directory(folder).locked():
            assert client.post("/v1/merges", json={"accounts": [one, other]}).status_code == 409
        assert client.get("/v1/merges").json() == {"rebuilding": False, "total": 0, "people": []}


def test_suggestions_give_their_grounds_and_leave_out_a_merged_pair(serve, new_question):
    with serve() as client:
        for author, name in ("a", "Zofia Wrzesniak"), ("b", "Zofia B. Wrzesniak"):
            client.post("/v1/posts", json=new_question(author=author, author_name=name))
        pair = {
            "accounts": [
                {"id": "a", "name": "Zofia Wrzesniak", "posts": 1},
                {"id": "b", "name": "Zofia B. Wrzesniak", "posts": 1},
            ],
            "grounds": "the same name but for a middle name or initial",
        }
        assert pair in client.get("/v1/merges/suggestions?limit=1000").json()["pairs"]
        client.post("/v1/merges", json={"accounts": ["a", "b"]})
        assert pair not in client.get("/v1/merges/suggestions?limit=1000").json()["pairs"]
