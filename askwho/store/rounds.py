"""What was decided about each question, round by round. Times here are seconds since 1970."""

from typing import Any, NamedTuple

from askwho.store.database import Database
from askwho.store.rows import iso_time
from askwho.store.schema import milliseconds


class Decision(NamedTuple):
    """The result of one round of asking.

    Attributes:
        outcome: One word, such as "assigned" or "nobody". docs/workload.md lists them.
        reason: Why nobody was asked, in plain words. It names no person and quotes no post.
        people: How many people were asked.
    """

    outcome: str
    reason: str | None = None
    people: int = 0


class Rounds:
    """The log of decisions in one database."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def record(self, question: str, decision: Decision, time: float) -> None:
        """Add a decision to a question's history, unless it only repeats why nobody was asked."""
        if decision.people or decision != self.latest(question):
            self.database.run(
                "INSERT INTO rounds VALUES (?, ?, ?, ?, ?)", question, milliseconds(time), *decision
            )

    def latest(self, question: str) -> Decision | None:
        """Return the last decision about a question, or None if there has been none."""
        query = "SELECT outcome, reason, people FROM rounds WHERE question = ? ORDER BY rowid DESC LIMIT 1"
        return next(map(Decision._make, self.database.run(query, question)), None)

    def of_question(self, question: str) -> list[dict[str, Any]]:
        """Return a question's decisions as JSON objects, oldest first."""
        query = "SELECT decided_at, outcome, reason, people FROM rounds WHERE question = ? ORDER BY rowid"
        return [
            {"decided_at": iso_time(time), **Decision(*decision)._asdict()}
            for time, *decision in self.database.run(query, question)
        ]
