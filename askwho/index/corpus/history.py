"""A community's posts as term counts, with its people and its event log. Rows are only ever added."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import orjson

from askwho._util.arrays import Array, BoolArray, Float64Array, Int8Array, Int32Array, UInt8Array, UInt64Array
from askwho._util.memory import limit_memory
from askwho._util.parallel import spread
from askwho.index.analysis.analyser import Analyser, TokenCounts, count_tokens, with_given_counts
from askwho.index.corpus.batch import DOCUMENT, QUESTION, Batch, document_id
from askwho.index.corpus.event_log import EVENT, LAST_REPLY, NEWEST, POST, Changes, give_slots, log_changes
from askwho.index.corpus.text_uses import TextUses
from askwho.index.structures.growable import GrowableArray, move_to_files
from askwho.index.structures.serialisable import Serialisable
from askwho.index.structures.sparse import ForwardIndex
from askwho.index.structures.string_pool import ABSENT, ByteRange, StringPool, digests, pack, select

# On a larger site ids are decoded as they are needed, so that opening it reads little.
_IDS_DECODED_AT_ONCE = 100_000
# With more rows than this, a history and its views are kept in temporary files.
LARGE_ROWS = 1_500_000
# Changes are logged in chunks of this many, which bounds the working memory.
CHANGES_AT_ONCE = 1_000_000
# A change to one of these fields is made in place, and is not a new version of the post.
_AMENDABLE = ("score", "accepted", "closed")
_DIGEST_OFFSET = dict(POST.fields or {})["digest"][1]
_NOTHING = np.zeros(0, np.int32)
# The default number of LDA topics.
TOPICS = 50


class AnalysedBatch(NamedTuple):
    """A batch whose text has been replaced by its token counts."""

    batch: Batch
    tokens: TokenCounts
    digests: UInt64Array  # one for each post, which changes with its text


def analysed(classes: UInt8Array, batch: Batch) -> AnalysedBatch:
    """Tokenize a batch. This needs no vocabulary, so any thread or worker can do it."""
    posts = len(batch.metadata)
    title, body, tags = digests(batch.text, 3 * posts).reshape(posts, 3).T
    tokens, digest = count_tokens(classes, batch.text, posts), title + 3 * body + 5 * tags
    if given := batch.word_counts:
        tokens = with_given_counts(tokens, {place: orjson.loads(json) for place, json in given.items()})
        digest[list(given)] = digests(pack(given.values()), len(given))
    return AnalysedBatch(batch._replace(text=pack([]), word_counts={}), tokens, digest)


class History(Serialisable):
    """Everything that has been ingested, from which an `Index` can be made at any position of the log.

    A row is one version of a post. A person is any author, numbered in order of arrival. A slot numbers the
    people who have an answer or a document, in the order of their first. `ABSENT` stands for none of each.

    Attributes:
        posts: A `POST` record for each row.
        texts: The term counts of each row.
        question_rows: The row of each question number.
        ids: The posts' public ids.
        links: For each post id, the columns `NEWEST`, `LIVE_QUESTION` and `LAST_REPLY`.
        labels: The titles, links and names that are shown to users.
        people: The authors' public ids, by person number.
        main_ids: The main id of each account that is merged into another. `people` has only main ids.
        name_of: Each person's name, as a number in `labels`.
        name_changes: How often `name_of` has been changed.
        description_of: Each person's row in `descriptions`.
        descriptions: The term counts of self-descriptions.
        slot_of: Each person's slot.
        person_of: Each slot's person number.
        event_log: The `EVENT` records.
        ingested_at: A contiguous copy of the events' ingestion times, for binary search.
        assigned_ids: The questions that people were invited to answer, as numbers in `ids`.
        assigned_at: When each of those was first assigned.
        uses: Reference counts for terms and labels.
        topic_count: The number of topics in the LDA model of any index of this history.
        topic_seed: The seed with which that model is trained.
    """

    def __init__(self, analyser: Analyser, topic_count: int = TOPICS, topic_seed: int = 0) -> None:
        self.analyser = analyser
        self.topic_count, self.topic_seed = topic_count, topic_seed
        self.posts = GrowableArray(POST)
        self.texts = ForwardIndex(np.uint16)
        self.question_rows = GrowableArray(np.int32)
        self.ids = StringPool()
        self.links = GrowableArray(np.int32, 3, fill=ABSENT)
        self.labels = StringPool()
        self.people = StringPool()
        self.main_ids: dict[str, str] = {}
        self.name_of = GrowableArray(np.int32, fill=ABSENT)
        self.description_of = GrowableArray(np.int32, fill=ABSENT)
        self.descriptions = ForwardIndex(np.uint16)
        self.slot_of = GrowableArray(np.int32, fill=ABSENT)
        self.person_of = GrowableArray(np.int32)
        self.event_log = GrowableArray(EVENT)
        self.ingested_at = GrowableArray(np.float64)
        self.assigned_ids: Array = np.empty(0, np.int32)
        self.assigned_at: Array = np.empty(0, np.float64)
        self.uses = TextUses()
        self.name_changes = 0
        self.after_load()

    @property
    def people_version(self) -> int:
        """A number that grows whenever a person is added or names are set."""
        return len(self.people) + self.name_changes

    @property
    def is_large(self) -> bool:
        """Whether it is so large that memory matters more than time."""
        return len(self.posts) > LARGE_ROWS

    def after_load(self) -> None:
        self._is_being_built = False
        self._id_of_slot = np.empty(0, object)
        self._slots_decoded = 0

    def seal(self) -> None:
        """Free the memory that is needed only to append posts and to find them by id."""
        del self.links, self.ids.table, self.labels.table

    def position_before(self, time: float) -> int:
        """Return the number of events that were ingested strictly before this timestamp."""
        return int(self.ingested_at.array.searchsorted(time))

    def set_assigned(self, first_times: Mapping[str, float]) -> None:
        """Note when questions were first assigned, given by their public ids. Training leaves them out."""
        self.assigned_ids = self.ids.find(pack(first_times))
        self.assigned_at = np.array(list(first_times.values()), np.float64)

    def main_id(self, account: str) -> str:
        """Return the public id of the person who has this account."""
        return self.main_ids.get(account, account)

    def ids_of(self, slots: Array) -> list[str]:
        """Return the public id of the person in each of these slots."""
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

    def names(self, persons: Int32Array) -> list[str]:
        """Return the name to show for each person number, which is the id if there is no name."""
        names = self.labels.take(self.name_of.array.take(persons))
        if all(names):
            return names
        return [name or id for name, id in zip(names, self.people.take(persons), strict=True)]

    def titles(self, rows: Array) -> list[str]:
        """Return the title of the question or document in each row, or the empty string for `ABSENT`."""
        posts = self.posts.array
        titles = self.labels.take(posts["title"][rows])
        return [
            "" if row == ABSENT else title or self._untitled(row)
            for row, title in zip(rows.tolist(), titles, strict=True)
        ]

    def count_documents(self) -> int:
        """Return the number of live documents. One with several authors counts once."""
        posts = self.posts.array
        return len(
            set(map(document_id, self.ids.take(posts["id"][posts["live"] & (posts["kind"] == DOCUMENT)])))
        )

    def _untitled(self, row: int) -> str:
        post = self.posts.array[row]
        id = self.ids[post["id"]]
        return f"document {document_id(id)}" if post["kind"] == DOCUMENT else f"question {id}"

    def has_accepted_reply(self, row: int) -> bool:
        """Return whether any live reply to the question in this row is marked as accepted.

        The marks are undated, so this tells the present state and must not be used for ranking.
        """
        posts = self.posts.array
        reply = self.links.array[posts["thread"][row], LAST_REPLY]
        while reply != ABSENT and not posts["accepted"][reply]:
            reply = posts["earlier"][reply]
        return bool(reply != ABSENT)

    def reserve_slots(self, people: Iterable[str]) -> None:
        """Give a slot to each of these public ids that has none. Call this only after the last `append`.

        No index reaches these slots, so no method lists them, but an evaluation can put them in a list.
        """
        persons = np.unique(self.people.find(pack(people)))
        persons = persons[self.slot_of.array[persons] == ABSENT]
        self.slot_of.array[persons] = len(self.person_of) + np.arange(len(persons))
        self.person_of.extend(persons)

    def append(self, batches: Iterable[Batch]) -> Array:
        """Ingest the latest versions of some posts, and return the rows that they replace or delete."""
        return self.append_analysed(spread(analysed, batches, self.analyser.classes))

    def append_analysed(self, batches: Iterable[AnalysedBatch]) -> Array:
        """Do as `append` does, with batches that have been analysed."""
        self._is_being_built = not len(self.posts)
        parts = [self._store(*batch) for batch in batches]
        if not parts:
            return np.zeros(0, np.int32)
        rows, signs, times = map(np.concatenate, zip(*parts, strict=True))
        parts.clear()
        replaced: Array = rows[signs < 0]
        self._log(rows, signs, times)
        return replaced

    def _limit_memory(self) -> None:
        """Keep a large history in files while it is first built. Later it is mapped from a snapshot."""
        if self.is_large and self._is_being_built:
            move_to_files(self)
        limit_memory()

    def _store(self, batch: Batch, tokens: TokenCounts, digest: UInt64Array) -> Changes:
        """Add a row for each post that is new or edited, and amend the rows of the others."""
        self._limit_memory()
        rows = self._rows_of(batch, digest)
        old_rows = self.links.array[rows["id"], NEWEST]
        seen = old_rows != ABSENT
        old = np.zeros(len(rows), POST)
        old[seen] = self.posts.array[old_rows[seen]]

        deleted = ~np.isnan(batch.metadata["deleted"])
        differs = np.any([rows[name] != old[name] for name in ("digest", "author", "time", "kind")], axis=0)
        edited = old["live"] & differs & ~deleted
        fresh = ~seen | edited | (~old["live"] & ~deleted)
        unchanged = ~fresh & ~deleted
        for name in _AMENDABLE:
            self.posts.array[name][old_rows[unchanged]] = rows[name][unchanged]

        new_rows = np.full(len(rows), ABSENT, np.int32)
        new_rows[fresh] = self._add_rows(rows.compress(fresh), batch, tokens.only(fresh), fresh)
        # In an evaluation, a post that is deleted later on counts until then.
        gone = deleted & (old["live"] | ~seen)
        deleted_at = np.maximum(batch.metadata["deleted"], rows["time"])
        return Changes(
            np.concatenate([old_rows[edited], new_rows[fresh], np.where(seen, old_rows, new_rows)[gone]]),
            np.repeat(np.array([-1, 1, -1], np.int8), [edited.sum(), fresh.sum(), gone.sum()]),
            np.concatenate([rows["time"][edited], rows["time"][fresh], deleted_at[gone]]),
        )

    def _rows_of(self, batch: Batch, digest: UInt64Array) -> Array:
        count = len(batch.metadata)
        rows = np.zeros(count, POST)
        for name in ("kind", "time", *_AMENDABLE):
            rows[name] = batch.metadata[name]
        rows["id"] = self.ids.add(batch.ids)
        rows["thread"] = np.where(
            np.isin(rows["kind"], (QUESTION, DOCUMENT)), rows["id"], self.ids.add(batch.parents)
        )
        rows["author"] = self.people.add(batch.authors)
        rows["digest"] = digest + 7 * digests(batch.parents, count) + 11 * digests(batch.urls, count)
        self.links.grow_to(len(self.ids))
        for of_person in (self.name_of, self.description_of, self.slot_of):
            of_person.grow_to(len(self.people))
        return rows

    def _add_rows(self, rows: Array, batch: Batch, tokens: TokenCounts, chosen: BoolArray) -> Array:
        """Add the posts of a batch where `chosen` is true, and return their row numbers.

        `rows` and `tokens` hold the records and token counts of those posts only.
        """
        numbers = np.arange(len(self.posts), len(self.posts) + len(rows))
        ends, terms, counts = self.analyser.learn(tokens)
        self.texts.extend(ends, terms, counts)
        rows["length"] = np.diff(ends, prepend=0)
        rows["title"], rows["url"] = (
            self.labels.add(select(texts, chosen)) for texts in (batch.titles, batch.urls)
        )
        self.uses.add(terms, np.concatenate([rows["title"], rows["url"]]))
        is_question = rows["kind"] == QUESTION
        rows["question"] = np.where(is_question, len(self.question_rows) + np.cumsum(is_question) - 1, ABSENT)
        self.question_rows.extend(numbers[is_question])
        self.posts.extend(rows)
        self.links.array[rows["id"], NEWEST] = numbers
        return numbers

    def erase_rows(self, rows: Array) -> None:
        """Erase the titles, links and words that only these replaced or deleted rows used."""
        if len(rows):
            posts = self.posts.array[rows]
            self._release(self.texts.cells(rows)[1], np.concatenate([posts["title"], posts["url"]]))
            # Without its digest, a post that comes back with the same text is taken in anew.
            starts = (rows.astype(np.int64) * POST.itemsize + _DIGEST_OFFSET).tolist()
            self.uses.erase(ByteRange(self.posts, start, start + POST["digest"].itemsize) for start in starts)

    def _release(self, terms: Array, labels: Int32Array) -> None:
        self.uses.release(terms, self.analyser, labels, self.labels)

    def set_names(self, names: Mapping[str, str | None]) -> None:
        """Set the names to show, by people's public ids. Ids that have written nothing are ignored."""
        persons = self.people.find(pack(names))
        labels = self.labels.add(select(pack(name or "" for name in names.values()), persons != ABSENT))
        persons = persons[persons != ABSENT]
        self.uses.add(_NOTHING, labels)
        self._release(_NOTHING, self.name_of.array[persons])
        self.name_of.array[persons] = labels
        self.name_changes += 1

    def set_descriptions(self, texts: Mapping[str, str | None]) -> tuple[Array, Array]:
        """Set self-descriptions, by people's public ids. Ids that have written nothing are ignored.

        Returns:
            Those people's numbers, and the rows of `descriptions` that they had before, or `ABSENT`.
        """
        persons = self.people.find(pack(texts))
        known = [text or "" for text, person in zip(texts.values(), persons, strict=True) if person != ABSENT]
        persons = persons[persons != ABSENT]
        fields = pack(field for text in known for field in ("", text, ""))
        ends, terms, counts = self.analyser.learn(count_tokens(self.analyser.classes, fields, len(known)))
        old_rows = self.description_of.array[persons]
        has_words = np.diff(ends, prepend=0) > 0
        self.description_of.array[persons] = np.where(
            has_words, len(self.descriptions) + np.cumsum(has_words) - 1, ABSENT
        )
        self.descriptions.extend(ends[has_words], terms, counts)
        self.uses.add(terms, _NOTHING)
        self._release(self.descriptions.cells(old_rows[old_rows != ABSENT])[1], _NOTHING)
        return persons, old_rows

    def _log(self, rows: Array, signs: Int8Array, times: Float64Array) -> None:
        if not len(rows):
            return
        if (times[1:] < times[:-1]).any():
            order = np.argsort(times, kind="stable")
            rows, signs, times = rows[order], signs[order], times[order]
        # Ingestion time never decreases, and only a new post moves it on. A deletion does not.
        clock = self.ingested_at.array[-1] if len(self.ingested_at) else -np.inf
        ingested_at = np.clip(times, clock, times.max(initial=clock, where=signs > 0), out=times)
        for start in range(0, len(rows), CHANGES_AT_ONCE):
            self._limit_memory()
            part = slice(start, start + CHANGES_AT_ONCE)
            changes = Changes(rows[part].astype(np.int32), signs[part].astype(np.int8), ingested_at[part])
            events = log_changes(self.posts.array, self.links.array, len(self.people), changes)
            self.person_of.extend(give_slots(events, self.slot_of.array, len(self.person_of)))
            self.event_log.extend(events)
            self.ingested_at.extend(events["ingested_at"])
