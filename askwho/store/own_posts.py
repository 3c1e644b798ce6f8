"""Recognises the notifications that askwho itself has posted in a community, so that none is an answer."""

from collections.abc import Mapping

from askwho.sources.formats.marker import marker_in
from askwho.store.facts import Facts
from askwho.store.schema import Post
from askwho.store.sites import site_of_post, stored_sites

_STATE = "own_accounts"


def own_accounts(facts: Facts) -> dict[str, int]:
    """Return the accounts that channels post under, each with the time in milliseconds since when."""
    return dict(facts.state(_STATE, {}))


def add_own_account(facts: Facts, question: str, account: str) -> None:
    """Note that a notification about a question is about to be posted under an account of its site.

    The account may be a member's, so what it wrote before that question still counts.
    """
    with facts.database.transaction():
        site, asked = site_of_post(question, stored_sites(facts)), facts.post(question)
        id = (site.people_prefix if site else "") + account
        facts.set_state(_STATE, {id: asked.created_at if asked else 0} | own_accounts(facts))


def is_own_reply(post: Post, accounts: Mapping[str, int]) -> bool:
    """Return whether a post is a reply that carries the marker, or is by one of the `own_accounts`."""
    if post.parent_id is None:
        return False
    if post.author and post.author in accounts and post.created_at >= accounts[post.author]:
        return True
    return marker_in(post.body) is not None
