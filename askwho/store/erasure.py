"""Removing a person from the facts."""

from collections.abc import Collection

from askwho.store.facts import Facts, fingerprint
from askwho.store.merges import Merges
from askwho.store.schema import COMMENTS, POSTS, TABLES, Changes
from askwho.store.versions import forgotten_version

_PLAIN_TABLES = (
    "assignments",
    "limits",
    "outbox",
    "failed_deliveries",
    "finished_deliveries",
    "contacts",
    "roster",
)


def rows_about(facts: Facts, person: str) -> Changes:
    """The versioned rows that name a person, also as the former author of an anonymised post."""
    return {
        table: list(facts.scan(table, f"? IN ({', '.join(table.people)})", person))
        for table in TABLES
        if table.people
    }


def erase_person(facts: Facts, person: str) -> bool:
    """Remove everything that names a person's accounts, in one transaction, and keep their later posts out.

    It starts a new edition, so whoever opens the folder next rebuilds the cache and compacts the file.
    Returns False, and changes nothing, if the facts have never known the person.
    """
    merges, scanned_at = Merges(facts), facts.last_change
    # The long search holds no lock. What the service writes meanwhile is found below.
    found = {account: rows_about(facts, account) for account in merges.accounts_of(person)}
    with facts.database.transaction():
        were_held = [_erase_rows(facts, account, rows, scanned_at) for account, rows in found.items()]
        is_known = any(were_held) or len(found) > 1 or facts.is_forgotten(person)
        if is_known:
            for account in found:
                facts.database.put_checked("forgotten", fingerprint(account))
            merges.erase(found)
            facts.start_edition()
            facts.set_state("vacuum_due", True)
    return is_known


def _erase_rows(facts: Facts, account: str, found: Changes, scanned_at: int) -> bool:
    """Erase the rows that were found and those written since. Returns whether there were any."""
    was_held = False
    for table, rows in found.items():
        condition = f"change > ? AND ? IN ({', '.join(table.people)})"
        ids = list(
            dict.fromkeys(row.id for row in rows + facts.select(table, condition, scanned_at, account))
        )
        was_held |= bool(ids)
        if table in (POSTS, COMMENTS):
            facts.put(table, [forgotten_version(table, row) for row in facts.get(table, ids).values()])
        else:
            facts.wipe(table, ids)
    for name in _PLAIN_TABLES:
        was_held |= bool(facts.database.run(f"DELETE FROM {name} WHERE person = ? RETURNING 1", account))
    return was_held


def erase_fingerprints(facts: Facts, fingerprints: Collection[str]) -> bool:
    """Forget the people whom another folder has forgotten, of whom only the fingerprints are known.

    Returns whether the facts held any of them.
    """
    if not fingerprints:
        return False
    held_any = False
    places = [(table.versions, column) for table in TABLES for column in table.people]
    places += [(name, "person") for name in _PLAIN_TABLES]
    for table, column in places:
        for (person,) in facts.database.run(f"SELECT DISTINCT {column} FROM {table} WHERE {column} NOT NULL"):
            if fingerprint(person) in fingerprints:
                held_any |= erase_person(facts, person)
    with facts.database.transaction():
        for code in fingerprints:
            facts.database.put_checked("forgotten", code)
    return held_any
