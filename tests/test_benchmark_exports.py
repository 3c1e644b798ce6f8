"""The exports on which the readers are timed hold every post, so a reader's rate is that of real work."""

import pytest
from export_writers import WRITERS, threads_of

import askwho


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "git"])
def test_an_export_is_read_back_with_its_threads_and_text(name, posts, tmp_path):
    read, given = askwho.read(WRITERS[name](threads_of(posts, 200), tmp_path)), posts.head(200)
    assert read["parent_id"].is_null().to_list() == given["parent_id"].is_null().to_list()
    assert read["author"].n_unique() == given["author"].n_unique()
    assert [body.split() for body in read["body"]] == [body.split() for body in given["body"]]


def test_the_repository_has_a_commit_for_each_post(posts, tmp_path):
    assert len(askwho.read(documents=WRITERS["git"](threads_of(posts, 200), tmp_path)).side.documents) == 200
