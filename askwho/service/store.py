"""The index being served, and the posts that reach it. A post is on disk before it is acknowledged."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from askwho.errors import InputError
from askwho.index.analyser import Analyser
from askwho.index.arrays import DAY
from askwho.index.batch import QUESTION, REPLY, batch_of_post
from askwho.index.folder import MANIFEST
from askwho.index.history import History, are_forgotten
from askwho.index.ledger import NEWEST
from askwho.index.strings import ABSENT
from askwho.retrieval.router import Router
from askwho.retrieval.workload.desk import Desk, emptied
from askwho.sources.formats.gathering import Row
from askwho.sources.single import read_post

# A request would rather fail than hold up all the others for longer.
SECONDS_TO_WAIT_FOR_THE_DESK = 10
_OUTCOMES = ("deleted", "edited", "new", "repeated")


class NotFoundError(InputError):
    pass


def stamp(moment: float | datetime) -> str:
    moment = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds").replace(
        "+00:00", "Z"
    )


class Store:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._manifest = str(Path(folder, MANIFEST))
        self._loaded_from: tuple[int, int] | None = None
        self.loads = 0
        self.catch_up()
        self.desk = Desk(folder, SECONDS_TO_WAIT_FOR_THE_DESK)
        self.router.warm_up()
        # So that the first post need not wait for the code that takes it in.
        History(Analyser()).append([batch_of_post(read_post({"id": "1", "created_at": "2000-01-01"}))])

    def catch_up(self) -> None:
        """Swap in the folder's index if another process has replaced it: to retrain, update or forget."""
        status = os.stat(self._manifest)
        if (status.st_ino, status.st_mtime_ns) != self._loaded_from:
            self.router = Router.load(self.folder)
            self._loaded_from = status.st_ino, status.st_mtime_ns
            self.loads += 1

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction. If it fails, the index in memory is read again from what is on disk."""
        unfolded = self.router.unfolded
        try:
            with self.desk.transaction():
                yield
        except BaseException:
            if self.router.unfolded != unfolded:
                self._loaded_from = None
            raise

    def is_forgotten(self, people: Sequence[str]) -> list[bool]:
        forgotten = [*self.desk.forgotten(), *self.router.index.history.forgotten]
        return are_forgotten(people, forgotten).tolist() if forgotten else [False] * len(people)

    def receive(self, given: Row) -> tuple[str, str]:
        """Within `writing`. Returns the post's id, and what became of it."""
        row = read_post(given)
        dates = [row[name] for name in ("created_at", "updated_at", "deleted_at") if row[name]]
        version = max(dates).timestamp()
        # The index's clock never runs back, so one such post would make all the others look old.
        if version > time.time() + DAY:
            raise InputError("a date is in the future: check the sender's clock")
        if row["author"] and self.is_forgotten([row["author"]])[0]:
            if not row["parent_id"]:
                self.receive(emptied(row))
            return row["id"], "ignored"
        text = json.dumps(row, default=stamp)
        if text == self._stored(row["id"]):
            return row["id"], "repeated"
        batch = batch_of_post(row)
        number = (
            max(self.desk.value("SELECT max(number) FROM received") or 0, self.router.settings.received) + 1
        )
        values = number, row["id"], row["author"], version, text, batch.to_bytes()
        self.desk.run("INSERT INTO received VALUES (?, ?, ?, ?, ?, ?)", *values)
        (intake,) = self.router.receive([(number, batch)])
        return row["id"], next(outcome for outcome in _OUTCOMES if getattr(intake, outcome))

    def _stored(self, id: str) -> str | None:
        """The received version that is in force: an update from an export may have overtaken them all."""
        if (row := self.row_of(id)) == ABSENT:
            return None
        post = self.router.index.history.posts.array[row]
        newest = (
            "SELECT json FROM received WHERE id = ? AND version >= ? "
            "AND (json_extract(json, '$.deleted_at') IS NULL) = ? ORDER BY version DESC, number DESC LIMIT 1"
        )
        text: str | None = self.desk.value(newest, id, float(post["version"]), bool(post["live"]))
        return text

    def row_of(self, id: str) -> int:
        """The row of a post's newest version, or `ABSENT`."""
        history = self.router.index.history
        number = history.ids.number(id)
        return ABSENT if number == ABSENT else int(history.links.array[number, NEWEST])

    def question_row(self, id: str) -> int:
        row = self.row_of(id)
        if row == ABSENT or self.router.index.history.posts.array["kind"][row] != QUESTION:
            raise NotFoundError(f"no question has the id {id!r}")
        return row

    def post(self, id: str) -> Row | None:
        """As it was received; or what the index knows of it, which is without its body and tags."""
        history, row, text = self.router.index.history, self.row_of(id), self._stored(id)
        if row == ABSENT or (post := history.posts.array[row])["kind"] > REPLY:
            return None
        if text:
            return dict(json.loads(text))
        return {
            "id": id,
            "parent_id": None if post["kind"] == QUESTION else history.ids[post["thread"]],
            "author": history.people[post["author"]] or None,
            "created_at": stamp(post["time"]),
            "title": history.labels[post["title"]] or None,
            "url": history.labels[post["url"]] or None,
            "updated_at": stamp(post["version"]) if post["version"] > post["time"] else None,
            "deleted_at": None if post["live"] else stamp(post["version"]),
        }
