"""Who has been active, when, and on what sort of question.

A decayed count is kept as a sum of weights that grow with time from a common epoch. So an entry
changes one person alone, may come late or be taken back, and reading is one multiplication.
"""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array, Float32Array, Float64Array, StructRow
from askwho._util.jit import i64, inlined, kernel
from askwho._util.time import DAY, HOUR, MINUTE
from askwho.index.cache.serialisable import Serialisable
from askwho.index.corpus.event_log import ANSWERED, ASKED, COMMENTED, FIRST_ANSWERER, VOTED
from askwho.index.corpus.history import History
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.sparse import MutablePostings, row_of
from askwho.index.structures.string_pool import ABSENT

ANSWER_HALF_LIVES = np.array([HOUR, 6 * HOUR, DAY, 3 * DAY, 10 * DAY, 30 * DAY, 180 * DAY, np.inf])
LAST_DAYS, LAST_MONTH, LAST_HALF_YEAR, EVER = 3, 5, 6, 7

# The columns of `presence`: any post at four half-lives, then remarks, questions and reputation.
PRESENCE_HALF_LIVES = np.array(
    [15 * MINUTE, 2 * HOUR, DAY, 30 * DAY, 7 * DAY, 180 * DAY, 7 * DAY, 180 * DAY, np.inf, np.inf]
)
POSTS, REMARKS, QUESTIONS, QUESTIONS_EVER, REPUTATION = 0, 4, 6, 8, 9
FIRST_POST, LAST_POST, FIRST_ANSWER, LAST_ANSWER = range(4)

# A question's traits: whether its asker is new, their questions and answers so far, and its length.
TRAITS = 4
# The columns of `habits`, each a sum over a person's answers.
HABIT_HALF_LIFE = 120 * DAY
WEIGHT, DELAY, PROMPT, FIRST, LENGTH = range(5)
TRAIT_SUMS = 5
TRAIT_SQUARES = TRAIT_SUMS + TRAITS
ASKED_HOURS = TRAIT_SQUARES + TRAITS
ASKED_DAYS = ASKED_HOURS + 24
POSTED_HOURS = ASKED_DAYS + 7
HABITS = POSTED_HOURS + 24

# Short enough that the weight of the shortest half-life fits a float.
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
def traits_of(asker: int, length: float, presence: Array, answers: Array, slot_of: Array) -> Array:
    traits = np.zeros(TRAITS, np.float32)
    if asker != ABSENT:
        traits[1] = np.log1p(max(presence[asker, QUESTIONS_EVER], 0))
        if 0 <= slot_of[asker] < len(answers):
            traits[2] = np.log1p(answers[slot_of[asker], EVER])
    traits[0] = traits[1] + traits[2] == 0
    traits[3] = np.log1p(length)
    return traits


@kernel
def _fade(sums: Array, half_lives: Array, elapsed: float) -> None:
    factors = np.exp2(-elapsed / half_lives)
    for row in range(len(sums)):
        for column in range(len(factors)):
            sums[row, column] *= factors[column]


@kernel
def _count(counts: Array, sign: int, lead: float) -> None:
    for column in range(len(ANSWER_HALF_LIVES)):
        counts[column] = max(counts[column] + sign * np.exp2(lead / ANSWER_HALF_LIVES[column]), 0)


@kernel
def _add_habits(habits: Array, weight: float, time: float, question: StructRow, traits: Array) -> None:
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
def _take(entries: Array, posts: Array, slot_of: Array, epoch: float, arrays: tuple) -> float:
    answers, presence, times, habits, all_answers, all_questions, all_habits, traits = arrays
    for entry in entries:
        if not entry.ingested_at < epoch + _EPOCH_LENGTH:
            elapsed = entry.ingested_at - epoch if epoch > -np.inf else 0.0
            _fade(answers, ANSWER_HALF_LIVES.copy(), elapsed)
            _fade(all_answers, ANSWER_HALF_LIVES.copy(), elapsed)
            _fade(all_questions, ANSWER_HALF_LIVES.copy(), elapsed)
            _fade(presence, PRESENCE_HALF_LIVES.copy(), elapsed)
            _fade(habits, np.full(HABITS, HABIT_HALF_LIFE), elapsed)
            _fade(all_habits, np.full(HABITS, HABIT_HALF_LIFE), elapsed)
            epoch = entry.ingested_at
        person, post, lead = i64(entry.author), posts[entry.row], entry.time - epoch
        if entry.role == ASKED and entry.sign > 0:
            found = traits_of(person, np.float64(post.length), presence, answers, slot_of)
            for trait in range(TRAITS):
                traits[entry.question, trait] = found[trait]
        if entry.role == ASKED:
            _count(all_questions[0], entry.sign, lead)
        if person == ABSENT:
            continue
        if entry.role == VOTED:
            presence[person, REPUTATION] += entry.sign * post.score
            continue
        for column in range(REPUTATION):
            if column < REMARKS or entry.role == (COMMENTED if column < QUESTIONS else ASKED):
                change = entry.sign * np.exp2(lead / PRESENCE_HALF_LIVES[column])
                presence[person, column] = max(presence[person, column] + change, 0)
        if entry.sign > 0:
            for first in (FIRST_POST, FIRST_ANSWER):
                if first == FIRST_POST or entry.role == ANSWERED:
                    times[person, first] = min(times[person, first] or np.inf, entry.time)
                    times[person, first + 1] = max(times[person, first + 1] or -np.inf, entry.time)
        if entry.role == ANSWERED:
            _count(answers[entry.slot], entry.sign, lead)
            _count(all_answers[0], entry.sign, lead)
            weight = entry.sign * np.exp2(lead / HABIT_HALF_LIFE)
            for sums in (habits[entry.slot], all_habits[0]):
                _add_habits(sums, weight, entry.time, posts[entry.question_row], traits[entry.question])
                sums[FIRST] += weight * (entry.order == FIRST_ANSWERER)
                sums[LENGTH] += weight * np.log1p(post.length)
    return epoch


@kernel
def _reset_times(times: Array, people: Array, timeline: tuple, time_of: Array) -> None:
    """Read these people's first and last post and answer off their timelines, as 0 where there is none.

    `times` is (people, 4), `timeline` is `Activity.timeline.arrays`, and `time_of` has a time for each row.
    """
    for person in people:
        rows, roles = row_of(timeline, person)
        for first in (FIRST_POST, FIRST_ANSWER):
            earliest, latest = np.inf, -np.inf
            for place in range(len(rows)):
                if first == FIRST_POST or roles[place] == ANSWERED + 1:
                    earliest, latest = min(earliest, time_of[rows[place]]), max(latest, time_of[rows[place]])
            times[person, first] = earliest if earliest <= latest else 0.0
            times[person, first + 1] = latest if earliest <= latest else 0.0


class Activity(Serialisable):
    """`answers` and `habits` have a row a slot; `presence`, `times` and `timeline` a row a person."""

    def __init__(self, posts_by_person: Array) -> None:
        self.epoch = -np.inf
        self.answers = GrowableArray(np.float64, len(ANSWER_HALF_LIVES))
        self.presence = GrowableArray(np.float64, len(PRESENCE_HALF_LIVES))
        self.times = GrowableArray(np.float64, 4)
        self.habits = GrowableArray(np.float32, HABITS)
        self.all_answers = np.zeros((1, len(ANSWER_HALF_LIVES)))
        self.all_questions = np.zeros((1, len(ANSWER_HALF_LIVES)))
        self.all_habits = np.zeros((1, HABITS), np.float32)
        self.traits = GrowableArray(np.float32, TRAITS)
        # A person's posts: row -> role + 1.
        self.timeline = MutablePostings(posts_by_person)
        # By row, kept apart from the history's wide records because timelines are read at random.
        self.question_of = GrowableArray(np.int32)
        self.time_of = GrowableArray(np.float64)

    def grow_to(self, rows: int, people: int, slots: int, questions: int) -> None:
        self.question_of.grow_to(rows)
        self.time_of.grow_to(rows)
        for of_person in (self.presence, self.times, self.timeline.spans):
            of_person.grow_to(people)
        self.answers.grow_to(slots)
        self.habits.grow_to(slots)
        self.traits.grow_to(questions)

    @property
    def arrays(self) -> ActivityArrays:
        return ActivityArrays(
            self.answers.array, self.presence.array, self.times.array, self.habits.array,
            self.all_answers, self.all_questions, self.all_habits, self.traits.array,
        )  # fmt: skip

    def take(self, entries: Array, history: History) -> None:
        posts = history.posts.array
        self.epoch = _take(entries, posts, history.slot_of.array, self.epoch, self.arrays)
        self.question_of.array[entries["row"]] = entries["question"]
        self.time_of.array[entries["row"]] = entries["time"]
        written = entries[(entries["author"] != ABSENT) & (entries["role"] != VOTED)]
        self.timeline.add(written["author"], written["row"], written["sign"] * (written["role"] + 1))
        if len(retracted := written["author"][written["sign"] < 0]):
            _reset_times(self.times.array, np.unique(retracted), self.timeline.arrays, self.time_of.array)

    def answer_counts(self, column: int, time: float) -> Array:
        """Every slot's answers, each halved for every half-life between it and this time."""
        return self.answers.array[:, column] * 2 ** ((self.epoch - time) / ANSWER_HALF_LIVES[column])

    def answered_rows(self, person: int) -> Array:
        rows, roles = self.timeline[person]
        return rows[roles == ANSWERED + 1]
