"""Facts that connect a person with a question, as short phrases for the reader."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import i64, kernel, u64
from askwho._util.text import ago, counted, shortened
from askwho.index.corpus.event_log import ANSWERED
from askwho.index.structures.sparse import PostingArrays, row_of, seek
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import EVER, LAST_ANSWER
from askwho.retrieval.query import Query, Similarities

MATCHES_SHOWN = 2
_MIN_COSINE = 0.08


@kernel
def _best_matches(
    similar: Similarities, timeline: PostingArrays, persons: Array, question_of: Array, row_of_question: Array
) -> Array:
    """Return the rows of the most similar questions that each of `persons` answered.

    The result is int64 (persons, MATCHES_SHOWN), best first and padded with `ABSENT`. `timeline` lists each
    person's posts, `question_of` maps a post's row to its question number, and `row_of_question` maps back.
    """
    first, similarities = similar
    best, best_cosines = np.full((len(persons), MATCHES_SHOWN), ABSENT), np.empty(MATCHES_SHOWN, np.float32)
    for number, person in enumerate(persons):
        rows, roles = row_of(timeline, person)
        for kept in range(MATCHES_SHOWN):
            best_cosines[kept] = _MIN_COSINE
        for place in range(len(rows) - 1, -1, -1):
            question = question_of[rows[u64(place)]]
            cosine = similarities[u64(max(question - first, 0))]
            if cosine > best_cosines[-1] and roles[place] == ANSWERED + 1 and question >= first:
                row = i64(row_of_question[question])
                for kept in range(MATCHES_SHOWN):
                    if cosine > best_cosines[kept]:
                        best_cosines[kept], cosine = cosine, best_cosines[kept]
                        best[number, kept], row = row, best[number, kept]
    return best


@kernel
def _links(graph: PostingArrays, asker: int, person: int) -> tuple[int, int]:
    """Return the answers between two people, and, if there are none, the number of contacts they share."""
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
    """Facts about the listed people. Each method takes a person's `rank`, their position in `slots`.

    Attributes:
        matching_rows: For each person, the rows of the most similar questions that they answered, padded
            with `ABSENT`.
    """

    def __init__(self, query: Query, slots: Array) -> None:
        self.query = query
        index, activity = query.index, query.index.activity
        persons = index.history.person_of.array.take(slots)
        self._persons = persons.tolist()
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

    def all_facts(self, rank: int) -> list[str]:
        """Return every fact that there is about the person."""
        return [fact for fact in (self.matches(rank), self.activity(rank), self.link(rank)) if fact]

    def matches(self, rank: int) -> str | None:
        """Quote the most similar questions that the person answered, if there are any."""
        titles = '" and "'.join(filter(None, self._titles[MATCHES_SHOWN * rank : MATCHES_SHOWN * (rank + 1)]))
        return f'answered "{titles}"' if titles else None

    def activity(self, rank: int) -> str:
        """Say how many answers the person has, and how old the last one is."""
        since = max(self.query.time, self.query.index.clock) - self._last_answers[rank]
        count = int(self._answers[rank])
        when = f"the last {ago(since)}" if count > 1 else ago(since)
        return f"{counted(count, 'answer')}, {when}"

    def link(self, rank: int) -> str | None:
        """Say how the person is connected with the asker, if they are."""
        if self.query.asker == ABSENT:
            return None
        exchanged, shared = _links(self.query.index.graph.arrays, self.query.asker, self._persons[rank])
        if exchanged:
            return f"has exchanged {counted(exchanged, 'answer')} with the asker"
        return f"shares {counted(shared, 'contact')} with the asker" if shared else None
