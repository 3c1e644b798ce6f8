"""`merge`, `unmerge` and `suggest_merges`: treating several accounts as one person."""

import os
from collections.abc import Sequence

from askwho.errors import InputError
from askwho.persistence.cached_index import CachedIndex
from askwho.persistence.merging import changing_merges
from askwho.retrieval.people.duplicates import Account, SuggestedMerge, likely_pairs
from askwho.retrieval.people.resolver import PersonResolver
from askwho.store.directory import Directory
from askwho.store.merges import Merges
from askwho.store.migrations import open_facts
from askwho.store.schema import NAMES
from askwho.store.sites import posts_by_account, repliers_and_askers, site_of_account, stored_sites

Folder = str | os.PathLike[str]


def merge(folder: Folder, *people: str | int) -> list[str]:
    """Make one person of several accounts, and rebuild the index. Merging them again changes nothing.

    Args:
        folder: An index.
        *people: Two or more ids or names. The person keeps the id and the name of the first.

    Returns:
        The ids of all the person's accounts, beginning with their main id.

    Raises:
        InputError: There are fewer than two accounts, or one is unknown, ambiguous or forgotten.
    """
    directory = Directory(folder)
    accounts = accounts_named(_resolver_of(directory), people)
    with changing_merges(directory) as merges:
        return join_accounts(merges, accounts)


def unmerge(folder: Folder, *people: str | int) -> list[str]:
    """Undo a merge, whether it was asked for or automatic, and rebuild the index.

    Args:
        folder: An index.
        *people: The accounts of one `merge`, which is then undone. Any other accounts are each taken out
            of their person, whose remaining accounts stay together.

    Returns:
        The ids of the accounts that were named.

    Raises:
        InputError: There is no account, or one is unknown, ambiguous or not merged.
    """
    directory = Directory(folder)
    accounts = accounts_named(_resolver_of(directory), people)
    with changing_merges(directory) as merges:
        separate_accounts(merges, accounts)
    return accounts


def suggest_merges(folder: Folder) -> list[SuggestedMerge]:
    """List the pairs of accounts that are likely to be one person. Nothing is changed.

    Args:
        folder: An index.

    Returns:
        Each pair's `ids`, `names`, numbers of `posts` and `grounds`, with the strongest grounds first.
    """
    facts = open_facts(Directory(folder))
    main_ids, sites, posts = Merges(facts).main_ids(), stored_sites(facts), posts_by_account(facts)
    names = {row.id: row.name for row in facts.current_rows(NAMES)}
    accounts = [
        Account(id, names.get(id), site.people_prefix if site else "", main_ids.get(id, id))
        for id in sorted(posts)
        for site in [site_of_account(id, sites)]
    ]
    talking = {(main_ids.get(a, a), main_ids.get(b, b)) for a, b in repliers_and_askers(facts)}
    return likely_pairs(accounts, posts, talking)


def join_accounts(merges: Merges, accounts: Sequence[str]) -> list[str]:
    """Record a merge within a transaction, and return all the person's accounts. Nothing is rebuilt."""
    if len(accounts) < 2:
        raise InputError("a merge takes two or more different accounts; `merge --suggest` lists likely ones")
    if any(map(merges.facts.is_forgotten, accounts)):
        raise InputError("one of these accounts is forgotten; forget the others too, or leave it out")
    if not set(accounts) <= set(merges.accounts_of(accounts[0])):
        merges.join(accounts)
    _require_somebody_to_ask(merges)
    return merges.accounts_of(accounts[0])


def separate_accounts(merges: Merges, accounts: Sequence[str]) -> None:
    """Record the undoing of a merge within a transaction. Nothing is rebuilt."""
    if not accounts:
        raise InputError("name the accounts to separate")
    for account in accounts:
        if len(merges.accounts_of(account)) == 1:
            raise InputError(f"{account!r} is not merged with another account; leave it out")
    merges.separate(accounts)
    _require_somebody_to_ask(merges)


def _require_somebody_to_ask(merges: Merges) -> None:
    if not merges.facts.has_somebody_to_ask():
        raise InputError(
            "every answer would be the asker's own, so nobody would be left to ask; check the accounts"
        )


def _resolver_of(directory: Directory) -> PersonResolver:
    cached = CachedIndex.open(directory)
    return PersonResolver(cached.fitted.index, cached.facts)


def accounts_named(resolver: PersonResolver, people: Sequence[str | int]) -> list[str]:
    """Return the ids of the accounts that each id or name fits. Each must fit one person."""
    accounts = []
    for person in people:
        resolver.resolve(person)
        accounts += resolver.accounts(person)
    return list(dict.fromkeys(accounts))
