"""Facts about a person and a question, in plain words."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import i64, kernel, u64
from askwho._util.text import ago, counted, shortened
from askwho.index.corpus.event_log import ANSWERED
from askwho.index.structures.sparse import row_of, seek
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import EVER, LAST_ANSWER
from askwho.retrieval.query import Query

MATCHES_SHOWN = 2
_WEAKEST_MATCH = 0.08


@kernel
def _best_matches(
    similar: tuple, timeline: tuple, persons: Array, question_of: Array, row_of_question: Array
) -> Array:
    first, similarities = similar
    best, strengths = np.full((len(persons), MATCHES_SHOWN), ABSENT), np.empty(MATCHES_SHOWN, np.float32)
    for number, person in enumerate(persons):
        rows, roles = row_of(timeline, person)
        for kept in range(MATCHES_SHOWN):
            strengths[kept] = _WEAKEST_MATCH
        for place in range(len(rows) - 1, -1, -1):
            question = question_of[rows[u64(place)]]
            strength = similarities[u64(max(question - first, 0))]
            if strength > strengths[-1] and roles[place] == ANSWERED + 1 and question >= first:
                row = i64(row_of_question[question])
                for kept in range(MATCHES_SHOWN):
                    if strength > strengths[kept]:
                        strengths[kept], strength = strength, strengths[kept]
                        best[number, kept], row = row, best[number, kept]
    return best


@kernel
def _links(graph: tuple, asker: int, person: int) -> tuple[int, int]:
    """The answers that they have exchanged, and their shared contacts."""
    theirs, exchanges = row_of(graph, person)
    place = seek(theirs, 0, len(theirs), asker)
    if place < len(theirs) and theirs[place] == asker:
        return i64(exchanges[place]), 0
    shared = place = 0
    for contact in row_of(graph, asker)[0]:
        place = seek(theirs, place, len(theirs), contact)
        shared += place < len(theirs) and theirs[place] == contact
    return 0, shared


class Evidence:
    """Each method gives one sentence on the person at that place in `slots`, or None for nothing to say."""

    def __init__(self, query: Query, slots: Array) -> None:
        self.query = query
        index, activity = query.index, query.index.activity
        persons = index.history.person_of.array.take(slots)
        self._persons = persons.tolist()
        # The rows of the questions that each one answered and that are most like the new one.
        self.matching_rows = _best_matches(
            query.similar,
            activity.timeline.arrays,
            persons,
            activity.question_of.array,
            index.history.question_rows.array,
        )
        self._titles = list(map(shortened, index.history.titles(self.matching_rows.ravel())))
        self._last_answers = activity.times.array[:, LAST_ANSWER][persons].tolist()
        self._answers = activity.answers.array[:, EVER][slots].tolist()

    def all_about(self, place: int) -> list[str]:
        return [fact for fact in (self.matches(place), self.activity(place), self.link(place)) if fact]

    def matches(self, place: int) -> str | None:
        titles = '" and "'.join(
            filter(None, self._titles[MATCHES_SHOWN * place : MATCHES_SHOWN * (place + 1)])
        )
        return f'answered "{titles}"' if titles else None

    def activity(self, place: int) -> str:
        since = max(self.query.time, self.query.index.clock) - self._last_answers[place]
        count = int(self._answers[place])
        return f"{counted(count, 'answer')}, {'the last ' * (count > 1)}{ago(since)}"

    def link(self, place: int) -> str | None:
        if self.query.asker == ABSENT:
            return None
        exchanged, shared = _links(self.query.index.graph.arrays, self.query.asker, self._persons[place])
        if exchanged:
            return f"has exchanged {counted(exchanged, 'answer')} with the asker"
        return f"shares {counted(shared, 'contact')} with the asker" if shared else None
