"""What a store holds besides the community's content, for copying it to another store.

The connection, the channel and the queues are left out. Two folders that had them would send every
notification twice.
"""

from typing import Any

from askwho.store.facts import Facts

_TABLES = {
    "assignments": "issued",
    "arms": "TRUE",
    "rounds": "TRUE",
    "finished_deliveries": "TRUE",
    "failed_deliveries": "TRUE",
    "contacts": "TRUE",
}
# These values of the `state` table are JSON objects.
_MAPPINGS = ("readers", "own_accounts", "public_categories", "routing")


class Records:
    """One store's history of routing, contacts and routing options, as they were when this was made."""

    def __init__(self, facts: Facts) -> None:
        self.rows: dict[str, list[tuple[Any, ...]]] = {
            table: facts.database.run(f"SELECT * FROM {table} WHERE {condition} ORDER BY rowid")
            for table, condition in _TABLES.items()
        }
        self.state = {name: facts.state(name) for name in (*_MAPPINGS, "daily_cap", "models")}

    def add_to(self, facts: Facts) -> None:
        """Add them to a store, within a transaction. Its own values win, and the forgotten stay out."""
        database = facts.database
        for table, rows in self.rows.items():
            columns = [name for (name,) in database.run("SELECT name FROM pragma_table_info(?)", table)]
            held = set(database.run(f"SELECT * FROM {table}"))
            rows = [row for row in rows if row not in held]
            if "person" in columns:
                at = columns.index("person")
                rows = [row for row in rows if not (row[at] and facts.is_forgotten(row[at]))]
            database.run_many(f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(columns))})", rows)
        for name in filter(self.state.get, _MAPPINGS):
            facts.set_state(name, self.state[name] | facts.state(name, {}))
        if self.state["daily_cap"] is not None:
            facts.set_state("daily_cap", facts.state("daily_cap", self.state["daily_cap"]))
        if models := self.state["models"]:
            facts.set_state("models", list(dict.fromkeys([*facts.state("models", []), *models])))
