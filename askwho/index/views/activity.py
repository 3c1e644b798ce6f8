"""Time-decayed counts of who has posted, when, and in answer to what sort of question.

The counts use forward decay: an event adds a weight that grows exponentially with its time since a common
epoch. An event therefore changes one person's row only, and may arrive late or be retracted. Reading a count
as of some time takes one multiplication.
"""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array, Float32Array, Float64Array, Int32Array, StructArray, StructRow
from askwho._util.jit import i64, inlined, kernel, subroutine
from askwho._util.time import DAY, HOUR, MINUTE
from askwho.index.corpus.batch import UNDATED
from askwho.index.corpus.event_log import ANSWERED, ASKED, COMMENTED, DOCUMENTED, FIRST_ANSWERER, VOTED
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.sparse import MutablePostings
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.base import EventBatch, IndexState, View

ANSWER_HALF_LIVES = np.array([HOUR, 6 * HOUR, DAY, 3 * DAY, 10 * DAY, 30 * DAY, 180 * DAY, np.inf])
# The columns of `answers` with half-lives of 3, 30 and 180 days, and the one that does not decay.
LAST_DAYS, LAST_MONTH, LAST_HALF_YEAR, EVER = 3, 5, 6, 7

# The columns of `presence`. Four count posts of any kind, two count comments and two count questions, each
# with its own half-life. Then come the undecayed number of questions, and reputation.
PRESENCE_HALF_LIVES = np.array(
    [15 * MINUTE, 2 * HOUR, DAY, 30 * DAY, 7 * DAY, 180 * DAY, 7 * DAY, 180 * DAY, np.inf, np.inf]
)
POSTS, REMARKS, QUESTIONS, QUESTIONS_EVER, REPUTATION = 0, 4, 6, 8, 9
# The columns of `times`.
FIRST_POST, LAST_POST, FIRST_ANSWER, LAST_ANSWER = range(4)

# The number of features that describe a question and its asker. `traits_of` lists them.
TRAITS = 4
# The columns of `habits`. Each is a time-decayed sum, over a person's answers, of: 1 (`WEIGHT`); the log of
# the response time (`DELAY`); whether that was under an hour (`PROMPT`); whether the answer came first
# (`FIRST`); the log of its length (`LENGTH`); the question's traits and their squares; and one-hot codes of
# the question's hour and weekday, and of the answer's hour.
HABIT_HALF_LIFE = 120 * DAY
WEIGHT, DELAY, PROMPT, FIRST, LENGTH = range(5)
TRAIT_SUMS = 5
TRAIT_SQUARES = TRAIT_SUMS + TRAITS
ASKED_HOURS = TRAIT_SQUARES + TRAITS
ASKED_DAYS = ASKED_HOURS + 24
POSTED_HOURS = ASKED_DAYS + 7
HABITS = POSTED_HOURS + 24

# The epoch moves on after this long, before the weight for the shortest half-life can overflow a float.
_EPOCH_LENGTH = 8 * DAY


class ActivityArrays(NamedTuple):
    """`Activity` as kernels take it. Decayed counts are as of `Activity.epoch`."""

    answers: Float64Array  # (slots, 8): answers, decayed by each of `ANSWER_HALF_LIVES`
    presence: Float64Array  # (people, 10): the columns `POSTS` to `REPUTATION`
    times: Float64Array  # (people, 4): `FIRST_POST` to `LAST_ANSWER`, or 0 where there is none
    habits: Float32Array  # (slots, HABITS): decayed sums over each person's answers
    all_answers: Float64Array  # (1, 8): as `answers`, for the whole community
    all_questions: Float64Array  # (1, 8): the same for questions
    all_habits: Float32Array  # (1, HABITS): as `habits`, for the whole community
    traits: Float32Array  # (questions, TRAITS): see `traits_of`


@inlined
def hour_of(time: float) -> int:
    return int(time // HOUR) % 24


@inlined
def day_of(time: float) -> int:
    return int(time // DAY) % 7


@kernel
def traits_of(
    asker: int, length: float, presence: Float64Array, answers: Float64Array, slot_of: Int32Array
) -> Array:
    """Return four float32 features of a question, given its asker's person number and its number of terms.

    They are whether the asker is new, and log1p of the asker's questions, of the asker's answers and of the
    length. `presence` and `answers` are as in `ActivityArrays`, and `slot_of` gives each person's slot.
    """
    traits = np.zeros(TRAITS, np.float32)
    if asker != ABSENT:
        traits[1] = np.log1p(max(presence[asker, QUESTIONS_EVER], 0))
        if 0 <= slot_of[asker] < len(answers):
            traits[2] = np.log1p(answers[slot_of[asker], EVER])
    traits[0] = traits[1] + traits[2] == 0
    traits[3] = np.log1p(length)
    return traits


@subroutine
def _decay(sums: Array, half_lives: Float64Array, elapsed: float) -> None:
    """Decay `sums` (rows, columns) in place by `elapsed` seconds. Each column has its own half-life."""
    factors = np.exp2(-elapsed / half_lives)
    for row in range(len(sums)):
        for column in range(len(factors)):
            sums[row, column] *= factors[column]


@subroutine
def _add_decayed(counts: Float64Array, sign: int, since_epoch: float) -> None:
    """Add an event to one row of counts with the `ANSWER_HALF_LIVES`, or subtract it if `sign` is -1."""
    for column in range(len(ANSWER_HALF_LIVES)):
        counts[column] = max(counts[column] + sign * np.exp2(since_epoch / ANSWER_HALF_LIVES[column]), 0)


@subroutine
def _add_habits(
    habits: Float32Array, weight: float, time: float, question: StructRow, traits: Float32Array
) -> None:
    """Add an answer, given at `time` to a question with these `traits`, to one row of `habits`."""
    delay = time - question["time"]
    habits[WEIGHT] += weight
    habits[DELAY] += weight * np.log1p(delay / MINUTE)
    habits[PROMPT] += weight * (delay < HOUR)
    for trait in range(TRAITS):
        habits[TRAIT_SUMS + trait] += weight * traits[trait]
        habits[TRAIT_SQUARES + trait] += weight * traits[trait] ** 2
    habits[ASKED_HOURS + hour_of(question["time"])] += weight
    habits[ASKED_DAYS + day_of(question["time"])] += weight
    habits[POSTED_HOURS + hour_of(time)] += weight


@kernel
def _apply_events(
    events: StructArray,
    posts: StructArray,
    slot_of: Int32Array,
    epoch: float,
    arrays: ActivityArrays,
    documents: Float64Array,
    all_documents: Float64Array,
) -> float:
    """Add `EVENT` records to the arrays in place, and return the new epoch.

    `posts` holds the history's `POST` records, and `slot_of` gives each person's slot. `documents` and
    `all_documents` are as in `Activity`.
    """
    answers, presence, times, habits, all_answers, all_questions, all_habits, traits = arrays
    for event in events:
        if not event["ingested_at"] < epoch + _EPOCH_LENGTH:
            elapsed = event["ingested_at"] - epoch if epoch > -np.inf else 0.0
            _decay(answers, ANSWER_HALF_LIVES.copy(), elapsed)
            _decay(all_answers, ANSWER_HALF_LIVES.copy(), elapsed)
            _decay(all_questions, ANSWER_HALF_LIVES.copy(), elapsed)
            _decay(documents, ANSWER_HALF_LIVES.copy(), elapsed)
            _decay(all_documents, ANSWER_HALF_LIVES.copy(), elapsed)
            _decay(presence, PRESENCE_HALF_LIVES.copy(), elapsed)
            _decay(habits, np.full(HABITS, HABIT_HALF_LIFE), elapsed)
            _decay(all_habits, np.full(HABITS, HABIT_HALF_LIFE), elapsed)
            epoch = event["ingested_at"]
        person, post, since_epoch = i64(event["author"]), posts[event["row"]], event["time"] - epoch
        if event["role"] == ASKED and event["sign"] > 0:
            found = traits_of(person, np.float64(post["length"]), presence, answers, slot_of)
            for trait in range(TRAITS):
                traits[event["question"], trait] = found[trait]
        if event["role"] == ASKED:
            _add_decayed(all_questions[0], event["sign"], since_epoch)
        if person == ABSENT:
            continue
        if event["role"] == DOCUMENTED:
            for counts in (documents[event["slot"]], all_documents[0]):
                if event["time"] == UNDATED:
                    counts[EVER] += event["sign"]
                else:
                    _add_decayed(counts, event["sign"], since_epoch)
            continue
        if event["role"] == VOTED:
            presence[person, REPUTATION] += event["sign"] * post["score"]
            continue
        for column in range(REPUTATION):
            if column < REMARKS or event["role"] == (COMMENTED if column < QUESTIONS else ASKED):
                change = event["sign"] * np.exp2(since_epoch / PRESENCE_HALF_LIVES[column])
                presence[person, column] = max(presence[person, column] + change, 0)
        if event["sign"] > 0:
            for first in (FIRST_POST, FIRST_ANSWER):
                if first == FIRST_POST or event["role"] == ANSWERED:
                    times[person, first] = min(times[person, first] or np.inf, event["time"])
                    times[person, first + 1] = max(times[person, first + 1] or -np.inf, event["time"])
        if event["role"] == ANSWERED:
            _add_decayed(answers[event["slot"]], event["sign"], since_epoch)
            _add_decayed(all_answers[0], event["sign"], since_epoch)
            weight = event["sign"] * np.exp2(since_epoch / HABIT_HALF_LIFE)
            for sums in (habits[event["slot"]], all_habits[0]):
                _add_habits(
                    sums, weight, event["time"], posts[event["question_row"]], traits[event["question"]]
                )
                sums[FIRST] += weight * (event["order"] == FIRST_ANSWERER)
                sums[LENGTH] += weight * np.log1p(post["length"])
    return epoch


class Activity(View):
    """Everybody's activity. `ActivityArrays` describes the arrays, and `timeline` lists people's posts.

    Documents are not posts, so they count only in these attributes.

    Attributes:
        documents: Each slot's documents, shaped and decayed like `answers`. An undated document counts only
            in the column `EVER`.
        all_documents: The sum of `documents` over all slots, of shape (1, 8).
        document_rows: A person's row holds (history row, 1) for each of their live documents.
    """

    def __init__(self, index: IndexState) -> None:
        self.epoch = -np.inf
        self.answers = GrowableArray(np.float64, len(ANSWER_HALF_LIVES))
        self.presence = GrowableArray(np.float64, len(PRESENCE_HALF_LIVES))
        self.times = GrowableArray(np.float64, 4)
        self.habits = GrowableArray(np.float32, HABITS)
        self.all_answers = np.zeros((1, len(ANSWER_HALF_LIVES)))
        self.all_questions = np.zeros((1, len(ANSWER_HALF_LIVES)))
        self.all_habits = np.zeros((1, HABITS), np.float32)
        self.documents = GrowableArray(np.float64, len(ANSWER_HALF_LIVES))
        self.all_documents = np.zeros((1, len(ANSWER_HALF_LIVES)))
        self.document_rows = MutablePostings(index.count_values((DOCUMENTED,), "author"))
        self.traits = GrowableArray(np.float32, TRAITS)
        # A person's row holds (post row, role + 1) for each of their live posts.
        self.timeline = MutablePostings(index.count_values((ASKED, ANSWERED, COMMENTED), "author"))
        # These two are indexed by post row. They are copies of fields of the history's wide records, which
        # would be slow to read in random order.
        self.question_of = GrowableArray(np.int32)
        self.time_of = GrowableArray(np.float64)

    @property
    def arrays(self) -> ActivityArrays:
        return ActivityArrays(
            self.answers.array, self.presence.array, self.times.array, self.habits.array,
            self.all_answers, self.all_questions, self.all_habits, self.traits.array,
        )  # fmt: skip

    def apply(self, index: IndexState, batch: EventBatch) -> None:
        history, events = index.history, batch.events
        for by_row in (self.question_of, self.time_of):
            by_row.grow_to(len(history.posts))
        for by_person in (self.presence, self.times, self.timeline.spans, self.document_rows.spans):
            by_person.grow_to(len(history.people))
        for by_slot in (self.answers, self.documents, self.habits):
            by_slot.grow_to(index.slots)
        self.traits.grow_to(index.asked)

        self.epoch = _apply_events(
            events,
            history.posts.array,
            history.slot_of.array,
            self.epoch,
            self.arrays,
            self.documents.array,
            self.all_documents,
        )
        self.question_of.array[events["row"]] = events["question"]
        self.time_of.array[events["row"]] = events["time"]
        if len(documents := batch.documented):
            self.document_rows.add(documents["author"], documents["row"], documents["sign"])
        posts = events.compress((events["author"] != ABSENT) & (events["role"] <= COMMENTED))
        self.timeline.add(posts["author"], posts["row"], posts["sign"] * (posts["role"] + 1))
        if len(retracted := posts["author"][posts["sign"] < 0]):
            self._recompute_times(np.unique(retracted))

    def _recompute_times(self, persons: Int32Array) -> None:
        """Read these people's `times` from their timelines, because a retraction cannot undo a maximum."""
        for person in persons.tolist():
            rows, answered_rows = self.timeline[person].keys, self.answered_rows(person)
            for column, chosen in ((FIRST_POST, rows), (FIRST_ANSWER, answered_rows)):
                times = self.time_of.array[chosen]
                self.times.array[person, column : column + 2] = (
                    (times.min(), times.max()) if len(times) else 0
                )

    def answer_counts(self, column: int, time: float) -> Array:
        """Return each slot's number of answers, decayed to `time` by `ANSWER_HALF_LIVES[column]`."""
        return self.answers.array[:, column] * 2 ** ((self.epoch - time) / ANSWER_HALF_LIVES[column])

    def document_counts(self, column: int, time: float) -> Array:
        """Return each slot's number of documents, decayed to `time` by `ANSWER_HALF_LIVES[column]`."""
        return self.documents.array[:, column] * 2 ** ((self.epoch - time) / ANSWER_HALF_LIVES[column])

    def activity_levels(self) -> Array:
        """Return each slot's number of answers. Without one, it is below 1 and grows with the documents."""
        answers = self.answers.array[:, EVER]
        if not self.all_documents[0, EVER]:
            return answers
        documents = self.documents.array[:, EVER]
        return np.where(answers > 0, answers, documents / (documents + 1))

    def answered_rows(self, person: int) -> Array:
        """Return the post rows of a person's live answers."""
        rows, roles = self.timeline[person]
        return rows[roles == ANSWERED + 1]
