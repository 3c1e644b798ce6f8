"""The facts of a community: its posts as term counts, its people and its ledger. It only grows."""

import hashlib
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from askwho.index.analyser import Analyser, Counted, count_spellings
from askwho.index.arrays import Array, Growing, Stored
from askwho.index.batch import QUESTION, REPLY, Batch
from askwho.index.ledger import ENTRY, NEWEST, POST, Changes, enter_changes, give_slots
from askwho.index.sparse import Documents
from askwho.index.strings import ABSENT, Strings, digests, unpack
from askwho.shards import spread

# On a larger site ids are decoded as they are needed, so that opening it reads little.
_IDS_DECODED_AT_ONCE = 100_000
PARENT_FACTOR = 7
_AMENDABLE = ("score", "accepted", "closed", "version")


@dataclass
class Intake:
    """What became of the posts handed to an index."""

    new: int = 0
    edited: int = 0
    deleted: int = 0
    repeated: int = 0
    batches: list[Batch] = field(default_factory=list, repr=False)

    def __str__(self) -> str:
        return (
            f"{self.new:,} new, {self.edited:,} edited, {self.deleted:,} deleted, {self.repeated:,} repeated"
        )


def fingerprint(person: str) -> str:
    """All that is kept of somebody who is forgotten."""
    return hashlib.sha256(person.encode(errors="replace")).hexdigest()


def are_forgotten(people: Sequence[str], fingerprints: Collection[str]) -> Array:
    known = set(fingerprints)
    return np.array([fingerprint(person) in known for person in people], bool)


def _digested(classes: Array, texts: tuple[Array, int]) -> tuple[Counted, Array]:
    """The posts' words, and a number that changes with their text."""
    text, posts = texts
    title, body, tags = digests(text, 3 * posts).reshape(posts, 3).T
    return count_spellings(classes, text, posts), title + 3 * body + 5 * tags


class History(Stored):
    """A row is one version of a post. A slot is a person who has answered, in order of first answer."""

    # The fingerprints of people whose posts are never taken in.
    forgotten: Sequence[str] = ()

    def __init__(self, analyser: Analyser) -> None:
        self.analyser = analyser
        self.posts = Growing(POST)
        self.texts = Documents(np.uint16)
        self.question_rows = Growing(np.int32)
        self.ids = Strings()
        self.links = Growing(np.int32, 3, fill=ABSENT)
        self.labels = Strings()
        self.people = Strings()
        self.name_of = Growing(np.int32, fill=ABSENT)
        self.description_of = Growing(np.int32, fill=ABSENT)
        self.descriptions = Documents(np.uint16)
        self.slot_of = Growing(np.int32, fill=ABSENT)
        self.person_of = Growing(np.int32)
        self.ledger = Growing(ENTRY)
        self.known = Growing(np.float64)
        self.wake()

    def wake(self) -> None:
        self._id_of_slot = np.empty(0, object)
        self._slots_decoded = 0

    def seal(self) -> None:
        """Free what only taking in posts and finding them by id needs."""
        del self.links, self.ids.table, self.labels.table

    def position_before(self, time: float) -> int:
        """How many entries were known strictly before this time."""
        return int(self.known.array.searchsorted(time))

    def ids_of(self, slots: Array) -> list[str]:
        if len(self._id_of_slot) < len(self.person_of):
            at_once = not len(self._id_of_slot) and len(self.people) <= _IDS_DECODED_AT_ONCE
            more = np.empty(len(self.person_of), object)
            if at_once:
                more[:] = np.array(self.people.since(0), object)[self.person_of.array]
                self._slots_decoded = len(more)
            self._id_of_slot = np.concatenate([self._id_of_slot, more])
        ids = self._id_of_slot.take(slots).tolist()
        if self._slots_decoded < len(self.person_of) and not all(ids):
            for place, slot in enumerate(slots.tolist()):
                self._id_of_slot[slot] = ids[place] = ids[place] or self.people[self.person_of.array[slot]]
        return ids

    def names(self, persons: Array) -> list[str]:
        names = self.labels.take(self.name_of.array.take(persons))
        if all(names):
            return names
        return [name or id for name, id in zip(names, self.people.take(persons), strict=True)]

    def titles(self, rows: Array) -> list[str]:
        """Of questions; the empty text for `ABSENT`."""
        posts = self.posts.array
        titles = self.labels.take(posts["title"][rows])
        return [
            "" if row == ABSENT else title or f"question {self.ids[posts['id'][row]]}"
            for row, title in zip(rows.tolist(), titles, strict=True)
        ]

    def append(self, batches: Iterable[Batch], keep: bool = False) -> Intake:
        """Take in posts. With `keep`, the result holds those that changed something, for a journal."""
        waiting: deque[Batch] = deque()

        def texts() -> Iterator[tuple[Array, int]]:
            for batch in map(self.without_forgotten, batches):
                waiting.append(batch)
                yield batch.text, len(batch.facts)

        counts = spread(_digested, texts(), self.analyser.classes)
        return self.append_counted(((waiting.popleft(), *counted) for counted in counts), keep)

    def append_counted(self, parts: Iterable[tuple[Batch, Counted, Array]], keep: bool = False) -> Intake:
        """As `append`, given each batch's words and digests."""
        intake = Intake()
        if changes := [self._store(*part, intake, keep) for part in parts]:
            rows, signs, times = map(np.concatenate, zip(*changes, strict=True))
            changes.clear()
            self._enter(rows, signs, times)
        return intake

    def without_forgotten(self, batch: Batch) -> Batch:
        return (
            batch.without(are_forgotten(unpack(batch.authors), self.forgotten)) if self.forgotten else batch
        )

    def _store(
        self, batch: Batch, counted: Counted, digest: Array, intake: Intake, keep: bool
    ) -> tuple[Array, Array, Array]:
        """Add the rows that are news. Returns changes to make: row, sign and time."""
        facts = batch.facts
        rows = self._rows_of(batch, digest)
        old_rows = self.links.array[rows["id"], NEWEST]
        seen = old_rows != ABSENT
        old = np.zeros(len(rows), POST)
        old[seen] = self.posts.array[old_rows[seen]]

        deleted = ~np.isnan(facts["deleted"])
        current = ~seen | (rows["version"] >= old["version"])
        differs = np.any([rows[name] != old[name] for name in ("digest", "author", "time", "kind")], axis=0)
        restored = ~old["live"] & (rows["version"] > old["version"])
        edited = seen & current & ~deleted & np.where(old["live"], differs, restored)
        removed = seen & current & deleted & old["live"]
        fresh = ~seen | edited
        amended = np.zeros(len(rows), bool)
        for name in _AMENDABLE:
            changed = seen & current & ~fresh & (rows[name] != old[name]) & ~np.isnan(rows[name])
            self.posts.array[name][old_rows[changed]] = rows[name][changed]
            amended |= changed

        is_post = facts["kind"] <= REPLY
        intake.new += int((is_post & ~seen).sum())
        intake.edited += int((is_post & edited).sum())
        intake.deleted += int((is_post & (removed | (~seen & deleted))).sum())
        intake.repeated += int((is_post & ~fresh & ~removed).sum())
        if keep and (news := fresh | removed | amended).any():
            intake.batches.append(batch.only(news))

        new_rows = np.full(len(rows), ABSENT, np.int32)
        if not fresh.all():
            batch = batch.only(fresh)
            counted = count_spellings(self.analyser.classes, batch.text, len(batch.facts))
        new_rows[fresh] = self._add_rows(rows.compress(fresh), batch, counted)
        leaving = np.where(seen, old_rows, new_rows)
        gone = removed | (~seen & deleted)
        return (
            np.concatenate([old_rows[edited], new_rows[fresh], leaving[gone]]),
            np.repeat(np.array([-1, 1, -1], np.int8), [edited.sum(), fresh.sum(), gone.sum()]),
            np.concatenate(
                [rows["time"][edited], rows["time"][fresh], np.maximum(facts["deleted"], rows["time"])[gone]]
            ),
        )

    def _rows_of(self, batch: Batch, digest: Array) -> Array:
        count = len(batch.facts)
        rows = np.zeros(count, POST)
        for name in ("kind", "time", *_AMENDABLE):
            rows[name] = batch.facts[name]
        rows["id"] = self.ids.add(batch.ids)
        rows["thread"] = np.where(rows["kind"] == QUESTION, rows["id"], self.ids.add(batch.parents))
        rows["author"] = self.people.add(batch.authors)
        rows["digest"] = digest + PARENT_FACTOR * digests(batch.parents, count)
        self.links.grow_to(len(self.ids))
        for of_person in (self.name_of, self.description_of, self.slot_of):
            of_person.grow_to(len(self.people))
        return rows

    def _add_rows(self, rows: Array, batch: Batch, counted: Counted) -> Array:
        numbers = np.arange(len(self.posts), len(self.posts) + len(rows))
        ends, terms, counts = self.analyser.learn(counted)
        self.texts.extend(ends, terms, counts)
        rows["length"] = np.diff(ends, prepend=0)
        rows["title"], rows["url"] = self.labels.add(batch.titles), self.labels.add(batch.urls)
        is_question = rows["kind"] == QUESTION
        rows["question"] = np.where(is_question, len(self.question_rows) + np.cumsum(is_question) - 1, ABSENT)
        self.question_rows.extend(numbers[is_question])
        self.posts.extend(rows)
        self.links.array[rows["id"], NEWEST] = numbers

        authors, names = rows["author"], self.labels.add(batch.names)
        named = (authors != ABSENT) & (names != ABSENT)
        self.name_of.array[authors[named]] = names[named]
        if batch.descriptions.any():
            ends, terms, counts = self.analyser.learn(
                count_spellings(self.analyser.classes, batch.descriptions, len(rows))
            )
            said = np.flatnonzero(np.diff(ends, prepend=0))
            self.description_of.array[authors[said]] = len(self.descriptions) + np.arange(len(said))
            self.descriptions.extend(ends[said], terms, counts)
        return numbers

    def _enter(self, rows: Array, signs: Array, times: Array) -> None:
        if not len(rows):
            return
        if (times[1:] < times[:-1]).any():
            order = np.argsort(times, kind="stable")
            rows, signs, times = rows[order], signs[order], times[order]
        # The clock follows posts alone: it never runs back, and a deletion does not move it on.
        clock = self.known.array[-1] if len(self.known) else -np.inf
        known = np.clip(times, clock, times.max(initial=clock, where=signs > 0), out=times)
        if not len(self.ledger):
            self.ledger.reserve(len(rows) * 9 // 8)
            self.known.reserve(len(rows) * 9 // 8)
        # Working memory follows the number of changes that are entered at once.
        at_once = 1_000_000
        for start in range(0, len(rows), at_once):
            part = slice(start, start + at_once)
            changes = Changes(rows[part].astype(np.int32), signs[part].astype(np.int8), known[part])
            entries = enter_changes(self.posts.array, self.links.array, len(self.people), changes)
            self.person_of.extend(give_slots(entries, self.slot_of.array, len(self.person_of)))
            self.ledger.extend(entries)
            self.known.extend(entries["known"])
