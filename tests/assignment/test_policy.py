import json
import shutil
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

import askwho
from askwho import InputError, Limits
from askwho._util.time import DAY, HOUR
from askwho.assignment.roster import set_roster
from askwho.cli import main
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.errors import ConflictError
from askwho.dispatch.live_index import LiveIndex
from askwho.dispatch.settings import DispatchSettings
from askwho.store.connection import save_routing
from askwho.store.roster import RosterLine

NOW = (time.time() // DAY - 50) * DAY + HOUR
STOUT, WINE, SAKE = "flat stout carbonation", "corked wine smell", "koji rice sake"


def post(id, author, at, title=None, parent=None, **more):
    created_at = datetime.fromtimestamp(at, UTC).isoformat()
    return {"id": id, "parent_id": parent, "author": author, "created_at": created_at, "title": title, **more}


def thread(number, title, answerer, days_ago):
    at = NOW - days_ago * DAY
    reply = post(f"r{number}", answerer, at + HOUR, parent=f"t{number}", body=f"Here is how to fix {title}.")
    return [post(f"t{number}", f"asker{number}", at, title, tags=[title.split()[1]]), reply]


THREADS = [(STOUT, "gone", 900), (SAKE, "gone", 800), (WINE, "vintner", 9), (STOUT, "brewer", 5)]
HISTORY = [row for number, each in enumerate(THREADS) for row in thread(number, *each)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    askwho.Router.fit(HISTORY).save(folder := tmp_path_factory.mktemp("policy") / "index")
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return str(shutil.copytree(saved, tmp_path / "index"))


def start(folder, **limits):
    dispatcher = Dispatcher(LiveIndex(folder), DispatchSettings(limits=Limits(**limits), fallback="desk"))
    dispatcher.is_previewing = True
    return dispatcher


def send(dispatcher, id, title=STOUT, at=NOW, **more):
    with dispatcher.live.writing():
        receipt = dispatcher.receive(post(id, more.pop("author", f"by-{id}"), at, title, **more), at)
    return {person["id"] for person in receipt["assigned"]}


def outcomes(dispatcher, id):
    return [each["outcome"] for each in dispatcher.rounds.of_question(id)]


def fallbacks(dispatcher):
    return {each.question: each.reason for each in dispatcher.notifications.due(2e9) if each.person is None}


def run(folder, *options):
    out = f"{folder}.jsonl"
    assert main(["run", folder, "--open", "--out", out, *options]) == 0
    with open(out) as lines:
        return {(row["question_id"], row["person"]) for row in map(json.loads, lines)}


@pytest.mark.parametrize(
    ("limits", "options", "expected"),
    [
        ({}, [], {"brewer"}),
        ({"active_days": 0, "min_chance": 0}, ["--active-days=0", "--min-chance=0"], {"brewer", "gone"}),
        ({"needs_evidence": False}, ["--no-needs-evidence"], {"brewer", "vintner"}),
        ({"min_chance": 1}, ["--min-chance=1"], set()),
    ],
)
def test_the_stream_and_the_backlog_ask_the_same_people(folder, tmp_path, limits, options, expected):
    other = str(shutil.copytree(folder, tmp_path / "other"))
    assert send(start(folder, **limits), "q") == expected
    router = askwho.Router.load(other)
    router.update(post("q", "by-q", NOW, STOUT))
    router.save(other)
    assert run(other, "--assign=3", *options) == {("q", person) for person in expected}
    assert outcomes(start(other), "q") == ["assigned" if expected else "nobody"]


@pytest.mark.parametrize(("title", "reason"), [("zebra quilting", "subject"), (SAKE, "last 365 days")])
def test_a_question_for_nobody_goes_to_the_fallback_once_with_the_reason(folder, title, reason):
    dispatcher = start(folder)
    assert not send(dispatcher, "q", title)
    dispatcher.follow_up(NOW + 9 * DAY)
    assert reason in fallbacks(dispatcher)["q"] and len(dispatcher.notifications) == 1
    assert outcomes(dispatcher, "q") == ["nobody"]


def test_a_question_waits_for_somebody_who_is_busy_and_a_deletion_frees_them(folder):
    dispatcher = start(folder, daily_cap=1)
    assert send(dispatcher, "a") == {"brewer"} and not send(dispatcher, "b") and not fallbacks(dispatcher)
    send(dispatcher, "a", deleted_at=datetime.fromtimestamp(NOW + 1, UTC).isoformat())
    assert send(dispatcher, "c") == {"brewer"}
    with dispatcher.live.writing():
        dispatcher.live.take_out(["c"], NOW + 2)
    assert dispatcher.assignments.load(NOW) == Counter()
    dispatcher.follow_up(NOW + DAY)
    assert outcomes(dispatcher, "b") == ["busy", "assigned"]


def test_a_held_question_is_routed_nowhere_until_the_hold_is_lifted(folder, caplog):
    caplog.set_level("INFO", "askwho")
    dispatcher = start(folder)
    assert not send(dispatcher, "q", hold="unknown category") and not dispatcher.is_open("q")
    with pytest.raises(ConflictError, match="unknown category"), dispatcher.live.writing():
        dispatcher.assign("q", NOW)
    assert not run(folder) and not run(folder, "--assign=3")
    assert caplog.text.count("1 question; unknown category") == 2
    send(dispatcher, "q", hold=None)
    dispatcher.follow_up(NOW + HOUR)
    assert outcomes(dispatcher, "q") == ["held", "assigned"] and not fallbacks(dispatcher)


def test_a_thread_that_is_taken_out_loses_its_text_and_can_return(folder, tmp_path):
    live = LiveIndex(folder)
    with live.writing():
        live.take_out(["t2"], NOW)
    assert not any(
        b"corked" in file.read_bytes() for file in (tmp_path / "index").rglob("*") if file.is_file()
    )
    router = askwho.Router.load(folder)
    router.update(HISTORY)
    assert router.cached.facts.post("t2") is None and "vintner" not in router.ask(WINE).ids
    with live.writing():
        for row in thread(2, *THREADS[2]):
            live.receive(row, NOW + 1)
    assert live.router.experts(WINE).ids == ["vintner"]


@pytest.mark.parametrize("author", ["spammer", None])
def test_a_flood_takes_few_places_and_does_not_reach_the_fallback(folder, author):
    dispatcher = start(folder, daily_cap=9)
    # They arrive newest first, so their dates alone would make each look like the first.
    sent = [send(dispatcher, f"s{number}", at=NOW - number, author=author) for number in range(20)]
    assert list(map(len, sent)) == [1] * 5 + [0] * 15 and outcomes(dispatcher, "s5") == ["flood"]
    assert send(dispatcher, "honest") == {"brewer"} and not fallbacks(dispatcher)
    assert not run(folder, "--assign=1")
    assert send(dispatcher, "later", at=NOW + 1.5 * DAY, author=author) == {"brewer"}


@pytest.mark.parametrize("recovery", ["answer", "pass", "time"])
def test_somebody_who_ignores_invitations_is_asked_less_and_recovers(folder, recovery):
    dispatcher = start(folder, daily_cap=5)

    def asked_on(day):
        return sum(len(send(dispatcher, f"{day}-{number}", at=NOW + day * DAY)) for number in range(5))

    assert [asked_on(day) for day in (0, 3, 8)] == [5, 0, 1]
    if recovery == "answer":
        send(dispatcher, "r", None, NOW + 9 * DAY, author="brewer", parent="t2", body="Air the bottle first.")
    if recovery == "pass":
        with dispatcher.live.writing():
            dispatcher.pass_on("8-0", "brewer", NOW + 9 * DAY)
    assert asked_on(31 if recovery == "time" else 10) == 5


def test_a_roster_confines_a_tag_adds_a_newcomer_and_survives_indexing(folder, tmp_path, capsys):
    (file := tmp_path / "roster.csv").write_text(
        "person,name,topics,Teams\ngone,,,Staff\nada9,Ada,mead|wild yeast,\n"
    )
    dispatcher = start(folder)
    assert main(["roster", folder, str(file)]) == 0
    assert send(dispatcher, "a", tags=["staff"]) == {"gone"}
    assert send(dispatcher, "b", "Catching wild yeast in an orchard during a wet autumn") == {"ada9"}
    askwho.Router.fit(HISTORY).save(folder)
    router = askwho.Router.load(folder)
    assert [person.name for person in router.experts("mead")] == ["Ada"] and "ada9" in router.ask("mead").ids
    for person in ("ada9", "gone"):
        askwho.forget(folder, person)
    assert not any(b"ada9" in each.read_bytes() for each in (tmp_path / "index").rglob("*") if each.is_file())
    dispatcher = start(folder)
    assert not send(dispatcher, "c", tags=["staff"]) and "team" in fallbacks(dispatcher)["c"]
    assert main(["roster", folder, str(file)]) == 2 and "forgotten" in capsys.readouterr().err


def test_a_newcomer_on_the_roster_has_an_account_on_a_named_site(tmp_path):
    router = askwho.Router.fit(askwho.read([*HISTORY, post("q", "x", NOW, STOUT)], site="forum.example"))
    with (facts := router.cached.facts).database.transaction():
        set_roster(facts, router.people, [RosterLine("ada", topics=["stout"])], time.time())
    router.cached.catch_up()
    limits = Limits(1, people={"brewer": askwho.Preferences(daily_cap=0)})
    with router.assigning(tmp_path, limits=limits) as assigned:
        assert assigned["q"].ids == ["ada"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("person,team\nbrewer,x", "'team'"),
        ("topics\nx", "no column person"),
        ("person,topics\nada,", "no topic"),
    ],
)
def test_a_bad_roster_names_the_cause_and_keeps_the_old_one(folder, tmp_path, capsys, text, cause):
    (file := tmp_path / "roster.csv").write_text("person,teams\nbrewer,stout")
    assert main(["roster", folder, str(file)]) == 0
    file.write_text(text)
    assert main(["roster", folder, str(file)]) == 2 and cause in capsys.readouterr().err
    main(["roster", folder, "--json"])
    assert json.loads(capsys.readouterr().out)[0]["teams"] == ["stout"]
    file.write_text("person,teams\n")
    assert main(["roster", folder, str(file)]) == 0 and "empty" in capsys.readouterr().out


@pytest.mark.parametrize("bad", [{"min_chance": float("nan")}, {"active_days": -1}, {"per_asker": -1}])
def test_impossible_conditions_are_refused(bad):
    with pytest.raises(InputError):
        Limits(**bad)


def with_saved_routing(folder, asked_at=NOW, **routing):
    router = askwho.Router.load(folder)
    router.update([post(f"q{n}", f"by-{n}", asked_at, STOUT) for n in range(4)])
    router.save(folder)
    save_routing(router.cached.facts, routing)
    return router


@pytest.mark.parametrize(
    ("saved_options", "given", "count"),
    [
        ({"holdout": 1 - 1e-12}, [], 0),
        ({"holdout": 1 - 1e-12}, ["--holdout=0"], 3),
        ({"daily_cap": 1}, [], 1),
        ({"daily_cap": 1}, ["--daily-cap=4"], 4),
        ({"needs_evidence": False, "min_chance": 0}, [], 6),
        ({"needs_evidence": False, "min_chance": 0}, ["--needs-evidence"], 3),
        ({"first_wait": 2}, [], 0),
        ({"first_wait": 2}, ["--first-wait=0.5"], 3),
    ],
)
def test_run_assigns_by_the_saved_options_unless_it_is_given_others(folder, saved_options, given, count):
    with_saved_routing(folder, **saved_options)
    at = datetime.fromtimestamp(NOW + HOUR, UTC).isoformat()
    assert len(run(folder, "--assign=3", f"--at={at}", *given)) == count


@pytest.mark.parametrize(
    ("saved_options", "count"), [({"holdout": 1 - 1e-12}, 0), ({"daily_cap": 1}, 1), ({"first_wait": 2}, 0)]
)
def test_the_library_assigns_by_the_saved_options(folder, saved_options, count):
    router = with_saved_routing(folder, **saved_options)
    with router.assigning(folder, at=datetime.fromtimestamp(NOW + HOUR, UTC)) as assigned:
        assert sum(map(len, assigned.values())) == count
