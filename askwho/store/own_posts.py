"""The accounts under which notifications are posted in the community. Their posts are never answers."""

from askwho.store.facts import Facts
from askwho.store.sites import site_of_post, stored_sites

_STATE = "own_accounts"


def own_accounts(facts: Facts) -> list[str]:
    """Return their ids as the store has them."""
    return list(facts.state(_STATE, []))


def add_own_account(facts: Facts, question: str, account: str) -> None:
    """Note an account, given by its id on the site of this question."""
    with facts.database.transaction():
        site = site_of_post(question, stored_sites(facts))
        id = (site.people_prefix if site else "") + account
        facts.set_state(_STATE, sorted({*own_accounts(facts), id}))
