"""Who was sent which question, and people's own limits. Times here are seconds since 1970."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from askwho._util.text import shortened
from askwho._util.time import DAY
from askwho.store.facts import Facts, fingerprint
from askwho.store.merges import Merges
from askwho.store.rows import iso_time
from askwho.store.schema import milliseconds

_IS_NOT_DELETED = """NOT EXISTS (
    SELECT 1 FROM posts_versions WHERE id = question AND (absent OR deleted_at NOT NULL))"""


class Assignment(NamedTuple):
    question: str
    person: str
    # In milliseconds since 1970.
    assigned_at: int
    passed: bool


class Assignments:
    """An assignment counts towards a person's day once it is recorded, and is listed once it is issued."""

    def __init__(self, facts: Facts) -> None:
        self.facts, self.database = facts, facts.database

    def _select(self, condition: str, *values: Any) -> list[Assignment]:
        query = (
            f"SELECT question, person, assigned_at, passed FROM assignments WHERE {condition} ORDER BY rowid"
        )
        return [Assignment(*row)._replace(passed=bool(row[-1])) for row in self.database.run(query, *values)]

    def of_question(self, question: str) -> list[Assignment]:
        """Those of one question, in the order in which they were made, under people's main ids."""
        made = self._select("question = ?", question)
        main_ids = Merges(self.facts).main_ids() if made else {}
        return [each._replace(person=main_ids.get(each.person, each.person)) for each in made]

    def listing(self, since: float | None = None) -> list[dict[str, Any]]:
        """The issued ones, oldest first, each with the person's name and the question's title and link."""
        query = """SELECT assigned_at, question, person, name, title, url, passed FROM assignments
            LEFT JOIN names ON names.id = person LEFT JOIN posts ON posts.id = question
            WHERE issued AND assigned_at >= coalesce(?, assigned_at) ORDER BY assignments.rowid"""
        return [
            {
                "assigned_at": iso_time(time),
                "question_id": question,
                "person": person,
                "name": name and shortened(name),
                "title": title and shortened(title),
                "url": url,
                "passed": bool(passed),
            }
            for time, question, person, name, title, url, passed in self.database.run(
                query, None if since is None else milliseconds(since)
            )
        ]

    def first_times(self) -> dict[str, float]:
        """When each question that has been assigned was first assigned."""
        query = "SELECT question, min(assigned_at) / 1000.0 FROM assignments WHERE issued GROUP BY 1"
        return dict(self.database.run(query))

    def issued(self) -> list[Assignment]:
        """All issued ones, in the order in which they were made, under the ids that they were made to."""
        return self._select("issued")

    def asked(self, question: str) -> list[str]:
        """The people who were sent a question, including those who passed."""
        return [assignment.person for assignment in self.of_question(question)]

    def has_asked(self, question: str, accounts: Iterable[str]) -> bool:
        """Whether the owner of every one of these accounts was sent a question."""
        main_ids = Merges(self.facts).main_ids()
        return {main_ids.get(account, account) for account in accounts} <= set(self.asked(question))

    def load(self, time: float, days: int = 1) -> Counter[str]:
        """How many questions each person was sent on this UTC day, or in so many days up to it.

        Questions that have since been deleted or taken out do not count.
        """
        end = time - time % DAY + DAY
        counts = f"""SELECT person, count(*) FROM assignments
            WHERE assigned_at >= ? AND assigned_at < ? AND {_IS_NOT_DELETED} GROUP BY 1"""
        main_ids, load = Merges(self.facts).main_ids(), Counter[str]()
        for account, count in self.database.run(counts, milliseconds(end - days * DAY), milliseconds(end)):
            load[main_ids.get(account, account)] += count
        return load

    def since_last_pass(self, start: float, end: float) -> dict[str, list[float]]:
        """The times of each person's assignments in a period, after the last one that they passed on."""
        query = f"""SELECT person, assigned_at / 1000.0, passed FROM assignments
            WHERE assigned_at > ? AND assigned_at <= ? AND {_IS_NOT_DELETED} ORDER BY assigned_at, passed"""
        main_ids = Merges(self.facts).main_ids()
        times: dict[str, list[float]] = {}
        for account, time, passed in self.database.run(query, milliseconds(start), milliseconds(end)):
            own = times.setdefault(main_ids.get(account, account), [])
            if passed:
                own.clear()
            else:
                own.append(time)
        return times

    def not_forgotten(self, people: Iterable[str]) -> list[str]:
        """Those of the people who may be recorded. An index in memory may still know forgotten ones."""
        forgotten = self.facts.forgotten()
        return [person for person in people if not (forgotten and fingerprint(person) in forgotten)]

    def record(self, question: str, people: Iterable[str], time: float, issued: bool = True) -> None:
        rows = [(question, person, milliseconds(time), issued) for person in people]
        self.database.run_many("INSERT INTO assignments VALUES (?, ?, ?, 0, ?)", rows)

    def issue_reserved(self) -> None:
        self.database.run("UPDATE assignments SET issued = 1 WHERE NOT issued")

    def release_reserved(self) -> None:
        """Take back the assignments that were recorded but never issued."""
        self.database.run("DELETE FROM assignments WHERE NOT issued")

    def remove(self, question: str, person: str) -> None:
        """Take back an assignment of which the person never heard."""
        self.database.run("DELETE FROM assignments WHERE question = ? AND person = ?", question, person)

    def record_pass(self, question: str, person: str) -> bool:
        """Note that a person passes on a question. Returns False if they had passed already."""
        update = (
            "UPDATE assignments SET passed = 1 WHERE question = ? AND person = ? AND NOT passed RETURNING 1"
        )
        passes = [
            self.database.run(update, question, each) for each in Merges(self.facts).accounts_of(person)
        ]
        return any(passes)

    def undo_pass(self, question: str, person: str) -> None:
        """Give a question back to somebody who passed on it."""
        update = "UPDATE assignments SET passed = 0 WHERE question = ? AND person = ?"
        self.database.run_many(update, [(question, each) for each in Merges(self.facts).accounts_of(person)])

    def own_limits(self) -> dict[str, dict[str, Any]]:
        """People's own limits as JSON objects, by their ids."""
        rows = self.database.run_checked("SELECT person, json, checksum FROM limits")
        return {person: json.loads(text) for person, text in rows}

    def set_own_limits(self, person: str, limits: dict[str, Any] | None) -> None:
        """Replace the limits of all of a person's accounts. None removes them."""
        for account in Merges(self.facts).accounts_of(person):
            if limits is None:
                self.database.run("DELETE FROM limits WHERE person = ?", account)
            else:
                self.database.put_checked("limits", account, json.dumps(limits))
