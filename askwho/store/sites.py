"""The sites of a store, and which accounts they have."""

from collections.abc import Sequence
from typing import NamedTuple

from askwho.store.facts import Facts
from askwho.store.schema import POSTS, ROSTER_PREFIX

GITHUB = "github.com"


class StoredSite(NamedTuple):
    """A site's name, the issuer of its accounts, and the prefixes of its ids. What is not known is empty."""

    name: str
    accounts: str
    prefix: str
    people_prefix: str

    @property
    def is_on_github(self) -> bool:
        return GITHUB in (self.name, self.accounts)


def stored_sites(facts: Facts) -> list[StoredSite]:
    """Return the store's sites."""
    return [StoredSite(*row[: len(StoredSite._fields)]) for row in facts.state("sites") or ()]


def site_of_post(id: str, sites: Sequence[StoredSite]) -> StoredSite | None:
    """Return the site with the longest prefix that a post's id begins with, if there is one."""
    fitting = (site for site in sites if id.startswith(site.prefix))
    return max(fitting, key=lambda site: len(site.prefix), default=None)


def site_of_account(id: str, sites: Sequence[StoredSite]) -> StoredSite | None:
    """Return a site with the longest prefix that a person's id begins with, if there is one."""
    fitting = (site for site in sites if id.startswith(site.people_prefix))
    return max(fitting, key=lambda site: len(site.people_prefix), default=None)


def with_account(facts: Facts, after_change: int = 0) -> set[str]:
    """Return the ids that have a post, comment, profile or roster line among the rows after a change."""
    query = """SELECT author FROM posts WHERE change > ? UNION SELECT author FROM comments WHERE change > ?
        UNION SELECT id FROM people WHERE change > ?
        UNION SELECT author FROM documents WHERE change > ? AND id GLOB ?"""
    written = (id for (id,) in facts.database.run(query, *[after_change] * 4, f"{ROSTER_PREFIX}*"))
    return set(filter(None, [*written, *(post.author for post in facts.staged(POSTS))]))


def github_authors(facts: Facts, after_change: int = 0) -> set[str]:
    """Return the authors of documents whose id is a GitHub login, among the rows after a change number.

    They are the authors of GitHub's pull requests, and of commits that were made with a no-reply address.
    Any other author of a commit has the hash of their address as their id.
    """
    query = """SELECT DISTINCT author FROM documents WHERE change > ? AND (
        url GLOB 'https://github.com/*/pull/*'
        OR (length(document_id) IN (40, 64) AND document_id NOT GLOB '*[^0-9a-f]*'
            AND (length(author) != 12 OR author GLOB '*[^0-9a-f]*')))"""
    return {author for (author,) in facts.database.run(query, after_change)}


def posts_by_account(facts: Facts) -> dict[str, int]:
    """Return the number of live posts and documents of each account that has any."""
    query = """SELECT author, count(*) FROM (SELECT author FROM posts WHERE deleted_at IS NULL
        UNION ALL SELECT author FROM documents) WHERE author NOT NULL GROUP BY author"""
    return dict(facts.database.run(query))


def repliers_and_askers(facts: Facts) -> list[tuple[str, str]]:
    """Return each pair of accounts of which the first has replied to a question of the second."""
    return facts.database.run(
        """SELECT DISTINCT reply.author, question.author FROM posts AS reply
        JOIN posts AS question ON question.id = reply.parent_id WHERE reply.author != question.author"""
    )


def link_of_each_repository(facts: Facts) -> list[str]:
    """Return the link of the oldest post of each repository, oldest first. Its ids are REPOSITORY#NUMBER."""
    query = """SELECT url, min(created_at) AS first FROM posts
        WHERE id IN (SELECT id FROM posts_versions WHERE instr(id, '#')) AND url NOT NULL
        GROUP BY substr(id, 1, instr(id, '#')) ORDER BY first, change"""
    return [url for url, _ in facts.database.run(query)]


def posts_of_site(facts: Facts, prefix: str) -> list[str]:
    """Return the ids of all the posts of the site that has this prefix."""
    sites, ids = stored_sites(facts), facts.database.run("SELECT id FROM posts")
    return [id for (id,) in ids if getattr(site_of_post(id, sites), "prefix", "") == prefix]
