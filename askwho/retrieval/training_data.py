"""The past questions that methods learn from, and who went on to answer them."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.index.corpus.event_log import ANSWERED, ASKED, live_events
from askwho.index.index import Index

# Only the latest so many questions are read. No method learns from more.
LATEST_QUESTIONS = 100_000


class TrainingQueries(NamedTuple):
    """The events of questions, in time order, and of their answers.

    The answers to the n-th question are `answers[starts[n] : ends[n]]`, also in time order.
    """

    questions: Array
    answers: Array
    starts: Array
    ends: Array

    @classmethod
    def of(cls, index: Index, accepted_only: bool = False) -> "TrainingQueries":
        """Collect what the index held at its last refresh, so that the result is the same at any later time.

        A question that had been assigned by then is left out. Its answers may have been invited, so they do
        not show who answers unprompted.

        With `accepted_only`, a person's answer is kept only if a reply of theirs in the thread was accepted.
        """
        events, posts = index.events[: index.refreshed], index.history.posts.array
        first = np.flatnonzero(events["role"] == ASKED)[-LATEST_QUESTIONS:].min(initial=len(events))
        events = events[first:]
        asked = events[(events["role"] == ASKED) & (events["sign"] > 0)]
        asked = asked[np.unique(posts["id"][asked["row"]], return_index=True)[1]]
        # A question that was ingested long after it was asked cannot be replayed at its own time.
        asked = asked[asked["ingested_at"] - asked["time"] < DAY]
        refreshed_at = events["ingested_at"].max(initial=-np.inf)
        assigned = index.history.assigned_ids[index.history.assigned_at <= refreshed_at]
        asked = asked[~np.isin(posts["id"][asked["row"]], assigned)]
        asked = asked[np.lexsort((asked["row"], asked["time"]))]

        answers = live_events(events, ANSWERED)
        if accepted_only:
            marked = events["row"][posts["accepted"][events["row"]]]
            answers = answers[
                np.isin(_thread_and_author(posts, answers["row"]), _thread_and_author(posts, marked))
            ]
        threads = posts["id"][answers["question_row"]]
        order = np.lexsort((answers["time"], threads))
        answers, threads, own = answers[order], threads[order], posts["id"][asked["row"]]
        return cls(asked, answers, threads.searchsorted(own), threads.searchsorted(own, "right"))

    def answered(self) -> Array:
        """Return the positions of the questions that have an answer."""
        return np.flatnonzero(self.ends > self.starts)

    def answers_to(self, question: int) -> Array:
        """Return the events of the answers to the question at this position."""
        return self.answers[self.starts[question] : self.ends[question]]


def _thread_and_author(posts: Array, rows: Array) -> Array:
    return posts["thread"][rows].astype(np.int64) << 32 | (posts["author"][rows] + 1)
