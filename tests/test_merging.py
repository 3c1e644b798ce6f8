import json
import shutil
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import askwho
from askwho import InputError, Limits, Preferences, Router
from askwho.assignment.recording import own_limits
from askwho.cli import main
from askwho.community import Model
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import LiveIndex
from askwho.retrieval.people.duplicates import Account, likely_pairs
from askwho.service.config import Config
from askwho.sources.files import side_path
from askwho.sources.normalise.site_ids import Site, sites_table
from askwho.store.assignments import Assignments
from askwho.store.merges import Merges

START = datetime(2024, 1, 1, tzinfo=UTC)
ANN, LEE, BOB, CY = "forum:ann", "github.com:alee", "forum:bob", "github.com:cy"
ADDRESS = "3fa9c0de12ab"
NAMES = {ANN: "Ann Lee", LEE: "LEE, Ann B."}


def post(id, parent, author, hour):
    text = {"title": None if parent else "Why is my stout flat?", "body": "Add priming sugar to the stout."}
    when = START + timedelta(hours=hour)
    who = {"author": author, "author_name": NAMES.get(author)}
    return {"id": id, "parent_id": parent, "created_at": when, **who, **text}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A forum and a repository, each with an open question, and commits."""
    rows = []
    for site, asker, repliers in (
        ("forum:", "forum:asker", [ANN, BOB, f"forum:{ADDRESS}"]),
        ("repo:", "github.com:asker2", [LEE, CY]),
    ):
        for number, replier in enumerate(repliers):
            rows += [
                post(f"{site}q{number}", None, asker, number),
                post(f"{site}r{number}", f"{site}q{number}", replier, number + 1),
            ]
        rows.append(post(f"{site}open", None, asker, 9))
    commits = [
        {"id": f"{n}a" * 20, "author": who, "title": "Fix flat stout"}
        for n, who in enumerate(["cy", ADDRESS, "0a1b2c3d4e5f"])
    ]
    path = tmp_path_factory.mktemp("source") / "posts.parquet"
    askwho.write(askwho.read(rows, documents=commits), path)
    sites = [Site("forum", "", "forum:", "forum:"), Site("github.com", "", "repo:", "github.com:")]
    sites_table(sites).write_parquet(side_path(path, "sites"))
    return path


@pytest.fixture(scope="module")
def built(source):
    assert main(["index", str(source), "--out", str(source.parent / "index")]) == 0
    return source.parent / "index"


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built, tmp_path / "index")


def listed(folder, **options):
    return Router.load(folder).ask("flat stout", k=20, method="active", at="2024-02-01", **options)


def assigned(folder, limits):
    with Router.load(folder).assigning(folder, limits=limits, method="active") as people:
        return {question: set(each.ids) for question, each in people.items()}


def test_a_merged_person_is_one_until_the_merge_is_undone(folder):
    before = listed(folder)
    assert askwho.merge(folder, "ann lee", "@alee") == [ANN, LEE]
    assert set(listed(folder).ids) == set(before.ids) - {LEE}
    assert ANN not in listed(folder, asker=LEE).ids + listed(folder, exclude=[LEE]).ids
    assert Router.load(folder).person(LEE).answers == 2
    assert Router.load(folder).cached.facts.post("repo:r0").author == LEE
    askwho.unmerge(folder, "Ann Lee", "LEE, Ann B.")
    assert (listed(folder).ids, list(listed(folder).scores)) == (before.ids, list(before.scores))


def test_undoing_one_merge_keeps_the_others(folder):
    askwho.merge(folder, ANN, LEE)
    askwho.merge(folder, BOB, LEE)
    askwho.unmerge(folder, BOB, LEE)
    assert {ANN, LEE, BOB} & set(listed(folder).ids) == {ANN, BOB}


def test_merges_survive_index_update_and_save(folder, source, tmp_path):
    askwho.merge(folder, ANN, LEE)
    assert main(["index", str(source), "--out", str(folder)]) == 0
    router = Router.load(folder)
    router.update([post("repo:r9", "repo:open", LEE, 10)])
    assert router.person(ANN).answers == 3
    router.save(tmp_path / "copy")
    shutil.rmtree(tmp_path / "copy" / "cache")
    assert Router.load(tmp_path / "copy").person(ANN).answers == 3


def test_certain_joins_are_automatic_and_stay_undone(folder, source):
    assert Merges(Router.load(folder).cached.facts).main_ids() == {"cy": CY, ADDRESS: f"forum:{ADDRESS}"}
    askwho.unmerge(folder, "cy")
    assert main(["index", str(source), "--out", str(folder)]) == 0
    assert Merges(Router.load(folder).cached.facts).main_ids() == {ADDRESS: f"forum:{ADDRESS}"}


def test_questions_go_only_to_people_with_an_account_on_their_site(folder):
    assert assigned(folder, Limits(per_question=9)) == {
        "forum:open": {ANN, BOB, f"forum:{ADDRESS}"},
        "repo:open": {LEE, CY},
    }


def test_a_merged_person_has_one_cap_and_an_account_on_each_site(folder):
    askwho.merge(folder, ANN, LEE)
    accounts = Router.load(folder).site_accounts
    assert [accounts.account(who, "repo:open") for who in (ANN, BOB)] == ["alee", None]
    people = assigned(folder, Limits(per_question=9, people={LEE: Preferences(daily_cap=1)}))
    assert sum(ANN in each for each in people.values()) == 1


def test_a_running_service_takes_up_a_merge(folder):
    live = LiveIndex(str(folder))
    dispatcher = Dispatcher(live, Config(str(folder), limits=Limits(per_question=9)))
    dispatcher.set_preferences(CY, Preferences(opt_out=True))
    now = datetime.now(UTC).timestamp()
    live.assignments.record("repo:q0", [LEE], now)
    askwho.merge(folder, ANN, LEE)
    askwho.merge(folder, BOB, CY)
    with live.writing():
        assert [person["id"] for person in dispatcher.assign("repo:open", now)] == [ANN]
    assert Assignments(live.facts).load(now) == {ANN: 2}
    assert own_limits(live.facts)[BOB].opt_out
    askwho.unmerge(folder, BOB, CY)
    assert BOB not in own_limits(live.facts)


def test_forgetting_reaches_every_account(folder, source):
    askwho.merge(folder, ANN, LEE)
    askwho.forget(folder, LEE)
    assert main(["index", str(source), "--out", str(folder)]) == 0
    assert {ANN, LEE}.isdisjoint(listed(folder).ids)
    stored = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert ANN.encode() not in stored and LEE.encode() not in stored


@pytest.mark.parametrize("arguments", [[ANN], [ANN, "Ann Lee"], [ANN, "nobody"], [ANN, "--undo"], ["--undo"]])
def test_bad_arguments_are_refused(built, arguments):
    assert main(["merge", str(built), *arguments]) == 2


def test_a_merge_that_leaves_nobody_to_ask_is_refused(tmp_path):
    Router.fit([post("q", None, "a", 0), post("r", "q", "b", 1)]).save(tmp_path / "index")
    with pytest.raises(InputError, match="nobody would be left"):
        askwho.merge(tmp_path / "index", "a", "b")
    assert listed(tmp_path / "index").ids == ["b"]


def test_the_command_suggests_pairs(built, capsys):
    assert main(["merge", str(built), "--suggest", "--json"]) == 0
    assert [pair["ids"] for pair in json.loads(capsys.readouterr().out)] == [[ANN, LEE]]


@pytest.mark.parametrize(
    ("one", "other", "is_likely"),
    [
        ("José Ruiz", "RUIZ, Dr. Jose", True),
        ("Ann Lee", "annlee", True),
        ("Katherine Smith", "Katharine Smith", True),
        ("Ann B. Lee", "Ann C. Lee", False),
        ("Ann Lee", "Ann Lee PMP", True),
        ("Chris Lee", "Christine B. Lee", True),
        ("Jan Lee", "Ian Lee", False),
    ],
)
def test_near_names_are_suggested_unless_they_answer_each_other(one, other, is_likely):
    accounts = [Account("1", one, "", "1"), Account("2", other, "", "2")]
    assert bool(likely_pairs(accounts, {}, set())) == is_likely
    assert not likely_pairs(accounts, {}, {("2", "1")})


def test_undo_may_come_before_the_people(folder):
    assert main(["merge", str(folder), ANN, LEE]) == 0
    assert main(["merge", str(folder), "--undo", ANN, LEE]) == 0
    assert LEE in listed(folder).ids


def merges_in(folder):
    merges = Merges(Router.load(folder).cached.facts)
    return merges.main_ids(), merges.recorded()[1]


@pytest.mark.parametrize("name", ["posts.parquet", "posts.csv"])
def test_convert_keeps_both_the_accounts_and_their_merges(folder, tmp_path, name):
    askwho.merge(folder, LEE, ANN)
    askwho.unmerge(folder, "cy")
    export, again = tmp_path / "export" / name, tmp_path / "again"
    assert main(["convert", str(folder), "--out", str(export)]) == 0
    assert {ANN, LEE} <= set(askwho.read(export)["author"])
    assert main(["index", str(export), "--out", str(again)]) == 0
    assert merges_in(again) == merges_in(folder)
    askwho.unmerge(again, LEE, ANN)
    assert {ANN, LEE} <= set(listed(again).ids)


def test_update_takes_merges_but_not_one_that_the_folder_has_undone(folder, tmp_path):
    other = shutil.copytree(folder, tmp_path / "other")
    askwho.merge(other, ANN, LEE)
    askwho.unmerge(folder, "cy")
    assert main(["update", str(folder), str(other)]) == 0
    assert merges_in(folder)[0] == {LEE: ANN, ADDRESS: f"forum:{ADDRESS}"}


def test_merged_accounts_get_their_sites_prefix(tmp_path):
    for site, accounts in ("one", "12"), ("two", "23"):
        rows = [post("q", None, "0", 0), *(post(f"r{n}", "q", n, 1) for n in "123")]
        Router.fit(askwho.read(rows, site=site)).save(tmp_path / site)
        askwho.merge(tmp_path / site, *accounts)
    Router.fit([tmp_path / "one", tmp_path / "two"]).save(tmp_path / "both")
    assert merges_in(tmp_path / "both")[0] == {"one:2": "one:1", "two:3": "two:2"}


@pytest.fixture(scope="module")
def renamed(tmp_path_factory):
    """An index in which the one answerer has moved to a new account, which is merged with the old."""
    rows = []
    for n in range(30):
        reply = post(f"r{n}", f"q{n}", ANN if n < 20 else LEE, 24 * n + 1) | {"score": -1}
        rows += [post(f"q{n}", None, f"asker{n}", 24 * n), reply]
    Router.fit(rows).save(folder := tmp_path_factory.mktemp("renamed") / "index")
    askwho.merge(folder, ANN, LEE)
    return folder


def test_eval_measures_people_and_not_accounts(renamed, tmp_path):
    (tmp_path / "limits.csv").write_text(f"person,opt_out\n{LEE},yes\n")
    options = ["--methods=active", "--assign=1", f"--limits={tmp_path / 'limits.csv'}"]
    assert main(["eval", str(renamed), "--out", str(tmp_path), *options]) == 0
    (qrels,) = tmp_path.glob("*qrels*")
    assert {line.split()[2] for line in qrels.read_text().splitlines()} == {ANN}
    assert ANN not in (tmp_path / "active.assignments.csv").read_text()


def test_community_lists_a_merged_person_once_and_forgets_all_their_accounts(renamed, tmp_path, capsys):
    model = tmp_path / "model"
    assert main(["community", "struggling", str(renamed), "--json", "--model", str(model)]) == 0
    found = json.loads(capsys.readouterr().out)["findings"]
    assert [(each["id"], each["name"]) for each in found] == [(ANN, "Ann Lee")]
    askwho.forget(model, LEE)
    tables = [pl.read_parquet(path).write_json() for path in model.rglob("*.parquet")]
    assert not any(ANN in table or LEE in table for table in tables)
    assert len(json.loads((model / "askwho-model.json").read_text())["forgotten_people"]) == 2


def test_a_draft_from_any_account_is_the_merged_persons(renamed):
    people = Model.fit("answers", askwho.read(renamed)).dataset.person_of
    assert people[LEE] == people[ANN]
