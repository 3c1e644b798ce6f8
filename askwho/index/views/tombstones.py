"""People whose answers and documents have all been deleted. They keep their slots, but are not listed."""

import numpy as np

from askwho._util.arrays import Int32Array
from askwho.index.views.activity import EVER, Activity
from askwho.index.views.base import EventBatch, IndexState, View


class Tombstones(View):
    """`slots` holds the slots without a live answer or document, in ascending order."""

    def __init__(self, index: IndexState) -> None:
        self.slots: Int32Array = np.zeros(0, np.int32)

    def apply(self, index: IndexState, batch: EventBatch) -> None:
        activity = index.view(Activity)
        if not len(self.slots) and batch.events["sign"].min(initial=0) >= 0:
            return
        answers, documents = activity.answers.array, activity.documents.array
        retracted = np.concatenate(
            [each["slot"][each["sign"] < 0] for each in (batch.answered, batch.documented)]
        )
        candidates = np.union1d(self.slots, retracted)
        self.slots = candidates[answers[candidates, EVER] + documents[candidates, EVER] == 0]
