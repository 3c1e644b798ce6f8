"""Reports on an export and pages of its index give a community the same name."""

import pytest

import askwho
from askwho.persistence.naming import community_name as name_of_index
from askwho.sources.community_name import community_name


def thread(site, repository=None):
    id = f"{repository}#1" if repository else "1"
    url = f"https://{site}/{repository}/issues/1" if repository else None
    rows = [
        {"id": id, "parent_id": None, "author": "a", "created_at": "2024-01-01", "title": "Why?", "url": url},
        {"id": f"{id}.2", "parent_id": id, "author": "b", "created_at": "2024-01-02", "body": "Because."},
    ]
    return askwho.read(rows, site=site)


@pytest.mark.parametrize(
    ("threads", "name"),
    [
        ([("github.com", "acme/app"), ("github.com", "acme/lib")], "acme/app, acme/lib"),
        ([(f"{site}.org",) for site in "abcde"], "a.org, b.org, c.org and 2 more"),
    ],
)
def test_one_rule_names_both(threads, name):
    posts = askwho.read([thread(*each) for each in threads])
    assert community_name(posts) == name_of_index(askwho.Router.fit(posts).cached) == name
