"""Answerers whose answers have all been deleted. They keep their slots, but must not be listed."""

import numpy as np

from askwho._util.arrays import Int32Array
from askwho.index.views.activity import EVER, Activity
from askwho.index.views.base import EventBatch, IndexState, View


class Tombstones(View):
    """`slots` holds the slots without a live answer, in ascending order."""

    def __init__(self, index: IndexState) -> None:
        self.slots: Int32Array = np.zeros(0, np.int32)

    def apply(self, index: IndexState, batch: EventBatch) -> None:
        answers = index.view(Activity).answers.array
        retracted = batch.answered["slot"][batch.answered["sign"] < 0]
        if len(self.slots) or len(retracted):
            candidates = np.union1d(self.slots, retracted)
            self.slots = candidates[answers[candidates, EVER] == 0]
