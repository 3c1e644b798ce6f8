"""Short histories in which a change is followed by an export that ends before it."""

import pytest
from store_interfaces import write
from store_model import FOUNDERS, Community, comparable

import askwho


@pytest.fixture
def community():
    return Community()


@pytest.fixture
def folder(community, tmp_path):
    write("index", tmp_path / "index", community.export())
    return tmp_path / "index"


def first_post_of(community, person):
    return next(id for id, writer in community.writers.items() if writer == person)


def assert_new_name_outlasts(old_export, community, folder):
    write("update", folder, [community.row(community.rename(first_post_of(community, "bertil")))])
    write("update", folder, old_export)
    assert askwho.Router.load(folder).person("bertil").name == community.names["bertil"]


def test_an_old_export_whose_last_post_is_deleted_does_not_undo_a_renaming(community, folder):
    old_export = community.export()
    write("update", folder, [community.row(community.delete(old_export[-1]["id"]))])
    assert_new_name_outlasts(old_export, community, folder)


def test_an_export_of_which_every_post_has_changed_since_is_still_known_to_be_old(community, folder):
    old_export = community.export()
    write("update", folder, [community.row(community.edit(id)) for id in community.posts])
    assert_new_name_outlasts(old_export, community, folder)


def test_a_deletion_outlasts_an_export_that_lacks_the_post_and_then_an_older_one(community, folder):
    old_export, reply = community.export(), first_post_of(community, "cecily")
    write("update", folder, [community.row(community.delete(reply))])
    write("index", folder, community.export(with_deleted=False))
    write("index", folder, old_export)
    assert set(askwho.Router.load(folder).ask("", method="active").ids) == {"bertil", *FOUNDERS}


def test_an_export_closes_a_question_that_was_anonymised_after_the_last_post(community, folder):
    question = first_post_of(community, "annika")
    write("update", folder, [community.row(community.anonymise(question))])
    community.close(question)
    write("update", folder, community.export())
    stored = {row["id"]: comparable(row) for row in askwho.read(folder).to_dicts()}
    assert stored == community.facts()
