"""A task learned from a community: its list to act on, and its verdict on a draft."""

import os
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from askwho.community.blend import Blend
from askwho.community.findings import Finding, Findings
from askwho.community.history import extended
from askwho.community.reasons import reasons_for
from askwho.community.record import Record
from askwho.community.sheet import Sheet
from askwho.community.table import Table
from askwho.community.task import (
    MOST_CASES,
    Task,
    can_learn,
    ids_of,
    require_within,
    rule_of_thumb,
    teachable,
)
from askwho.community.tasks import make_task
from askwho.community.words import Words
from askwho.errors import InputError
from askwho.index.arrays import Array
from askwho.index.build import seconds
from askwho.index.snapshot import read_snapshot, write_snapshot
from askwho.retrieval.router import listed
from askwho.sources import parse_moment, read, write

if TYPE_CHECKING:
    from askwho.sources import Source

FORMAT = 1
_WEIGHTS, _POSTS = "model", "posts.parquet"
_NAME_WIDTH = 70


class Model:
    def __init__(self, task: Task, record: Record, blend: Blend | None, label: str) -> None:
        self.task, self.record, self.blend, self.label = task, record, blend, label

    @classmethod
    def fit(cls, task: str, posts: "Source", **settings: Any) -> "Model":
        """Learn from a frame or any source. The settings are the task's fields."""
        chosen = make_task(task, settings)
        return cls.on(chosen, Record(chosen.scope(read(posts))))

    @classmethod
    def on(cls, task: Task, record: Record) -> "Model":
        cases = task.cases(record)
        if not task.about_people:
            # The latest posts are the ones to be listed, and their votes have yet to come in.
            cases = cases.only(cases.keys < task.current(record)[0].min(initial=len(record.time)))
        cases = cases.only(teachable(task, record, cases)[-MOST_CASES:])
        blend = None
        if can_learn(cases.labels):
            table = Table.of(task.features(record, cases.keys, cases.times))
            blend = Blend(table, task.words(record, cases.keys), cases.labels)
        return cls(task, record, blend, task.label(record))

    def findings(self, posts: "Source | None" = None, k: int = 20) -> Findings:
        """Whom or what to look at now. Of `posts`, those that are new to the model are the ones judged."""
        require_within("k", k, 1)
        task, (record, is_new) = self.task, self._with(posts)
        keys, times = task.current(record, is_new)
        settled = task.settled(record)
        reasons, scores, absent = [[reason] for reason in settled.values()], [1.0] * len(settled), []
        notes = self.notes
        if len(keys):
            table = Table.of(task.features(record, keys, times))
            absent = table.absent()
            ranking = self._scores(table, task.words(record, keys))
            if np.isnan(ranking).all():
                notes.append(f"That is not known here, so {len(keys):,} could not be ranked.")
            best = np.argsort(-ranking, kind="stable")[
                : min(k, (ranking > (0 if self.blend else task.rule_floor)).sum())
            ]
            keys, scores = keys[best], scores + ranking[best].tolist()
            reasons += self._reasons(table.rows(best), task.words(record, keys)) if len(best) else []
        keys = np.array([*settled, *keys], np.int64)
        urls = [None] * len(keys) if task.about_people else record.texts("url", keys)
        found = zip(ids_of(task, record, keys), self._names(record, keys), scores, reasons, urls, strict=True)
        findings = [
            Finding(id, name, score, score if self.blend else None, why, url)
            for id, name, score, why, url in found
        ]
        return Findings(findings[:k], self.label, notes, absent)

    @property
    def notes(self) -> list[str]:
        return (
            []
            if self.blend
            else [f"Too few cases to learn from, so it ranks by: {self.task.rule_of_thumb[0]}."]
        )

    def knowing(self, posts: "Source | None") -> "Model":
        """The same model, with these posts added to the history that drafts are judged against."""
        return Model(self.task, self._with(posts)[0], self.blend, self.label)

    def check(
        self,
        title: str | None = None,
        body: str | None = None,
        tags: str | Sequence[str] | None = None,
        author: str | int | None = None,
        parent_id: str | int | None = None,
        created_at: date | str | None = None,
    ) -> Finding:
        """Judge a draft: a question, or an answer to `parent_id`. By default it follows the last post."""
        if not f"{title or ''}{body or ''}".strip():
            raise InputError("the draft is empty: give it a title or a body")
        record = self.record
        time = record.end + 1 if created_at is None else seconds(parse_moment(created_at))
        who, question = (None if id is None else str(id) for id in (author, parent_id))
        name = title or textwrap.shorten(body or "", _NAME_WIDTH, placeholder="...")
        if question is not None:
            # An answer has no title: a text file's first line is part of its body.
            title, body = None, "\n".join(filter(None, (title, body)))
        elif title and not record.has("body"):
            body = None
        sheet = Sheet.draft(record, title, body, listed(tags), who, question, time)
        table, words = Table.of(self.task.post_features(record, sheet)), sheet.words()
        (score,), (reasons,) = self._scores(table, words).tolist(), self._reasons(table, words)
        return Finding("draft", name, score, score if self.blend else None, reasons)

    def _with(self, posts: "Source | None") -> tuple[Record, Array | None]:
        return (self.record, None) if posts is None else extended(self.task, self.record, read(posts))

    def _reasons(self, table: Table, words: Words | None) -> list[list[str]]:
        return reasons_for(self.task, self.blend, table, words)

    def _scores(self, table: Table, words: Words | None) -> Array:
        if self.blend is None:
            return rule_of_thumb(self.task, table)
        return self.blend.chances(self.blend.inputs(table, words))

    def _names(self, record: Record, keys: Array) -> list[str]:
        if self.task.about_people:
            return record.names.gather(keys).to_list()
        threads = record.thread[keys]
        titles = [
            title or f"question {id}"
            for title, id in zip(*(record.texts(column, threads) for column in ("title", "id")), strict=True)
        ]
        return [
            title if is_question else f"Re: {title}"
            for title, is_question in zip(titles, record.is_question[keys], strict=True)
        ]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Into a new or empty folder, in one step. It holds a copy of the posts, as history for new ones."""
        path = Path(folder).expanduser().resolve()
        require_free(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        state = {"format": FORMAT, "task": self.task.name, "settings": asdict(self.task), "label": self.label}
        with TemporaryDirectory(prefix=".askwho-", dir=path.parent) as staging:
            (draft := Path(staging, "folder")).mkdir()
            write_snapshot(state | {"blend": self.blend}, draft / _WEIGHTS)
            write(self.record.table, draft / _POSTS)
            draft.replace(path)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Model":
        path = Path(folder).expanduser()
        if not is_saved(path):
            raise InputError(
                f"{path}: no model here; make one with: askwho community TASK SOURCE --model {path}"
            )
        try:
            state = read_snapshot(path / _WEIGHTS)
            if state["format"] <= FORMAT:
                task = make_task(state["task"], state["settings"])
                return cls(task, Record(read(path / _POSTS)), state["blend"], state["label"])
        except (InputError, OSError, ValueError, KeyError, EOFError) as error:
            # A reader's own mend, after the semicolon, is for exports.
            fault = str(error).partition(";")[0]
            raise InputError(
                f"{path}: the model is damaged ({fault}); remove the folder and train again"
            ) from None
        raise InputError(f"{path}: a newer askwho wrote this model; upgrade askwho")


def is_saved(folder: str | os.PathLike[str]) -> bool:
    return Path(folder, _WEIGHTS).is_dir() and Path(folder, _POSTS).is_file()


def require_free(path: Path) -> None:
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path}: is not empty; name a new folder for the model")
