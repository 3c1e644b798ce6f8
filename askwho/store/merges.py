"""Which accounts are one person. Posts keep the account that wrote them, so a merge can be undone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from askwho.store.facts import Facts
from askwho.store.sites import StoredSite, github_authors, site_of_account, stored_sites, with_account

# The id that the mail and git readers derive from an address. Leading zeros show a counter, not a hash.
_ADDRESS_HASH = re.compile(r"(?!0000)[0-9a-f]{12}")


def main_ids_of(groups: Iterable[Sequence[str]]) -> dict[str, str]:
    """Join groups of accounts in order, and return the main id of each account that is not itself one.

    The main id of a group's first account becomes that of the whole group.
    """
    main_ids: dict[str, str] = {}
    others: dict[str, list[str]] = defaultdict(list)
    for group in groups:
        main, *rest = dict.fromkeys(main_ids.get(account, account) for account in group)
        for former in rest:
            moved = [former, *others.pop(former, ())]
            others[main] += moved
            main_ids.update(dict.fromkeys(moved, main))
    return main_ids


def accounts_by_person(main_ids: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the accounts of each merged person by their main id, which comes first in the list."""
    accounts: dict[str, list[str]] = {}
    for account, main in main_ids.items():
        accounts.setdefault(main, [main]).append(account)
    return accounts


class Merges:
    """The merges in a store. Call the methods that change them within a transaction.

    Three values of the `state` table hold them. `merges` lists the groups that users have joined, in order.
    `kept_apart` lists the accounts that are never joined automatically. `main_ids` is the result.
    """

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    def main_ids(self) -> dict[str, str]:
        """Return the main id of each account that is merged into another."""
        return dict(self.facts.state("main_ids", {}))

    def accounts_of(self, account: str) -> list[str]:
        """Return all the accounts of the person who has this one, beginning with their main id."""
        main_ids = self.main_ids()
        return accounts_by_person(main_ids).get(main_ids.get(account, account), [account])

    def recorded(self) -> tuple[list[list[str]], list[str]]:
        """Return the groups that users have joined, and the accounts that they have kept apart."""
        return self.facts.state("merges", []), self.facts.state("kept_apart", [])

    def record(self, groups: Iterable[list[str]], kept_apart: Iterable[str]) -> None:
        """Replace what `recorded` returns."""
        self.stage(groups, kept_apart)
        self.refresh()

    def stage(self, groups: Iterable[list[str]], kept_apart: Iterable[str]) -> None:
        """As `record`, but the main ids stay until `refresh`. It needs no transaction."""
        self.facts.set_state("merges", [group for group in groups if len(group) > 1])
        self.facts.set_state("kept_apart", sorted(set(kept_apart)))

    def join(self, accounts: Sequence[str]) -> None:
        """Make one person of these accounts, under the main id of the first."""
        groups, kept_apart = self.recorded()
        self.record([*groups, list(accounts)], kept_apart)

    def separate(self, accounts: Collection[str]) -> None:
        """Undo the merge of exactly these accounts, or else take each of them out of its person."""
        groups, kept_apart = self.recorded()
        if any(set(group) == set(accounts) for group in groups):
            self.record([group for group in groups if set(group) != set(accounts)], kept_apart)
            main_ids = self.main_ids()
            if len({main_ids.get(account, account) for account in accounts}) > 1:
                return
        people = list(
            {self.accounts_of(account)[0]: self.accounts_of(account) for account in accounts}.values()
        )
        affected = {account for person in people for account in person}
        groups = [group for group in groups if affected.isdisjoint(group)]
        groups += [[account for account in person if account not in accounts] for person in people]
        self.record(groups, [*kept_apart, *accounts])

    def erase(self, accounts: Collection[str]) -> None:
        """Remove every mention of one person's accounts."""
        groups, kept_apart = self.recorded()
        self.record([group for group in groups if group[0] not in accounts], set(kept_apart) - set(accounts))

    def add_those_of(self, other: Facts) -> None:
        """Add the merges of another store to this one's."""
        (groups, kept_apart), (more, more_apart) = self.recorded(), Merges(other).recorded()
        more = [
            group for group in more if group not in groups and not any(map(self.facts.is_forgotten, group))
        ]
        more_apart = [account for account in more_apart if not self.facts.is_forgotten(account)]
        self.record(groups + more, kept_apart + more_apart)

    def follow_sites(self, before: Sequence[StoredSite]) -> None:
        """Rename the recorded accounts of each site whose prefix has changed from that in `before`."""
        prefixes = {site.name: site.people_prefix for site in stored_sites(self.facts) if site.name}
        groups, kept_apart = self.recorded()
        if not (groups or kept_apart):
            return
        known = with_account(self.facts)

        def renamed(account: str) -> str:
            site = site_of_account(account, before)
            if site is None or site.name not in prefixes:
                return account
            new = prefixes[site.name] + account.removeprefix(site.people_prefix)
            return new if new in known else account

        self.record([list(map(renamed, group)) for group in groups], map(renamed, kept_apart))

    def refresh(self) -> None:
        """Work the main ids out again. A change starts a new edition, so that the index is rebuilt."""
        groups, kept_apart = self.recorded()
        apart = set(kept_apart)
        certain = ([account for account in group if account not in apart] for group in self._certain_groups())
        main_ids = main_ids_of([*filter(None, certain), *groups])
        if main_ids != self.main_ids():
            self.facts.set_state("main_ids", main_ids)
            self.facts.start_edition()

    def _certain_groups(self) -> list[list[str]]:
        """Return the groups of ids that stand for one mail address or for one GitHub account."""
        sites = stored_sites(self.facts)
        if not any(site.people_prefix for site in sites):
            # Without prefixes, the readers give such accounts one id already.
            return []
        known = with_account(self.facts)
        authors = {author for (author,) in self.facts.database.run("SELECT DISTINCT author FROM documents")}
        by_address = defaultdict(list)
        for account in [*sorted(known), *sorted(authors - known)]:
            site = site_of_account(account, sites)
            bare = account.removeprefix(site.people_prefix if site else "")
            if _ADDRESS_HASH.fullmatch(bare) and not bare.isdecimal():
                by_address[bare].append(account)
        prefixes = {site.people_prefix for site in sites if site.is_on_github} - {""}
        logins = sorted(github_authors(self.facts) - known)
        on_github = [[prefix + login, login] for prefix in prefixes for login in logins if ":" not in login]
        return [*by_address.values(), *on_github]
