"""The past as training material: questions, and who went on to answer them."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.index.corpus.event_log import ANSWERED, ASKED, live_events
from askwho.index.index import Index

# More than any method learns from.
LATEST_QUESTIONS = 100_000


class TrainingQueries(NamedTuple):
    """Questions in time order. The answers to the n-th are `answers[starts[n] : ends[n]]`, in time order."""

    questions: Array
    answers: Array
    starts: Array
    ends: Array

    @classmethod
    def of(cls, index: Index, accepted_only: bool = False) -> "TrainingQueries":
        """From what was known at the index's last refresh, so that it does not matter when this runs."""
        entries, posts = index.events[: index.refreshed], index.history.posts.array
        entries = entries[
            np.flatnonzero(entries["role"] == ASKED)[-LATEST_QUESTIONS:].min(initial=len(entries)) :
        ]
        asked = entries[(entries["role"] == ASKED) & (entries["sign"] > 0)]
        asked = asked[np.unique(posts["id"][asked["row"]], return_index=True)[1]]
        # The index never stood just before a question that arrived long after it was asked.
        asked = asked[asked["ingested_at"] - asked["time"] < DAY]
        asked = asked[np.lexsort((asked["row"], asked["time"]))]

        answers = live_events(entries, ANSWERED)
        if accepted_only:
            marked = entries["row"][posts["accepted"][entries["row"]]]
            answers = answers[np.isin(_pairs(posts, answers["row"]), _pairs(posts, marked))]
        threads = posts["id"][answers["question_row"]]
        order = np.lexsort((answers["time"], threads))
        answers, threads, own = answers[order], threads[order], posts["id"][asked["row"]]
        return cls(asked, answers, threads.searchsorted(own), threads.searchsorted(own, "right"))

    def answered(self) -> Array:
        return np.flatnonzero(self.ends > self.starts)

    def answers_to(self, lesson: int) -> Array:
        return self.answers[self.starts[lesson] : self.ends[lesson]]


def _pairs(posts: Array, rows: Array) -> Array:
    return posts["thread"][rows].astype(np.int64) << 32 | (posts["author"][rows] + 1)
