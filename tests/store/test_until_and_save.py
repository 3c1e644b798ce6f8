"""What `until` leaves out of an index, and what `Router.save` carries to another folder."""

import polars as pl
import pytest

import askwho
from askwho import Limits, Preferences, Router
from askwho.cli import main
from askwho.dispatch.channel_settings import ChannelSettings, save_channel, saved_channel
from askwho.sources.files import side_path
from askwho.store.access import readers_of, set_readers
from askwho.store.arms import Arms
from askwho.store.assignments import Assignments
from askwho.store.connection import save_routing, saved_routing
from askwho.store.contacts import Contact, Contacts
from askwho.store.directory import Directory
from askwho.store.migrations import open_facts
from askwho.store.own_posts import add_own_account, own_accounts
from askwho.store.roster import confined_tags, roster_lines
from askwho.store.rounds import Rounds

POSTS = """id,parent_id,author,created_at,title,body,tags
1,,asker,2024-01-01,Flat stout,,stout
2,1,ann,2024-01-02,,Add sugar to the stout,
3,,asker,2024-01-03,Flat stout again,,stout
4,3,bob,2024-01-04,,Add yeast to the stout,
5,,asker,2024-03-01,Flat stout once more,,stout
"""


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "posts.csv").write_text(POSTS)
    side_path(path, "people").write_text("id,name,about\nann,Ann,I study zymurgy\n")
    return path


@pytest.fixture
def folder(source, tmp_path):
    Router.fit(source).save(tmp_path / "index")
    return tmp_path / "index"


def facts_of(folder):
    return open_facts(Directory(folder))


def knows_description(router):
    return bool(router.ask("zymurgy", method="bm25").scores.any())


def test_until_leaves_out_self_descriptions_but_not_names(source):
    assert knows_description(Router.fit(source))
    router = Router.fit(source, until="2024-02-01")
    assert not knows_description(router)
    assert router.person("ann").name == "Ann"


def test_until_drops_the_self_descriptions_that_the_folder_had(source, folder):
    assert main(["index", str(source), "--out", str(folder), "--until", "2024-02-01"]) == 0
    assert not knows_description(Router.load(folder))
    assert main(["update", str(folder), str(source)]) == 0
    assert askwho.read(folder).side.people["about"].to_list() == ["I study zymurgy"]


def set_roster(folder, line):
    (path := folder.with_name("roster.csv")).write_text(f"person,teams\n{line}\n")
    assert main(["roster", str(folder), str(path)]) == 0


def test_a_saved_copy_keeps_its_teams(folder, tmp_path):
    set_roster(folder, "bob,stout")
    Router.load(folder).save(copy := tmp_path / "copy")
    with Router.load(copy).assigning(copy, limits=Limits(min_chance=0)) as assigned:
        assert assigned["5"].ids == ["bob"]


def test_a_saved_roster_replaces_the_folders_unless_it_is_unchanged(folder, source, tmp_path):
    Router.fit(source).save(copy := tmp_path / "copy")
    set_roster(copy, "ann,wine")
    Router.load(folder).save(copy)
    assert confined_tags(facts_of(copy)) == {"wine"}
    set_roster(folder, "bob,stout")
    (router := Router.load(folder)).save(copy)
    assert roster_lines(facts_of(copy)) == roster_lines(facts_of(folder))
    assert askwho.read(copy).side.documents["author"].to_list() == ["bob"]
    set_roster(copy, "ann,cider")
    router.save(copy)
    assert confined_tags(facts_of(copy)) == {"cider"}


def test_a_saved_copy_keeps_limits_and_history_but_sends_nothing(folder, tmp_path):
    router = Router.load(folder)
    facts = router.cached.facts
    with facts.database.transaction():
        Assignments(facts).set_own_limits("bob", Preferences(opt_out=True).as_json())
        set_readers(facts, "5", ["ann"])
    Contacts(facts).replace({"ann": Contact("ann@example.org")})
    add_own_account(facts, "5", "notifier")
    save_routing(facts, {"holdout": 1e-12, "min_chance": 0})
    save_channel(facts, ChannelSettings("email"))
    with router.assigning(folder) as assigned:
        assert assigned["5"].ids == ["ann"]

    for _ in range(2):
        router.save(tmp_path / "copy")
    copy = facts_of(tmp_path / "copy")
    assert Router.load(tmp_path / "copy").ask("stout").ids == ["ann"]
    assert Assignments(copy).asked("5") == ["ann"]
    assert len(Arms(copy).draws()) == len(Rounds(copy.database).of_question("5")) == 1
    assert Contacts(copy).of("ann").address == "ann@example.org"
    assert readers_of(copy, "5") == readers_of(facts, "5")
    assert (own_accounts(copy), saved_routing(copy)) == (own_accounts(facts), saved_routing(facts))
    assert saved_channel(copy) is None


def test_saving_keeps_the_folders_opt_outs_and_brings_back_nobody_it_forgot(folder, source, tmp_path):
    Router.fit(source).save(copy := tmp_path / "copy")
    askwho.forget(copy, "bob")
    set_roster(folder, "bob,stout")
    Contacts(facts_of(folder)).replace({"bob": Contact("bob@example.org")})
    for place, own in (copy, Preferences(opt_out=True)), (folder, Preferences(daily_cap=1)):
        Assignments(facts_of(place)).set_own_limits("ann", own.as_json())
    Router.load(folder).save(copy)
    assert Router.load(copy).preferences == {"ann": Preferences(daily_cap=1, opt_out=True)}
    assert not roster_lines(facts_of(copy)) and not len(Contacts(facts_of(copy)))
    assert askwho.read(copy).filter(pl.col("author") == "bob").is_empty()
