"""People's e-mail addresses and Slack ids, which only notifications use."""

from collections.abc import Mapping
from typing import NamedTuple

from askwho.store.assignments import Assignments
from askwho.store.facts import Facts
from askwho.store.merges import Merges


class Contact(NamedTuple):
    address: str | None = None
    slack_id: str | None = None


class Contacts:
    def __init__(self, facts: Facts) -> None:
        self.facts, self.database = facts, facts.database

    def __len__(self) -> int:
        return int(self.database.value("SELECT count(*) FROM contacts"))

    def replace(self, contacts: Mapping[str, Contact]) -> None:
        """Replace the whole table with these contacts, by people's ids. Forgotten people are left out."""
        with self.database.transaction():
            self.database.run("DELETE FROM contacts")
            rows = [(person, *contacts[person]) for person in Assignments(self.facts).not_forgotten(contacts)]
            self.database.run_many("INSERT INTO contacts VALUES (?, ?, ?)", rows)

    def of(self, person: str) -> Contact:
        """Return the first address and the first Slack id that any of a person's accounts has."""
        query = "SELECT address, slack_id FROM contacts WHERE person = ?"
        accounts = Merges(self.facts).accounts_of(person)
        rows = [row for account in accounts for row in self.database.run(query, account)]
        return Contact(*(next(filter(None, column), None) for column in zip(*rows, strict=True)))

    def with_address(self, address: str) -> list[str]:
        """Return the people who have this e-mail address or Slack id, in any letter case."""
        query = "SELECT person FROM contacts WHERE lower(?) IN (lower(address), lower(slack_id))"
        return [person for (person,) in self.database.run(query, address)]
