import json
import runpy
import shutil
from pathlib import Path

import pytest
from starlette.testclient import TestClient
from threads import FIVE_THREADS, answer, hour, question

import askwho
from askwho.cli import main
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import LiveIndex
from askwho.persistence.importing import update_directory
from askwho.retrieval.training_data import TrainingQueries
from askwho.service.app import make_app
from askwho.service.config import Config
from askwho.store.arms import Arms

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "scripts/reproduce/impact.py"))
NOW = hour(20).timestamp()
IDS = [f"n{number}" for number in range(30)]


@pytest.fixture
def folder(tmp_path):
    askwho.Router.fit(askwho.read(FIVE_THREADS)).save(tmp_path / "brewing")
    return tmp_path / "brewing"


def dispatcher_of(folder, **options):
    config = Config(str(folder), limits=askwho.Limits(daily_cap=99), **options)
    return Dispatcher(LiveIndex(str(folder)), config)


def new_question(id):
    return question(id, f"asker-{id}", 20, "Why is my ale flat?", tags=["carbonation"])


def arms_of(dispatcher):
    return {draw.question: draw.held_out for draw in Arms(dispatcher.live.facts).draws()}


def test_a_held_out_question_reaches_nobody_even_after_the_holdout_ends(folder):
    options = {"notify": "http://127.0.0.1/unused", "notify_secret": "secret", "fallback": "staff"}
    dispatcher = dispatcher_of(folder, holdout=0.5, **options)
    with dispatcher.live.writing():
        for id in IDS:
            dispatcher.receive(new_question(id), NOW)
    arms, later = arms_of(dispatcher), dispatcher_of(folder, **options)
    assert list(arms) == IDS and set(arms.values()) == {False, True}
    with later.live.writing():
        for id in IDS:
            later.assign(id, NOW)
    for days in range(1, 9):
        later.follow_up(NOW + days * 86_400)
    routed = {id for id in IDS if not arms[id]}
    assert set(later.assignments.first_times()) == routed
    assert {id for (id,) in later.live.database.run("SELECT question FROM outbox")} == routed


def test_the_arm_is_drawn_after_the_wait_and_a_copy_draws_the_same(folder, tmp_path):
    dispatcher = dispatcher_of(folder, holdout=0.5)
    with dispatcher.live.writing():
        for id in IDS[:20]:
            dispatcher.receive(new_question(id), NOW, delay=3600)
        dispatcher.receive(answer("early", "n0", "brewer", 20.5), NOW + 1800)
    assert not arms_of(dispatcher)
    copy = dispatcher_of(shutil.copytree(folder, tmp_path / "copy"), holdout=0.5)
    for each in (dispatcher, copy):
        each.follow_up(NOW + 3600)
    assert arms_of(dispatcher) == arms_of(copy) and set(arms_of(copy)) == set(IDS[1:20])


def test_run_assign_holds_out_and_leaves_questions_that_were_routed_before(folder, tmp_path):
    update_directory(folder, askwho.read([new_question(id) for id in IDS]))
    dispatcher = dispatcher_of(folder)
    with dispatcher.live.writing():
        dispatcher.assignments.record("q5", ["brewer"], NOW)
    out = tmp_path / "out.jsonl"
    run = ["run", str(folder), "--open", "--out", str(out), "--at", hour(21).isoformat()]
    assert main([*run, "--holdout", "0.5"]) == main([*run, "--assign", "1", "--holdout", "1"]) == 2
    assert main([*run, "--assign", "1", "--daily-cap", "99", "--holdout", "0.5"]) == 0
    arms = arms_of(dispatcher)
    assert set(arms) == set(IDS) and any(arms.values())
    written = {json.loads(line)["question_id"] for line in out.read_text().splitlines()}
    assert written == {id for id in IDS if not arms[id]}


@pytest.mark.parametrize("share", ["1", "20", "-0.1", "nan"])
@pytest.mark.parametrize("command", ["sync", "serve"])
def test_a_share_out_of_range_is_refused(folder, capsys, command, share):
    assert main([command, str(folder), "--holdout", share]) == 2
    assert "--holdout is" in capsys.readouterr().err


def test_invitations_are_counted_without_a_holdout(folder, tmp_path, capsys):
    dispatcher = dispatcher_of(folder)
    with dispatcher.live.writing():
        dispatcher.live.receive(new_question("n") | {"tags": ["<b>ale"]})
        dispatcher.assignments.record("n", ["brewer", "vintner"], NOW)
        dispatcher.assignments.record("q1", ["brewer"], NOW)  # answered before the invitation
        dispatcher.assignments.record_pass("n", "vintner")
        dispatcher.live.receive(answer("r", "n", "brewer", 21))
        dispatcher.live.receive(answer("thanks", "n", "vintner", 22, body="Thanks!"))
    dispatcher.set_preferences("vintner", askwho.Preferences(opt_out=True))
    assert main(["impact", str(folder), "--json", "--out", str(tmp_path / "report.html")]) == 0
    data, page = json.loads(capsys.readouterr().out), (tmp_path / "report.html").read_text()
    assert data["test"]["verdict"] == "no_holdout"
    assert data["total"] == {"invitations": 3, "answers": 1, "passes": 1, "opt_outs": 1}
    assert [list(row.values()) for row in data["people"]] == [
        [2, 1, 0, "brewer", "brewer", False],
        [1, 0, 1, "vintner", "vintner", True],
    ]
    assert [list(row.values()) for row in data["topics"]] == [
        [2, 1, 1, "<b>ale", 1],
        [1, 0, 0, "carbonation", 0],
    ]
    assert "Did routing help brewing?" in page and "&lt;b&gt;ale" in page and "<b>" not in page
    served = (
        TestClient(make_app(Config(str(folder))), "http://127.0.0.1:8000")
        .get("/v1/impact?charts=true")
        .json()
    )
    assert served.pop("charts")["invitations"].startswith("<svg") and served == data


def test_assigned_questions_are_left_out_of_training_after_an_update_and_after_a_rebuild(folder):
    def trained_on():
        index = askwho.Router.load(folder).index
        rows = TrainingQueries.of(index).questions["row"]
        return set(index.history.ids.take(index.history.posts.array["id"][rows]))

    dispatcher = dispatcher_of(folder)
    with dispatcher.live.writing():
        dispatcher.assignments.record("q5", ["brewer"], hour(10).timestamp())
        # This one came after the last refresh, so it changed no answer that is learned from.
        dispatcher.assignments.record("q4", ["brewer"], hour(99).timestamp())
    update_directory(folder, askwho.read([answer("r", "q5", "brewer", 11), *map(new_question, IDS)]))
    updated = trained_on()
    assert updated >= {"q1", "q4", "n0"} and "q5" not in updated
    shutil.rmtree(dispatcher.live.directory.cache)
    assert trained_on() == updated


def test_a_planted_effect_is_recovered_through_the_dispatcher(tmp_path, capsys):
    SIMULATION["play"](tmp_path / "simulated", questions=240, effect=0.7, holdout=0.5, seed=1)
    impact = askwho.measure_impact(tmp_path / "simulated")
    assert impact.test.verdict == "faster" and impact.routed.questions + impact.held_out.questions == 240
    for hours, shares in ((24, impact.within_day), (168, impact.within_week)):
        assert 0 < shares.difference.low < SIMULATION["true_difference"](0.7, hours) < shares.difference.high
    assert "held out" in impact.charts()["answered"]
    assert main(["impact", str(tmp_path / "simulated")]) == 0
    assert "Routing helps" in capsys.readouterr().out
