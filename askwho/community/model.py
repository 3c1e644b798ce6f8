"""A trained task, which lists the posts or people that need attention and scores drafts."""

import os
import textwrap
from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.text import listed
from askwho._util.time import seconds
from askwho.community.data.dataset import Dataset
from askwho.community.data.erasure import Forgotten
from askwho.community.data.hashed_text import HashedTexts
from askwho.community.data.post_batch import PostBatch
from askwho.community.explain import reasons_for
from askwho.community.features.matrix import FeatureMatrix
from askwho.community.findings import Finding, Findings
from askwho.community.models.ensemble import Ensemble
from askwho.community.new_posts import with_new_posts
from askwho.community.storage import store as storage
from askwho.community.storage.store import ModelFacts, Weights
from askwho.community.tasks import make_task
from askwho.community.tasks.base import (
    MAX_TRAINING_INSTANCES,
    Task,
    can_learn,
    fallback_scores,
    ids_of,
    require_within,
    trainable_positions,
)
from askwho.errors import InputError
from askwho.sources import parse_moment, read

if TYPE_CHECKING:
    from askwho.sources import Source

_NAME_WIDTH = 70


class Model:
    """A classifier for one task, with the history that its features are computed from.

    Make one with `fit` or `load`. `ensemble` is None if there were too few labels to train on, and the
    model then ranks by the task's fallback feature.
    """

    def __init__(
        self,
        task: Task,
        dataset: Dataset,
        ensemble: Ensemble | None,
        label: str,
        forgotten: Forgotten | None = None,
    ) -> None:
        self.task, self.dataset, self.ensemble, self.label = task, dataset, ensemble, label
        self.forgotten = forgotten or Forgotten()

    @classmethod
    def fit(cls, task: str, posts: "Source", **settings: Any) -> "Model":
        """Train a model.

        Args:
            task: The task's name, such as "moderation".
            posts: Anything that `askwho.read` takes.
            **settings: The task's settings, such as `weeks=2` for "stars".

        Raises:
            InputError: The task or a setting is wrong, or the source lacks the task's labels.
        """
        chosen = make_task(task, settings)
        return cls.on(chosen, Dataset(chosen.scope(read(posts))))

    @classmethod
    def on(cls, task: Task, dataset: Dataset) -> "Model":
        """Train a model on a dataset that is already limited to the task's scope."""
        instances = task.instances(dataset)
        if not task.about_people:
            # The latest posts are the ones to be listed, and their votes have yet to come in.
            instances = instances.select(
                instances.keys < task.current(dataset)[0].min(initial=len(dataset.time))
            )
        instances = instances.select(trainable_positions(task, dataset, instances)[-MAX_TRAINING_INSTANCES:])
        ensemble = None
        if can_learn(instances.labels):
            matrix = FeatureMatrix.of(task.features(dataset, instances.keys, instances.times))
            ensemble = Ensemble(matrix, task.words(dataset, instances.keys), instances.labels)
        return cls(task, dataset, ensemble, task.label(dataset))

    def findings(self, posts: "Source | None" = None, k: int = 20) -> Findings:
        """List the posts or people that need attention now.

        Args:
            posts: Further posts to add to the history. A task about posts then lists only the new ones.
            k: The greatest length of the list.

        Returns:
            The findings, the likeliest first.
        """
        require_within("k", k, 1)
        task, (dataset, is_new) = self.task, self._with(posts)
        keys, times = task.current(dataset, is_new)
        known_positives = task.known_positives(dataset)
        reasons, scores, absent = (
            [[reason] for reason in known_positives.values()],
            [1.0] * len(known_positives),
            [],
        )
        notes = self.notes
        if len(keys):
            matrix = FeatureMatrix.of(task.features(dataset, keys, times))
            absent = matrix.absent()
            ranking = self._scores(matrix, task.words(dataset, keys))
            if np.isnan(ranking).all():
                notes.append(f"That fact is not known here, so {len(keys):,} could not be ranked.")
            threshold = 0 if self.ensemble else task.fallback_threshold
            count = min(k, (ranking > threshold).sum())
            best = np.argsort(-ranking, kind="stable")[:count]
            keys, scores = keys[best], scores + ranking[best].tolist()
            if len(best):
                batch = None if task.about_people else PostBatch.of(dataset, keys)
                reasons += self._reasons(matrix.rows(best), batch)
        keys = np.array([*known_positives, *keys], np.int64)
        urls = [None] * len(keys) if task.about_people else dataset.texts("url", keys)
        found = zip(
            ids_of(task, dataset, keys), self._names(dataset, keys), scores, reasons, urls, strict=True
        )
        findings = [
            Finding(id, name, score, score if self.ensemble else None, why, url)
            for id, name, score, why, url in found
        ]
        return Findings(findings[:k], self.label, notes, absent)

    @property
    def notes(self) -> list[str]:
        if self.ensemble:
            return []
        return ["Too few cases to learn from, so the list is ranked by the one fact given with each entry."]

    def knowing(self, posts: "Source | None") -> "Model":
        """Return the same model with these posts added to its history. It is not trained again."""
        return Model(self.task, self._with(posts)[0], self.ensemble, self.label, self.forgotten)

    def check(
        self,
        title: str | None = None,
        body: str | None = None,
        tags: str | Sequence[str] | None = None,
        author: str | int | None = None,
        parent_id: str | int | None = None,
        created_at: date | str | None = None,
    ) -> Finding:
        """Score an unpublished question, for "moderation", or answer, for "answers".

        Args:
            title: The title. For an answer it is taken as the first line of the body.
            body: The text.
            tags: A list, or text with commas. An answer takes its question's tags.
            author: The author's id. Without it the author is taken for a newcomer.
            parent_id: The id of the question that is answered.
            created_at: The time of posting. The default is just after the last known post.

        Returns:
            A finding with the id "draft".

        Raises:
            InputError: The draft is empty, its question is unknown, or the task does not score drafts.
        """
        if not f"{title or ''}{body or ''}".strip():
            raise InputError("the draft is empty: give it a title or a body")
        dataset = self.dataset
        time = dataset.end + 1 if created_at is None else seconds(parse_moment(created_at))
        who, question = (None if id is None else str(id) for id in (author, parent_id))
        name = title or textwrap.shorten(body or "", _NAME_WIDTH, placeholder="...")
        if question is not None:
            # An answer has no title: a text file's first line is part of its body.
            title, body = None, "\n".join(filter(None, (title, body)))
        elif title and not dataset.has("body"):
            body = None
        batch = PostBatch.draft(dataset, title, body, listed(tags), who, question, time)
        matrix, words = FeatureMatrix.of(self.task.post_features(dataset, batch)), batch.words()
        (score,), (reasons,) = self._scores(matrix, words).tolist(), self._reasons(matrix, batch)
        return Finding("draft", name, score, score if self.ensemble else None, reasons)

    def _with(self, posts: "Source | None") -> tuple[Dataset, Array | None]:
        if posts is None:
            return self.dataset, None
        return with_new_posts(self.task, self.dataset, read(posts), self.forgotten)

    def _reasons(self, matrix: FeatureMatrix, batch: PostBatch | None) -> list[list[str]]:
        words, texts = (None, None) if batch is None else (batch.words(), batch.texts())
        return reasons_for(self.task, self.ensemble, matrix, words, texts)

    def _scores(self, matrix: FeatureMatrix, words: HashedTexts | None) -> Array:
        if self.ensemble is None:
            return fallback_scores(self.task, matrix)
        return self.ensemble.probabilities(self.ensemble.inputs(matrix, words))

    def _names(self, dataset: Dataset, keys: Array) -> list[str]:
        if self.task.about_people:
            return dataset.names.gather(keys).to_list()
        threads = dataset.thread[keys]
        # An answer may outlive its question, whose title is then not to be quoted.
        is_quotable = np.isnan(dataset.deleted[threads])
        titles = [
            title if title and quotable else f"question {id}"
            for title, id, quotable in zip(
                dataset.texts("title", threads), dataset.texts("id", threads), is_quotable, strict=True
            )
        ]
        return [
            title if is_question else f"Re: {title}"
            for title, is_question in zip(titles, dataset.is_question[keys], strict=True)
        ]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model and a copy of its posts into a new or empty folder, private to its owner."""
        storage.save(folder, ModelFacts(self.task, self.dataset.table, self.forgotten), self._weights())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Model":
        """Open a saved model. Weights that are missing, damaged or from other code are trained again."""
        with storage.opened(folder) as store:
            weights, (task, posts, forgotten) = store.weights(train), store.facts
        return cls(task, Dataset(posts), weights["ensemble"], weights["label"], forgotten)

    def _weights(self) -> Weights:
        return {"ensemble": self.ensemble, "label": self.label}


def train(facts: ModelFacts) -> Weights:
    """Train on a saved model's posts, and return what its cache holds."""
    return Model.on(facts.task, Dataset(facts.posts))._weights()
