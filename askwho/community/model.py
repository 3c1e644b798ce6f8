"""A task learned from a community: its list to act on, and its verdict on a draft."""

import os
import textwrap
from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.text import listed
from askwho._util.time import seconds
from askwho.community.data.dataset import Record
from askwho.community.data.extend import extended
from askwho.community.data.post_batch import Sheet
from askwho.community.explain import reasons_for
from askwho.community.features.hashing import Words
from askwho.community.features.matrix import Table
from askwho.community.findings import Finding, Findings
from askwho.community.models.ensemble import Blend
from askwho.community.storage import store as storage
from askwho.community.storage.erasure import Forgotten
from askwho.community.storage.store import ModelFacts, Weights
from askwho.community.tasks import make_task
from askwho.community.tasks.base import (
    MOST_CASES,
    Task,
    can_learn,
    ids_of,
    require_within,
    rule_of_thumb,
    teachable,
)
from askwho.errors import InputError
from askwho.sources import parse_moment, read

if TYPE_CHECKING:
    from askwho.sources import Source

_NAME_WIDTH = 70


class Model:
    def __init__(
        self, task: Task, record: Record, blend: Blend | None, label: str, forgotten: Forgotten | None = None
    ) -> None:
        self.task, self.record, self.blend, self.label = task, record, blend, label
        self.forgotten = forgotten or Forgotten()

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
        return Model(self.task, self._with(posts)[0], self.blend, self.label, self.forgotten)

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
        if posts is None:
            return self.record, None
        return extended(self.task, self.record, read(posts), self.forgotten)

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
        # An answer may outlive its question, whose title is then not to be quoted.
        is_quotable = np.isnan(record.deleted[threads])
        titles = [
            title if title and quotable else f"question {id}"
            for title, id, quotable in zip(
                record.texts("title", threads), record.texts("id", threads), is_quotable, strict=True
            )
        ]
        return [
            title if is_question else f"Re: {title}"
            for title, is_question in zip(titles, record.is_question[keys], strict=True)
        ]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model and a copy of its posts into a new or empty folder, private to its owner."""
        storage.save(folder, ModelFacts(self.task, self.record.table, self.forgotten), self._weights())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Model":
        """Open a saved model. Weights that are missing, damaged or from other code are trained again."""
        with storage.opened(folder) as store:
            weights, (task, posts, forgotten) = store.weights(train), store.facts
        return cls(task, Record(posts), weights["blend"], weights["label"], forgotten)

    def _weights(self) -> Weights:
        return {"blend": self.blend, "label": self.label}


def train(facts: ModelFacts) -> Weights:
    """Train on a saved model's posts, and return what its cache holds."""
    return Model.on(facts.task, Record(facts.posts))._weights()
