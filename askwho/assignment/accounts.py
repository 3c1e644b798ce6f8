"""Who has an account on a question's site, and so may be assigned the question."""

import numpy as np

from askwho._util.arrays import Array
from askwho.index.index import Index
from askwho.store.access import readers_of
from askwho.store.facts import Facts, fingerprint
from askwho.store.merges import Merges, accounts_by_person
from askwho.store.sites import (
    StoredSite,
    github_authors,
    site_of_account,
    site_of_post,
    stored_sites,
    with_account,
)


class SiteAccounts:
    """Finds people's accounts on the sites of a store. It follows the store as that changes.

    An id with a site's prefix is an account of that site. An id without a prefix may come from a document
    alone, so it needs a post, a comment, a profile or a line of the roster, unless it is a GitHub login and
    the site is on GitHub.
    """

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._edition: str | None = None
        self._reset()

    def _reset(self) -> None:
        self._change = 0
        self._posters: set[str] = set()
        self._logins: set[str] = set()
        self._main_ids = Merges(self.facts).main_ids()
        self._accounts = accounts_by_person(self._main_ids)
        self._history: object = None
        # By site: whether each slot that has been looked at so far may be assigned its questions.
        self._allowed: dict[StoredSite | None, list[bool]] = {}

    def account(self, person: str, question: str) -> str | None:
        """Return a person's account on a question's site without the site's prefix, or None.

        Args:
            person: The id of any of their accounts.
            question: The question's id in the index.
        """
        site = self._site(question)
        account = self._account(person, site)
        return account.removeprefix(site.people_prefix) if account and site else account

    def slots(self, index: Index, question: str, only: Array | None = None) -> Array | None:
        """Return the slots of those who may be assigned a question, among `only`. None means everybody."""
        slots = self._slots_with_account(index, question, only)
        if (readers := readers_of(self.facts, question)) is None:
            return slots
        slots = np.arange(index.slots) if slots is None else slots
        return slots[np.array([self._is_among(id, readers) for id in index.history.ids_of(slots)], bool)]

    def can_see(self, person: str, question: str) -> bool:
        """Return whether a person may read a question. Only a private repository's can be out of reach."""
        self._site(question)
        readers = readers_of(self.facts, question)
        return readers is None or self._is_among(person, readers)

    def _is_among(self, person: str, readers: set[str]) -> bool:
        main = self._main_ids.get(person, person)
        return any(fingerprint(account) in readers for account in self._accounts.get(main, [main]))

    def _slots_with_account(self, index: Index, question: str, only: Array | None) -> Array | None:
        site = self._site(question)
        if site is None and not self._main_ids:
            return only
        if self._history is not index.history:
            self._history, self._allowed = index.history, {}
        allowed = self._allowed.setdefault(site, [])
        # Until its rebuild, an index still lists the accounts that have just been merged into others.
        allowed += [
            person not in self._main_ids and self._account(person, site) is not None
            for person in index.history.ids_of(np.arange(len(allowed), index.slots))
        ]
        if all(allowed):
            return only
        slots = np.flatnonzero(allowed)
        return slots if only is None else np.intersect1d(slots, only)

    def _site(self, question: str) -> StoredSite | None:
        """Catch up with the store, and return the question's site, or None if anybody may be asked."""
        if self._edition != (edition := self.facts.edition):
            self._edition = edition
            self._reset()
        self._sites = stored_sites(self.facts)
        site = site_of_post(question, self._sites)
        if site is None or (len(self._sites) == 1 and not (any(site) and self.facts.has_documents())):
            return None
        change = self.facts.last_change
        posters, logins = with_account(self.facts, self._change), github_authors(self.facts, self._change)
        if not (posters <= self._posters and logins <= self._logins):
            self._posters |= posters
            self._logins |= logins
            self._allowed = {}
        self._change = change
        return site

    def _account(self, person: str, site: StoredSite | None) -> str | None:
        main = self._main_ids.get(person, person)
        if site is None:
            return main
        own = [account for account in self._accounts.get(main, [main]) if self._is_of(account, site)]
        return own[0] if own else None

    def _is_of(self, account: str, site: StoredSite) -> bool:
        issuer = site_of_account(account, self._sites)
        if issuer is None or issuer.people_prefix != site.people_prefix:
            return False
        is_login = site.is_on_github and account in self._logins
        return bool(site.people_prefix) or account in self._posters or is_login
