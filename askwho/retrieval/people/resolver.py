"""Finds the person whom a user means by an id, a name, a login or a mail address."""

import csv
import logging
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import compress
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.progress import logger
from askwho._util.text import People, counted, iso_date, listed, shortened
from askwho.errors import InputError, UnknownPersonError
from askwho.index.analysis.analyser import fold
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT, digests, pack
from askwho.index.views.activity import EVER
from askwho.retrieval.evidence import last_active
from askwho.store.facts import ADDRESS_OWNERS, Facts, fingerprint
from askwho.store.schema import NAMES, PEOPLE

_NAMESAKES_SHOWN = 10
_NEAREST_SHOWN = 5
# A search compares this many people letter by letter, or k if that is more.
_SEARCH_DEPTH = 100
_MIN_SIMILARITY = 0.6
_SEARCHED_BYTES = 64


def name_keys(names: Iterable[str]) -> list[str]:
    """Return names as they are compared: in lower case, without accents, extra spaces or a leading @."""
    return [" ".join(name.split()).removeprefix("@") for name in fold(list(names))]


class Match(NamedTuple):
    """A person, with what tells them from a namesake. `last_active` is a UTC day, such as "2024-01-31"."""

    id: str
    name: str
    answers: int = 0
    last_active: str | None = None

    def __str__(self) -> str:
        active = f", last active {self.last_active}" if self.last_active else ""
        return f"{shortened(self.name, 60)} (id {self.id}, {counted(self.answers, 'answer')}{active})"


class _Keys(NamedTuple):
    """For each person, the hashes of their id's and name's keys, and the label that the name had."""

    ids: Array
    names: Array
    name_of: Array
    texts: Array  # the start of both keys in UTF-8, each after a space, which `search` scans
    prefixes: tuple[str, ...] = ()  # the keys of the sites' prefixes
    version: int = -1  # the history's `people_version` that they are of


class PersonResolver:
    """Turns what a user calls a person into their id.

    An exact id always wins, also that of a member who has not posted or who was forgotten. After that, an id
    without its site's prefix, a name and a mail address count alike, and are compared by `name_keys`.

    The first text that is not an exact id makes it hash every name. It then follows the index's changes.
    """

    def __init__(self, index: Index, facts: Facts | None, sites: Sequence[Sequence[str]] = ()) -> None:
        """Make a resolver for an index and its facts. An index without facts needs its `sites`."""
        self._sites = sites
        self.index, self._facts = index, facts
        self._keys = _Keys(
            np.zeros(0, np.uint64),
            np.zeros(0, np.uint64),
            np.zeros(0, np.int32),
            np.zeros(0, f"S{_SEARCHED_BYTES}"),
        )
        # Every key that a person has had.
        self._known_keys: set[str] = set()

    def matches(self, text: str | int) -> list[str]:
        """Return the main ids of everybody whom the text fits. Near misses do not count."""
        return list(dict.fromkeys(map(self.index.history.main_id, self.accounts(text))))

    def accounts(self, text: str | int) -> list[str]:
        """Return the ids of the accounts that the text fits. Several of them may be one merged person's."""
        text = str(text)
        if self.index.person(text) != ABSENT:
            return [text]
        if not (text := text.strip()):
            return []
        if self._is_id(text):
            return [text]
        prefixes = self._prefixes()
        whole_ids = (prefix + text.removeprefix("@") for prefix in ("", *prefixes))
        found = [id for id in whole_ids if self._is_id(id)] + self._senders(text, prefixes)
        (key,) = name_keys([text])
        found += self._with_key(key, prefixes) + self._merged_with_key(key, prefixes)
        for prefix, folded in zip(prefixes, name_keys(prefixes), strict=True):
            if key.startswith(folded):
                named = self._with_key(name_keys([key.removeprefix(folded)])[0], prefixes)
                found += [id for id in named if id.startswith(prefix)]
        return list(dict.fromkeys(found))

    def find(self, text: str | int) -> str | None:
        """Return the id of the one person whom the text fits, or None if it fits nobody.

        Raises:
            InputError: It fits several people.
        """
        return self._single(text, self.matches(text))

    def resolve(self, text: str | int) -> str:
        """Return the id of the one person whom the text fits.

        Raises:
            InputError: It fits several people, or nobody. The message lists them, or the nearest.
        """
        if (id := self.find(text)) is None:
            raise UnknownPersonError(self.not_found(text))
        return id

    def resolve_among_members(self, text: str) -> str:
        """As `resolve`, but members who have not posted are namesakes too. It reads every stored name."""
        id, key = self.resolve(text), name_keys([text])
        if id == self.index.history.main_id(text):
            return id
        rows = self._facts.current_rows(NAMES) if self._facts else ()
        namesakes = [self.index.history.main_id(row.id) for row in rows if name_keys([row.name or ""]) == key]
        return self._single(text, list(dict.fromkeys([id, *namesakes]))) or id

    def resolve_all(self, people: People | None, required: bool = True) -> list[str]:
        """Return the ids of several people, given as for `split`.

        Somebody unknown is an `InputError` if `required` is true, and is otherwise left out with a note.
        """
        ids = []
        for text in self.split(people):
            if (id := self.resolve(text) if required else self.find(text)) is None:
                logger.info("The index has nobody with the id or name %r.", text)
            else:
                ids.append(id)
        return ids

    def split(self, people: People | None) -> list[str]:
        """Return one text for each person, given a list or a string with commas between people.

        In a string, a name with a comma goes in double quotes, unless it is the whole string.
        """
        if not isinstance(people, str):
            return listed(people)
        parts = listed(people)
        if all(self.index.person(part) != ABSENT for part in parts) and self.index.person(people) == ABSENT:
            return parts
        if self.matches(people):
            return [people]
        try:
            return listed(
                part for row in csv.reader(people.splitlines(), skipinitialspace=True) for part in row
            )
        except csv.Error as error:
            raise InputError(f"cannot read the list of people ({error}): put commas between them") from None

    def search(self, text: str, k: int = 10) -> list[Match]:
        """Return up to `k` people whose name or id is, begins with, contains or resembles the text.

        They come in that order. Among equals, the person with more answers is first.
        """
        (key,) = name_keys([text])
        if not key:
            return []
        history, prefixes = self.index.history, self._prefixes()
        answers = np.zeros(len(history.people))
        answers[self.index.person_of] = self.index.activity.answers.array[: self.index.slots, EVER]
        overlap = _overlap(self._current_keys().texts, key)
        persons = np.flatnonzero(overlap)
        priority = overlap[persons] + answers[persons] / (answers.max(initial=0) + 1)
        persons = persons[np.argsort(-priority, kind="stable")[: max(k, _SEARCH_DEPTH)]]
        exact = self.matches(text)
        scores = dict.fromkeys(exact, 4.0)
        for id, *keys in zip(history.people.take(persons), *self._texts(persons, prefixes), strict=True):
            scores.setdefault(id, max(_similarity(key, other) for other in keys))
        people = [self.describe(id) for id, score in scores.items() if score >= _MIN_SIMILARITY]
        return sorted(people, key=lambda match: (-scores[match.id], -match.answers))[:k]

    def describe(self, id: str) -> Match:
        """Return the name and activity of the person with this exact id."""
        index = self.index
        if (person := index.person(id)) == ABSENT:
            row = self._facts.current(NAMES, [id]).get(id) if self._facts else None
            return Match(id, (row and row.name) or id)
        slot, last = index.slot(person), last_active(index, person)
        answers = 0 if slot == ABSENT else int(index.activity.answers.array[slot, EVER])
        (name,) = index.history.names(np.array([person]))
        return Match(id, name, answers, None if last is None else iso_date(last))

    def not_found(self, text: str | int) -> str:
        """Return the message for a text that fits nobody, which lists the nearest people."""
        nearest = "; ".join(map(str, self.search(str(text), _NEAREST_SHOWN)))
        advice = f"the nearest are {nearest}" if nearest else "use an id that `ask` or `experts` shows"
        return f"nobody has the id or name {shortened(str(text))!r}: {advice}"

    def askers(self, authors: Sequence[str | int | None]) -> list[str | None]:
        """Return the id of each question's author, or None for none or a newcomer. Newcomers are noted.

        Raises:
            InputError: An author fits several people.
        """
        ids: dict[str | int | None, str | None] = {
            author: self.find(author)
            for author in dict.fromkeys(authors)
            if author is not None and author != ""
        }
        if unknown := [author for author, id in ids.items() if id is None]:
            logger.info("%s", newcomer_note(unknown))
        return [ids.get(author) for author in authors]

    def persons_asking(self, authors: Sequence[str | int | None]) -> list[int]:
        """Return the person number of each question's author, or `ABSENT`. Otherwise it is as `askers`.

        The store is read only for an author who may be in the index under another id, or who is to be noted.
        """
        history = self.index.history
        ids = ["" if author is None else history.main_id(str(author)) for author in authors]
        persons: list[int] = history.people.find(pack(ids)).tolist()
        if ABSENT not in persons:
            return persons
        unclear = [place for place, person in enumerate(persons) if person == ABSENT and ids[place]]
        if unclear and not logger.isEnabledFor(logging.INFO):
            unclear = list(compress(unclear, self._may_name_somebody([ids[place] for place in unclear])))
        if unclear:
            for place, id in zip(unclear, self.askers([authors[place] for place in unclear]), strict=True):
                persons[place] = self.index.person(id)
        return persons

    def _may_name_somebody(self, texts: list[str]) -> list[bool]:
        """Return whether `accounts` could find a person of the index for each text, which is not their id."""
        prefixes, has_merges = self._current_keys().prefixes, bool(self.index.history.main_ids)
        return [
            has_merges or "@" in text or " at " in text or key in self._known_keys or key.startswith(prefixes)
            for text, key in zip(texts, name_keys(texts), strict=True)
        ]

    def _single(self, text: str | int, ids: list[str]) -> str | None:
        if len(ids) > 1:
            people = sorted(map(self.describe, ids), key=lambda match: -match.answers)
            shown = "; ".join(map(str, people[:_NAMESAKES_SHOWN]))
            raise InputError(f"{len(ids)} people are named {text!r}: give one of their ids: {shown}")
        return ids[0] if ids else None

    def _is_id(self, id: str) -> bool:
        if self.index.person(id) != ABSENT:
            return True
        if self._facts is None:
            return False
        # SQLite refuses the lone surrogates that undecodable arguments become.
        stored, facts = [id.encode(errors="replace").decode()], self._facts
        if facts.get(NAMES, stored) or facts.get(PEOPLE, stored):
            return True
        return bool(facts.database.run("SELECT 1 FROM forgotten WHERE fingerprint = ?", fingerprint(id)))

    def _senders(self, text: str, prefixes: Sequence[str]) -> list[str]:
        """Return the id of the sender with this mail address, on each site that has one."""
        if "@" not in text[1:] and " at " not in text:
            return []
        from askwho.sources.formats.mail.addresses import parse_sender

        sender, found = parse_sender(text), []
        owners = self._facts.state(ADDRESS_OWNERS, {}) if self._facts else {}
        for prefix in ("", *prefixes):
            ids = [prefix + id for id in (sender.exact_id, sender.id, sender.literal_id) if id]
            if sender.exact_id:
                # Addresses such as ian@ and lan@ have the same masked id, which belongs to only one of them.
                ids = [id for id in ids if owners.get(fingerprint(id)) in (None, fingerprint(ids[0]))]
            found += [id for id in ids if self._is_id(id)][:1]
        return found

    def _prefixes(self) -> list[str]:
        """Return the prefixes of people's ids, longest first. They are the fourth column of the sites."""
        sites = self._facts.state("sites", []) if self._facts else self._sites
        prefixes = {site[3] for site in sites if site[3]}
        return sorted(prefixes, key=lambda prefix: (-len(prefix), prefix))

    def _texts(self, persons: Array, prefixes: Sequence[str]) -> tuple[list[str], list[str]]:
        """Return the keys of these people's ids, without their prefixes, and the keys of their names."""
        history = self.index.history
        ids = history.people.take(persons)
        for prefix in prefixes:
            ids = [id.removeprefix(prefix) for id in ids]
        return name_keys(ids), name_keys(history.labels.take(history.name_of.array[persons]))

    def _with_key(self, key: str, prefixes: Sequence[str]) -> list[str]:
        """Return the ids of the people in the index whose bare id or name has this key."""
        keys = self._current_keys()
        if not key or key not in self._known_keys:
            return []
        (code,) = _hashes([key])
        persons = np.flatnonzero((keys.ids == code) | (keys.names == code))
        found = zip(self.index.history.people.take(persons), *self._texts(persons, prefixes), strict=True)
        return [id for id, *theirs in found if key in theirs]

    def _merged_with_key(self, key: str, prefixes: Sequence[str]) -> list[str]:
        """Return the ids of the merged accounts, other than main ones, whose bare id or name has this key."""
        ids = bare = list(self.index.history.main_ids)
        for prefix in prefixes:
            bare = [id.removeprefix(prefix) for id in bare]
        rows = self._facts.current(NAMES, ids) if self._facts else {}
        names = {id: row.name or "" for id, row in rows.items()}
        found = zip(ids, name_keys(bare), name_keys(names.get(id, "") for id in ids), strict=True)
        return [id for id, *theirs in found if key and key in theirs]

    def _current_keys(self) -> _Keys:
        """Hash the people who are new or renamed. The arrays are replaced, as other threads may read them."""
        keys, history = self._keys, self.index.history
        if keys.version != history.people_version:
            name_of, known, prefixes = history.name_of.array, len(keys.name_of), self._prefixes()
            stale = np.r_[np.flatnonzero(keys.name_of != name_of[:known]), known : len(name_of)]
            grown = (np.resize(hashes, len(name_of)) for hashes in (keys.ids, keys.names))
            texts, prefix_keys = np.resize(keys.texts, len(name_of)), tuple(name_keys(prefixes))
            keys = _Keys(next(grown), next(grown), name_of.copy(), texts, prefix_keys, history.people_version)
            ids, names = self._texts(stale, prefixes)
            keys.ids[stale], keys.names[stale] = _hashes(ids), _hashes(names)
            keys.texts[stale] = [f" {name} {id}".encode() for id, name in zip(ids, names, strict=True)]
            self._known_keys.update(ids, names)
            self._keys = keys
        return keys


def newcomer_note(askers: Sequence[object]) -> str:
    """Return the note for one or more askers whom the index does not know."""
    others = f" or {counted(len(askers) - 1, 'other')}" if askers[1:] else ""
    taken = "these askers as newcomers" if others else "the asker as a newcomer"
    return f"The index has nobody with the id or name {shortened(str(askers[0]))!r}{others}: taking {taken}."


def _hashes(keys: Sequence[str]) -> Array:
    return digests(pack(keys), len(keys))


def _overlap(texts: Array, key: str) -> Array:
    """Return how many pieces of a key each text contains: the whole key, and up to 8 of its bigrams."""
    whole = f" {key}".encode(errors="replace")[:_SEARCHED_BYTES]
    starts = np.unique(np.linspace(0, len(whole) - 2, 8).astype(int))
    pieces = [whole, whole[1:], *(whole[start : start + 2] for start in starts)]
    return np.sum([np.char.find(texts, piece) >= 0 for piece in pieces], axis=0)


def _similarity(wanted: str, key: str) -> float:
    """Return 3 if a word of the key begins with `wanted`, 2 if it contains it, or else a ratio up to 1."""
    if wanted in key:
        return 3 if f" {wanted}" in f" {key}" else 2
    return max(SequenceMatcher(None, wanted, part).ratio() for part in (key, *key.split()))
