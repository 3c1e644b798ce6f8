"""A person is found by id, name, login or address, in the same way everywhere."""

import json
import logging

import pytest
from fastapi.testclient import TestClient

import askwho
from askwho import InputError, Limits, Preferences, Router
from askwho.batch_search.lists import questions_from
from askwho.cli import main
from askwho.service.app import make_app
from askwho.service.config import Config

NAMES = {"1": "José Díaz", "2": "Ann", "3": "ann", "4": "Doe, Jane", "5": "1", "6": "Kim"}


def post(id, author, day, parent=None):
    return {
        "id": id,
        "parent_id": parent,
        "author": author,
        "author_name": NAMES[author],
        "created_at": f"2024-01-{day:02}",
        "title": None if parent else "flat stout",
        "body": "Prime the bottles with sugar, and keep them warm for two weeks.",
    }


POSTS = [post(f"q{day}", "6", day) for day in range(1, 13)]
POSTS += [post(f"a{day}", str(day % 5 + 1), day, f"q{day}") for day in range(1, 12)]


@pytest.fixture(scope="module")
def named():
    return Router.fit(POSTS)


@pytest.fixture
def folder(tmp_path):
    Router.fit(POSTS).save(tmp_path / "index")
    return tmp_path / "index"


@pytest.mark.parametrize(("text", "id"), [("1", "1"), (1, "1"), ("@JOSE  diaz", "1"), ("doe, jane", "4")])
def test_an_exact_id_wins_and_a_name_works_in_any_spelling(named, text, id):
    assert named.person(text).id == id
    assert named.ask("stout", only=text).ids == [id]
    assert set(named.ask("stout", exclude=text).ids) == set("12345") - {id}
    assert id not in named.ask("stout", asker=text).ids
    assert id not in named.ask_many([{"title": "stout", "author": text}])[0].ids


def test_a_list_may_quote_a_name_with_a_comma(named):
    assert named.people.resolve_all('2, "Doe, Jane",kim') == ["2", "4", "6"]


def test_namesakes_and_unknown_exclusions_are_errors(named):
    with pytest.raises(InputError, match=r"Ann \(id 2, 3 answers, last active 2024-01-11\); ann \(id 3"):
        named.ask("stout", asker="Ann")
    with pytest.raises(InputError, match=r"nearest are José Díaz \(id 1"):
        named.ask("stout", exclude="Jose Dias")


def test_a_new_asker_costs_no_query_of_the_store_unless_it_is_noted(named, monkeypatch, caplog):
    caplog.set_level(logging.WARNING, "askwho")
    named.ask("stout", asker="a first newcomer")
    statements = []
    monkeypatch.setattr(named.cached.facts.database, "run", lambda *given: statements.append(given) or [])
    assert named.ask("stout", asker="another newcomer").ids == named.ask("stout").ids and not statements


def test_a_new_asker_is_noted(named, caplog):
    with caplog.at_level(logging.INFO, "askwho"):
        assert named.ask("stout", asker="Zed", only="Zed,1").ids == ["1"]
    assert "'Zed': taking the asker as a newcomer" in caplog.text


@pytest.mark.parametrize(("text", "ids"), [("ja", ["4"]), ("AN", ["2", "3", "4"]), ("jsoe", ["1"]), ("", [])])
def test_search_finds_prefixes_and_near_misses(named, text, ids):
    assert [match.id for match in named.people.search(text, 3)] == ids


def test_names_follow_updates():
    router = Router.fit(POSTS)
    assert router.people.find("kim") == "6"
    router.update([post("q20", "6", 20) | {"author_name": "Kimberly"}])
    assert (router.people.find("kim"), router.people.find("kimberly")) == (None, "6")


def test_a_site_prefix_is_optional_and_tells_namesakes_apart():
    router = Router.fit(askwho.read(POSTS, site="one"))
    router.update(askwho.read([post("x", "6", 20) | {"author": "Z9"}], site="two"))
    assert router.people.resolve("@z9") == router.people.resolve("TWO:kim") == "two:Z9"
    assert router.people.matches("kim") == ["6", "two:Z9"]


def test_an_address_finds_its_sender(tmp_path):
    mail = (
        "From {0} Mon Jan  1 10:00:00 2024\nFrom: {1} <{0}>\nDate: 1 Jan 2024 1{2}:00 +0000\n{3}\n\n{4}\n\n"
    )
    (tmp_path / "list.mbox").write_text(
        mail.format("kim@example.org", "Kim", 0, "Message-ID: <1@x>\nSubject: stout", "Why is it flat?")
        + mail.format("lisa@example.org", "L", 1, "Message-ID: <2@x>\nIn-Reply-To: <1@x>", POSTS[0]["body"])
    )
    assert Router.fit(tmp_path / "list.mbox").person("Lisa@Example.org").name == "L"


def test_a_question_file_may_name_its_authors(named, tmp_path):
    (tmp_path / "new.csv").write_text("id,title,author\nn,stout,jose diaz\n")
    (question,) = questions_from(named, str(tmp_path / "new.csv"))
    assert question.query(named.index).asker == named.index.person("1")


def test_limits_by_name_hold_in_assignment_and_evaluation(named, tmp_path):
    limits = Limits(5, 20, people={"jose diaz": Preferences(opt_out=True), "Zed": Preferences(daily_cap=1)})
    with named.assigning(tmp_path, limits=limits) as assigned:
        assert set(assigned["q12"].ids) == set("2345")
    with pytest.raises(InputError, match="nearest"):
        named.assigning(tmp_path, limits=Limits(people={"jose": Preferences(opt_out=True)}))
    from askwho.eval.experiment import Experiment

    assert list(Experiment(POSTS, "active", cut="2024-01-08", limits=limits).plan.limits.people) == ["1"]
    late = [*POSTS, post("late", "2", 20, "q12") | {"author": "7"}]
    with pytest.raises(InputError, match="3 people are named"):
        Experiment(late, "active", cut="2024-01-08", limits=Limits(people={"ann": Preferences()}))


def test_the_commands_take_names(folder, tmp_path, capsys):
    main(["ask", str(folder), "stout", "--exclude", "Doe, Jane", "--exclude", "@jose diaz,2", "--json"])
    assert {person["id"] for person in json.loads(capsys.readouterr().out)["answerers"]} == {"3", "5"}
    limits, out = tmp_path / "limits.csv", tmp_path / "out.jsonl"
    limits.write_text('person,opt_out\n"doe, jane",true\n')
    options = ["--assign", "5", "--limits", str(limits), "--exclude", "jose diaz", "--out", str(out)]
    main(["run", str(folder), "--open", *options])
    assert {json.loads(line)["person"] for line in out.read_text().splitlines()} == set("235")


def test_forget_takes_only_a_name_that_fits_one_person(folder):
    for guess in ("Ann", "Jose"):
        with pytest.raises(InputError, match=r"\(id [12],"):
            askwho.forget(folder, guess)
    askwho.forget(folder, "jose diaz")
    askwho.forget(folder, "1")
    # The forgotten id still wins over the person whose name is "1".
    assert set(Router.load(folder).ask("stout", exclude="1").ids) == set("2345")


def test_members_who_have_not_posted_can_be_excluded_and_are_namesakes(tmp_path):
    askwho.write(askwho.read(POSTS), tmp_path / "posts.csv")
    (tmp_path / "people.csv").write_text("id,name\n99,Kim\n")
    router = Router.fit([tmp_path / "posts.csv", tmp_path / "people.csv"])
    assert len(router.ask("stout", exclude="99")) == 5
    router.save(tmp_path / "index")
    with pytest.raises(InputError, match="id 99"):
        askwho.forget(tmp_path / "index", "Kim")


def test_the_api_takes_names_and_mutes_an_unseen_tag(folder):
    with TestClient(make_app(Config(str(folder), retraining=False)), "http://127.0.0.1") as client:
        assert client.put("/v1/limits/jose diaz", json={"muted_tags": ["Mead Making"]}).status_code == 200
        assert client.get("/v1/limits/1").json()["muted_tags"] == ["mead making"]
        assert client.put("/v1/limits/jose", json={"opt_out": True}).status_code == 404
        assert client.put("/v1/limits/ann", json={"opt_out": True}).status_code == 422
        question = {"title": "stout", "tags": ["MEAD making"], "exclude": ["Doe, Jane"], "asker": "Zed"}
        found = client.post("/v1/ask", json=question).json()
        assert {person["id"] for person in found["answerers"]} == set("235")
        assert "newcomer" in found["note"]
        client.post("/v1/assignments", json={"question": "q12"})
        (sent,) = client.get("/v1/questions").json()["questions"]
        who = next(person for person in sent["people"] if person["id"] in "145")
        assert (
            client.post("/v1/passes", json={"question": "q12", "person": f"@{who['id']}"}).status_code == 200
        )


def test_an_address_never_finds_one_that_only_looks_alike(tmp_path):
    mail = "From x Mon Jan  1 10:00:00 2024\nFrom: {0} <{0}@example.org>\nDate: 1 Jan 2024 1{1}:00 +0000\n"
    mail += "Message-ID: <{1}@x>\nIn-Reply-To: <0@x>\nSubject: stout\n\n" + POSTS[0]["body"] + "\n\n"
    (tmp_path / "list.mbox").write_text("".join(map(mail.format, ["kim", "ian", "lan"], range(3))))
    router = Router.fit(tmp_path / "list.mbox")
    assert [router.person(f"{name}@example.org").name for name in ("ian", "lan")] == ["ian", "lan"]
    assert router.people.find("fan@example.org") is None
