"""The roster: people whom the operator vouches for, with their topics and the teams that they are in."""

import json
from collections.abc import Collection, Sequence
from typing import NamedTuple

from askwho.store.facts import Facts
from askwho.store.schema import DOCUMENTS, ID_SEPARATOR, NAMES, ROSTER_PREFIX, Document, Name

_CONFINED_TAGS = "confined_tags"


class RosterLine(NamedTuple):
    """One person's line.

    Attributes:
        person: Their id.
        name: The name to show if the community has none for them.
        topics: The tags and phrases that they know about.
        teams: The tags whose questions go only to the people who list them here.
        added_at: When they were first put on the roster, in seconds since 1970.
    """

    person: str
    name: str | None = None
    topics: Sequence[str] = ()
    teams: Sequence[str] = ()
    added_at: float = 0


def roster_lines(facts: Facts) -> list[RosterLine]:
    """Return the roster in the order in which it was given."""
    rows = facts.database.run_checked("SELECT person, json, checksum FROM roster ORDER BY rowid")
    return [RosterLine(person, *json.loads(text)) for person, text in rows]


def confined_tags(facts: Facts) -> set[str]:
    """Return the tags that have a team. A tag stays confined when its team's last member is forgotten."""
    return set(facts.state(_CONFINED_TAGS, []))


def has_other_documents(facts: Facts) -> bool:
    """Return whether the store has a document that is not a line of the roster."""
    return bool(
        facts.database.run("SELECT 1 FROM documents WHERE id NOT GLOB ? LIMIT 1", f"{ROSTER_PREFIX}*")
    )


def replace_roster(facts: Facts, lines: Sequence[RosterLine], also_confined: Collection[str] = ()) -> None:
    """Replace the roster, and the undated document that indexes each line. Call it within a transaction.

    The tags in `also_confined` stay confined even if no line has them as a team.
    """
    facts.database.run("DELETE FROM roster")
    for line in lines:
        facts.database.put_checked("roster", line.person, json.dumps(line[1:]))
    facts.set_state(
        _CONFINED_TAGS, sorted({tag for line in lines for tag in line.teams}.union(also_confined))
    )

    wanted = {document.id: document for document in map(_document_of, lines)}
    held = {row.id: row for row in facts.select(DOCUMENTS, f"id GLOB '{ROSTER_PREFIX}*' AND absent = 0")}
    removed = [DOCUMENTS.without_text(row)._replace(absent=1) for id, row in held.items() if id not in wanted]
    facts.put(DOCUMENTS, removed + [row for id, row in wanted.items() if row != held.get(id)])
    named = facts.current(NAMES, [line.person for line in lines])
    facts.put(
        NAMES, [Name(line.person, line.name) for line in lines if line.name and line.person not in named]
    )


def _document_of(line: RosterLine) -> Document:
    subjects = list(dict.fromkeys([*line.topics, *line.teams]))
    id = ROSTER_PREFIX + line.person
    title = f"Roster: {', '.join(subjects)}"
    return Document(id + ID_SEPARATOR + line.person, id, line.person, None, title, tags=json.dumps(subjects))
