"""Will this question be closed or deleted, and is it poor? From Ghosh."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.dataset import Record
from askwho.community.data.post_batch import Sheet
from askwho.community.features import readability as prose
from askwho.community.features.hashing import Words
from askwho.community.features.matrix import Groups
from askwho.community.features.syntax import grammar_of
from askwho.community.features.user import author_features, pick, prefixed
from askwho.community.tasks.base import OURS, Cases, Task, recent_posts
from askwho.sources import Posts

_LANGUAGE = (
    *prose.PUNCTUATION.values(), "sentences", "words a sentence", "characters", "words", "question words",
    "links", "ends in a question mark", "has numbers", "profane words", "reading ease (Flesch)",
    "starts with a question word", "starts in lower case",
)  # fmt: skip


def _has_removals(record: Record) -> bool:
    return not np.isnan(record.removed[record.is_question]).all()


@dataclass(frozen=True)
class Moderation(Task):
    """With `grammar`, spaCy adds entities, parts of speech and dependencies."""

    grammar: bool = False

    name = "moderation"
    rule_of_thumb = "characters", -1
    classifiers = "forest", "mlp", "lstm"

    def label(self, record: Record) -> str:
        if _has_removals(record):
            return "a question that is closed or deleted"
        return "a question scored below zero (a stand-in: the source has no closed or deleted questions)"

    def cases(self, record: Record) -> Cases:
        rows = np.flatnonzero(record.is_question)
        times, removed = record.time[rows], record.removed[rows]
        if _has_removals(record):
            return Cases(rows, times, ~np.isnan(removed) * 1.0, np.fmax(times, removed))
        record.require(
            "score", "questions", "a question is judged by that, by `closed_at` or by `deleted_at`"
        )
        return Cases(rows, times, (record.score[rows] < 0) + 0 * record.score[rows], times)

    def current(self, record: Record, is_new: Array | None = None) -> tuple[Array, Array]:
        return recent_posts(record, record.is_question, is_new)

    def post_features(self, record: Record, sheet: Sheet) -> Groups:
        texts = ["\n".join(filter(None, parts)) for parts in zip(sheet.titles, sheet.bodies, strict=True)]
        text, past = (
            prose.measure(texts),
            record.lexicon.look_back(Words.of(sheet.titles, sheet.bodies), sheet.times),
        )
        groups = {
            "language": pick(text, *_LANGUAGE) | {"unfamiliar words": past["unfamiliar"]},
            "grammar": grammar_of(texts, self.grammar),
        }
        if not record.hindsight:
            title = prose.measure(sheet.titles)
            groups[OURS] = {
                **author_features(record, sheet),
                **pick(
                    text, "has code", "has LaTeX", "paragraphs", "share of capitals", "first-person words"
                ),
                **prefixed(
                    "title:", pick(title, "characters", "ends in a question mark", "share of capitals")
                ),
                "rarity of its words": past["rarity"],
                "likeness to an earlier question": past["likeness"],
                "the likest earlier question was closed": (past["row"] >= 0)
                & (record.removed[past["row"]] < sheet.times),
            }
        return groups

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        for inputs in ("both", "language", "vectors"):
            yield {"classifier": "forest", "inputs": inputs}
            for network in ("mlp", "lstm"):
                for optimiser in ("rmsprop", "adam"):
                    yield {"classifier": network, "inputs": inputs, "optimiser": optimiser}
