"""A task learned from a community: its list to act on, and its verdict on a draft."""

import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from askwho.community.blend import Blend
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
REASONS_GIVEN = 3
# In log odds.
WORTH_NAMING = 0.05
_YES_OR_NO = re.compile(r"\b(is|has|was|starts|ends)\b")


@dataclass(frozen=True)
class Finding:
    """A post or person. `chance` is None where there was too little to learn from; `score` still ranks."""

    id: str
    name: str
    score: float
    chance: float | None
    reasons: list[str]
    url: str | None = None


class Findings(list[Finding]):
    """Likeliest first. `label` says what they are likely to be."""

    def __init__(self, findings: Sequence[Finding], label: str, notes: list[str], absent: list[str]) -> None:
        super().__init__(findings)
        self.label, self.notes, self.absent = label, notes, absent

    def as_json(self) -> dict[str, Any]:
        return {"findings": list(map(asdict, self)), **vars(self)}


def _shown(name: str, value: float) -> str:
    if np.isnan(value):
        return "none"
    if value in (0, 1) and _YES_OR_NO.search(name):
        return "yes" if value else "no"
    return f"{value:,.0f}" if abs(value) >= 10 else f"{round(value, 3) + 0:.2g}"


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
        if len(keys):
            table = Table.of(task.features(record, keys, times))
            absent = table.absent()
            ranking = self._scores(table, task.words(record, keys))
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
        return Findings(findings[:k], self.label, self.notes, absent)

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
        # A model that has seen titles alone would take a body for a very long title.
        body = body if record.has("body") or not title else None
        sheet = Sheet.draft(record, title, body, listed(tags), who, question, time)
        table, words = Table.of(self.task.post_features(record, sheet)), sheet.words()
        (score,), (reasons,) = self._scores(table, words).tolist(), self._reasons(table, words)
        return Finding("draft", title or "", score, score if self.blend else None, reasons)

    def _with(self, posts: "Source | None") -> tuple[Record, Array | None]:
        """The record with these posts in it, and which rows they added. Another community stands alone."""
        if posts is None:
            return self.record, None
        given, held = read(posts), self.record.table
        shared = given.join(held, on="id")
        agrees = (shared["created_at"] == shared["created_at_right"]).sum() >= len(shared) / 2
        sites = [set(table.side.sites["site"].drop_nulls()) for table in (given, held)]
        is_later = len(shared) or given.is_empty() or given["created_at"][-1] >= held["created_at"][-1]
        if not (agrees and is_later) or (all(sites) and sites[0].isdisjoint(sites[1])):
            return Record(self.task.scope(given)), None
        record = Record(self.task.scope(read(held, given)))
        is_new = ~record.table["id"].is_in(held["id"].implode()).to_numpy()
        return record, is_new if is_new.any() else None

    def _scores(self, table: Table, words: Words | None) -> Array:
        if self.blend is None:
            return rule_of_thumb(self.task, table)
        return self.blend.chances(self.blend.inputs(table, words))

    def _reasons(self, table: Table, words: Words | None) -> list[list[str]]:
        if (blend := self.blend) is None:
            name = self.task.rule_of_thumb[0]
            return [
                [f"{name}: {_shown(name, value)}"] for value in table.columns([name]).values[:, 0].tolist()
            ]
        inputs = blend.inputs(table, words)
        parts = np.where(inputs == blend.usual, 0, blend.contributions(inputs))
        telling = blend.wording.telling(words) if blend.wording and words else [[]] * len(inputs)

        def reason(row: int, column: int) -> str | None:
            if column == len(blend.names):
                return f"like earlier such posts in: {', '.join(telling[row])}" if telling[row] else None
            name = blend.names[column]
            value, usual = _shown(name, inputs[row, column]), _shown(name, blend.usual[column])
            return None if value == usual else f"{name}: {value} (usually {usual})"

        reasons = []
        for row, order in enumerate(np.argsort(-parts, axis=1)[:, : 2 * REASONS_GIVEN].tolist()):
            named = (reason(row, column) for column in order if parts[row, column] > WORTH_NAMING)
            reasons.append(list(filter(None, named))[:REASONS_GIVEN] or ["nothing stands out"])
        return reasons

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
        path = Path(folder).expanduser()
        require_free(path)
        path.absolute().parent.mkdir(parents=True, exist_ok=True)
        state = {"format": FORMAT, "task": self.task.name, "settings": asdict(self.task), "label": self.label}
        with TemporaryDirectory(prefix=".askwho-", dir=path.absolute().parent) as staging:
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
            is_newer = state["format"] > FORMAT
        except (OSError, ValueError, KeyError, EOFError) as error:
            raise InputError(
                f"{path}: the model is damaged ({error}); remove the folder and train again"
            ) from None
        if is_newer:
            raise InputError(f"{path}: a newer askwho wrote this model; upgrade askwho")
        task = make_task(state["task"], state["settings"])
        return cls(task, Record(read(path / _POSTS)), state["blend"], state["label"])


def is_saved(folder: str | os.PathLike[str]) -> bool:
    return Path(folder, _WEIGHTS).is_dir() and Path(folder, _POSTS).is_file()


def require_free(path: Path) -> None:
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path}: is not empty; name a new folder for the model")
