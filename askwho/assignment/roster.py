"""Setting a folder's roster, and finding the people on it who fit a question."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from askwho._util.arrays import Array
from askwho._util.progress import logger
from askwho._util.text import listed
from askwho._util.time import DAY
from askwho.assignment.candidates import NEWCOMER_ANSWERS, NEWCOMER_DAYS
from askwho.errors import InputError
from askwho.index.analysis.analyser import fold
from askwho.index.index import Index
from askwho.index.views.activity import EVER
from askwho.retrieval.base import slots_of
from askwho.retrieval.people.resolver import PersonResolver
from askwho.retrieval.query import Query
from askwho.store.facts import Facts
from askwho.store.roster import RosterLine, confined_tags, replace_roster, roster_lines


def lines_in_file(path: str | os.PathLike[str]) -> list[RosterLine]:
    """Read a roster table; see docs/workload.md."""
    from askwho.sources.small_tables import read_roster

    rows = read_roster(path).iter_rows()
    return [RosterLine(person, name, topics or (), teams or ()) for person, name, topics, teams in rows]


def set_roster(facts: Facts, people: PersonResolver, given: Iterable[RosterLine], now: float) -> None:
    """Replace a store's roster. Call it within a transaction.

    Args:
        facts: The store.
        people: Turns names into ids. Whatever fits nobody is taken as a newcomer's id, with a note.
        given: The new lines. Several for one person are joined.
        now: The present in seconds since 1970, which dates the people who are added.

    Raises:
        InputError: A name fits several people, somebody is forgotten, or a person has no topic and no team.
    """
    added_at = {line.person: line.added_at for line in roster_lines(facts)}
    lines: dict[str, RosterLine] = {}
    for line in given:
        if (id := people.find(line.person)) is None:
            id = line.person
            logger.info("The index has nobody with the id or name %r, so that is a newcomer's id.", id)
        _refuse_forgotten(facts, id, line.person)
        before = lines.get(id, RosterLine(id))
        topics = list(dict.fromkeys([*before.topics, *listed(line.topics)]))
        teams = list(dict.fromkeys([*before.teams, *fold(listed(line.teams))]))
        lines[id] = RosterLine(id, line.name or before.name, topics, teams, added_at.get(id, now))
    for line in lines.values():
        if not (line.topics or line.teams):
            raise InputError(
                f"{line.person!r} has no topic and no team: give one, or take them off the roster"
            )
    for tag in sorted({tag for line in lines.values() for tag in line.teams}):
        if not len(Query.from_text(people.index, "", tags=[tag]).tag_terms):
            logger.info("No question has had the tag %r yet; check its spelling.", tag)
    replace_roster(facts, list(lines.values()))


def change_roster_line(
    facts: Facts, people: PersonResolver, added: RosterLine, removed: RosterLine, now: float
) -> None:
    """Add to and take from one person's line, and leave all else as it is. Call it within a transaction.

    Args:
        facts: The store.
        people: Turns a name into an id. Whatever fits nobody is taken as a newcomer's id.
        added: The person, and the topics and teams to add.
        removed: The topics and teams to take away. A line that is left with none leaves the roster.
        now: The present in seconds since 1970, which dates a new line.

    Raises:
        InputError: The name fits several people, the person is forgotten, or no topic or team is named.
    """
    if not listed([*added.topics, *added.teams, *removed.topics, *removed.teams]):
        raise InputError("give a topic or a team")
    lines = {line.person: line for line in roster_lines(facts)}
    without_team = confined_tags(facts) - {tag for line in lines.values() for tag in line.teams}
    id = added.person if added.person in lines else people.find(added.person) or added.person
    _refuse_forgotten(facts, id, added.person)
    before = lines.get(id, RosterLine(id, added_at=now))
    topics = _edited(before.topics, listed(added.topics), listed(removed.topics))
    teams = _edited(before.teams, fold(listed(added.teams)), fold(listed(removed.teams)))
    lines[id] = before._replace(name=added.name or before.name, topics=topics, teams=teams)
    replace_roster(facts, [line for line in lines.values() if line.topics or line.teams], without_team)


def _edited(items: Sequence[str], added: Sequence[str], removed: Sequence[str]) -> list[str]:
    return [item for item in dict.fromkeys([*items, *added]) if item not in removed]


def _refuse_forgotten(facts: Facts, id: str, given: str) -> None:
    if facts.is_forgotten(id):
        raise InputError(f"{given!r} is forgotten, and is never asked: take them off the roster")


def roster_listing(facts: Facts) -> list[dict[str, Any]]:
    """Return the roster as JSON objects, in the form in which it is set."""
    return [
        {"person": line.person, "name": line.name, "topics": line.topics, "teams": line.teams}
        for line in roster_lines(facts)
    ]


class Roster:
    """A store's roster as of now, for matching against questions of one index."""

    def __init__(self, facts: Facts, index: Index) -> None:
        self.index, self._lines, self._confined = index, roster_lines(facts), confined_tags(facts)
        topics = {topic for line in self._lines for topic in line.topics}
        self._terms = {topic: set(Query.from_text(index, topic).words.keys.tolist()) for topic in topics}

    def _slots(self, lines: Iterable[RosterLine]) -> Array:
        return slots_of(self.index, [line.person for line in lines])

    def members(self) -> Array:
        """Return the slots of everybody on the roster."""
        return self._slots(self._lines)

    def teams(self, query: Query) -> list[Array]:
        """Return the slots of the team of each confined tag that the question has."""
        tags = self._confined.intersection(query.tags())
        return [self._slots(line for line in self._lines if tag in line.teams) for tag in tags]

    def listed_for(self, query: Query) -> Array:
        """Return the slots of those whose line has one of the question's tags, or a phrase in its text."""
        tags, words = set(query.tags()), set(query.words.keys.tolist())
        topics = {
            topic
            for (topic, terms), as_tag in zip(self._terms.items(), fold(list(self._terms)), strict=True)
            if as_tag in tags or (terms and terms <= words)
        }
        return self._slots(
            line for line in self._lines if topics.intersection(line.topics) or tags.intersection(line.teams)
        )

    def newcomers(self, time: float) -> Array:
        """Return the slots of those who were added lately and have few answers."""
        slots = self._slots(line for line in self._lines if line.added_at > time - NEWCOMER_DAYS * DAY)
        return slots[self.index.activity.answers.array[slots, EVER] <= NEWCOMER_ANSWERS]
