"""The holdout experiment: which questions were drawn to be routed, and which to be left alone."""

import hashlib
from typing import NamedTuple

from askwho.errors import InputError
from askwho.store.facts import Facts
from askwho.store.schema import milliseconds


class Draw(NamedTuple):
    """A question's arm. `share` is the chance that it had of being held out."""

    question: str
    held_out: bool
    share: float
    # In milliseconds since 1970.
    drawn_at: int


def check_holdout(share: float) -> None:
    """Raise `InputError` unless this is a share of questions that can be held out."""
    if not 0 <= share < 1:
        raise InputError(f"--holdout is {share:g}: give a share of at least 0 and below 1, such as 0.2")


class Arms:
    """Draws each question's arm once, and remembers it."""

    def __init__(self, facts: Facts) -> None:
        self.facts, self.database = facts, facts.database

    def holds_out(self, question: str, share: float, now: float) -> bool:
        """Return whether a question must be left unrouted, and draw its arm if it has none yet.

        Call this in a transaction, when the question is about to be routed and before looking for people.
        A question is not drawn if `share` is 0 or if somebody has been asked already. An arm that has been
        drawn stays, whatever the share is later.
        """
        held_out = self.database.value("SELECT held_out FROM arms WHERE question = ?", question)
        if held_out is not None:
            return bool(held_out)
        if not share or self.database.run("SELECT 1 FROM assignments WHERE question = ?", question):
            return False
        held_out = self._uniform(question) < share
        self.database.run(
            "INSERT INTO arms VALUES (?, ?, ?, ?)", question, held_out, share, milliseconds(now)
        )
        return held_out

    def _uniform(self, question: str) -> float:
        """Return a number from 0 to 1. It is a hash with the store's random id, so a dry run gets it too."""
        key = f"{self.facts.state('store_id')} {question}".encode(errors="replace")
        return int.from_bytes(hashlib.sha256(key).digest()[:6]) / 2**48

    def draws(self) -> list[Draw]:
        """Return every draw, oldest first."""
        rows = self.database.run(f"SELECT {', '.join(Draw._fields)} FROM arms ORDER BY drawn_at, rowid")
        return [Draw(question, bool(held_out), share, time) for question, held_out, share, time in rows]
