"""When each question was asked, and who has answered it."""

import numpy as np

from askwho.index.corpus.event_log import ANSWERED
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.sparse import MutablePostings
from askwho.index.views.base import EventBatch, IndexState, View


class QuestionAnswerers(MutablePostings, View):
    """A question's row holds (slot, `FIRST_ANSWERER` or `LATER_ANSWERER`) for each person who answered it."""

    def __init__(self, index: IndexState) -> None:
        super().__init__(index.count_values((ANSWERED,), "question"))

    def apply(self, index: IndexState, batch: EventBatch) -> None:
        self.spans.grow_to(index.asked)
        if len(answers := batch.answered):
            self.add(answers["question"], answers["slot"], answers["sign"] * answers["order"])


class QuestionTimes(View):
    """`times` holds the timestamp of each question, by its number."""

    def __init__(self, index: IndexState) -> None:
        self.times = GrowableArray(np.float64)

    def apply(self, index: IndexState, batch: EventBatch) -> None:
        self.times.grow_to(index.asked)
        self.times.array[batch.asked["question"]] = batch.asked["time"]
