"""Who is an expert on a topic, and who will be next? From Hoda and Rai."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.community.data.dataset import Record
from askwho.community.data.event_counts import NOBODY, Tally
from askwho.community.features.hashing import Words
from askwho.community.features.matrix import Groups
from askwho.community.features.user import Window, ages_of_people, pick, standing
from askwho.community.tasks.base import OURS, Cases, Task, main_tags, require_within, within_tag
from askwho.community.tasks.difficult import difficulty, z_scores
from askwho.errors import InputError
from askwho.sources import Posts

BASES = {1: ("best",), 2: ("difficult",), 3: ("best", "scarce"), 4: ("best", "difficult")}
_COUNTED = {
    "best": "best answers",
    "difficult": "answers to difficult questions",
    "scarce": "answers to questions with fewer answers than most",
}
# Training moments lie this many periods before the test's.
_PERIODS_BACK = (3, 2.5, 2, 1.5, 1)


def _merits(record: Record) -> Tally:
    """By author, from the export. Without accepted marks, the best answer is the one with the top score."""
    threads, answers = record.thread, np.flatnonzero(record.is_answer)
    window = Window(len(threads), threads[answers], answers)
    best = record.accepted == 1
    if not best.any():
        best = (record.score > 0) & (record.score == window.highest(record.score[answers])[threads])
    hard, sizes = np.zeros(len(threads)), window.total(np.ones(len(answers)))
    hard[record.is_question] = difficulty(record, np.flatnonzero(record.is_question))[0]
    scarce = sizes[threads] < sizes.sum() / max(np.count_nonzero(sizes), 1)
    owners = np.where(record.is_answer, record.person, NOBODY)
    return Tally(owners, record.time, best=best, difficult=hard[threads], scarce=scarce)


@dataclass(frozen=True)
class Experts(Task):
    basis: int = 1
    tag: str | None = None

    name = "experts"
    about_people = True
    rule_of_thumb = "answers in the last quarter", 1

    def __post_init__(self) -> None:
        require_within("basis", self.basis, 1, len(BASES))

    def scope(self, posts: Posts) -> Posts:
        return within_tag(posts, self.tag)

    def _period(self, record: Record) -> float:
        """As long as the last fifth of the answers took."""
        times = record.time[record.is_answer]
        return max(record.end - times[len(times) * 4 // 5], DAY) if len(times) else DAY

    def label(self, record: Record) -> str:
        counted = " and ".join(_COUNTED[merit] for merit in BASES[self.basis])
        when = "" if record.hindsight else f" in the next {self._period(record) / DAY:.0f} days"
        is_stand_in = "best" in BASES[self.basis] and not (record.accepted == 1).any()
        note = " (top scores stand in for accepted marks, which the source lacks)" * is_stand_in
        return f"somebody whose {counted}{when} exceed the answerers' standard deviation{note}"

    def cases(self, record: Record) -> Cases:
        if "difficult" in BASES[self.basis]:
            record.require("views", "questions", "a question's difficulty is told from that")
        if "best" in BASES[self.basis] and not ((record.accepted == 1).any() or record.has("score")):
            raise InputError(
                "this source has neither `accepted` nor `score` to tell best answers by: export one"
            )
        merits, everybody, period = _merits(record), np.arange(len(record.people)), self._period(record)

        def judged(moment: float, start: float, end: float) -> Cases:
            persons = everybody[merits.count(everybody, moment) > 0]
            sums = merits.before(persons, end, start)
            above = [sums[merit] > (sums[merit].std() if len(persons) else 0) for merit in BASES[self.basis]]
            return Cases(
                persons, np.full(len(persons), moment), np.all(above, 0) * 1.0, np.full(len(persons), end)
            )

        if record.hindsight:
            return judged(record.end + 1, -np.inf, np.inf)
        cut = record.end - period
        earlier = [judged(at := cut - back * period, at, cut - (back - 1) * period) for back in _PERIODS_BACK]
        return Cases(*map(np.concatenate, zip(*earlier, judged(cut, cut, np.inf), strict=True)))

    def cut(self, cases: Cases) -> float:
        return float(cases.times.max())

    def current(self, record: Record, is_new: Array | None = None) -> tuple[Array, Array]:
        persons = np.unique(record.person[record.is_answer & (record.person != NOBODY)])
        return persons, np.full(len(persons), record.end + 1)

    def features(self, record: Record, keys: Array, times: Array) -> Groups:
        posts, votes = record.posts.before(keys, times), record.reception("received", keys, times)
        window = Window(len(keys), *record.posts.listed(keys, times))
        rows, until = window.rows, times[window.places]
        is_answer, ages = record.is_answer[rows], (until - record.time[rows]) / DAY
        comments = record.comments(rows, until)
        commented = (comments > 0) + 0 * comments
        joined = np.fmin(record.profiles["joined"][keys], posts["first"])
        hard = np.full(len(keys), np.nan)
        if record.hindsight and record.has("views"):
            hard = _merits(record).before(keys, times)["difficult"]
        groups = {
            "activity": {
                "questions": posts["questions"],
                "answers": posts["answers"],
                "Z-score": z_scores(record, keys, times),
                "questions for each answer": posts["questions"] / posts["answers"],
                "answers a day": posts["answers"] / ((posts["last"] - joined) / DAY + 1),
            },
            "reception": {
                "questions' score": votes["score"] - votes["on_answers"],
                "answers' score": votes["on_answers"],
                "score a post": votes["score"] / posts["count"],
                "commented questions for each commented answer": window.total(commented * ~is_answer)
                / (window.total(commented * is_answer) + 1),
            },
            "topic": {
                "rarity of their words": window.mean(_rarities(record, rows)),
                "difficult questions answered": hard,
            },
        }
        if record.hindsight:
            return groups
        threads, posted = record.thread[rows], record.time[rows]
        is_first = is_answer & (record.replies.count(threads, posted) == 0)
        is_alone = is_answer & (record.replies.count(threads, until) == 1)
        accepted = record.reception("votes", rows, until)["accept"]
        own = standing(record, keys, times)
        groups[OURS] = {
            **pick(
                own,
                "days since first post",
                "days since last post",
                "accepted answers",
                "share of down-votes",
            ),
            **{
                f"answers in the last {name}": window.total((is_answer & (ages < days)) * 1.0)
                for name, days in (("week", 7), ("month", 30), ("quarter", 91), ("year", 365))
            },
            "recent answers, weighted": window.total(is_answer * 0.5 ** (ages / 120)),
            "recent accepted answers, weighted": window.total(accepted * 0.5 ** (ages / 120)),
            "recent first answers, weighted": window.total(is_first * 0.5 ** (ages / 120)),
            "share of sole answers": window.total(is_alone * 1.0) / (posts["answers"] + 1),
            "recent weeks with a post, weighted": window.total(
                (window.gaps(posted // (7 * DAY)) != 0) * 0.5 ** (ages / 120)
            ),
            "account age in days": ages_of_people(record, keys, times),
        }
        return groups

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        for tag in main_tags(posts):
            for basis in BASES:
                yield from ({"tag": tag, "basis": basis, "train_share": share} for share in (None, 0.1))


def _rarities(record: Record, rows: Array) -> Array:
    """The document model of each answer against the topic's questions; NaN without its text."""
    distinct, places = np.unique(rows, return_inverse=True)
    words = Words.of([None] * len(distinct), record.texts("body", distinct))
    rarity = record.lexicon.look_back(words, record.time[distinct], compare=False)["rarity"]
    return np.where(record.is_answer[distinct] & (np.diff(words.ends, prepend=0) > 0), rarity, np.nan)[places]
