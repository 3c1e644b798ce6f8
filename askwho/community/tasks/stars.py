"""Which newcomer will be among the best after a year? From chapter 6 of Le's dissertation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY, HOUR
from askwho.community.data.dataset import Record
from askwho.community.data.event_counts import NOBODY, Tally
from askwho.community.data.post_batch import Sheet
from askwho.community.features import readability as prose
from askwho.community.features.matrix import Groups
from askwho.community.features.user import Features, Window, ages_of_people, tag_means
from askwho.community.tasks.base import OURS, Cases, Task, require_within
from askwho.sources import Posts

YEAR = 365 * DAY
WEEK = 7 * DAY
NEW_FOR = 91 * DAY
_STEPS = 14


def arima_forecast(steps: Array, ahead: Array) -> Array:
    """ARIMA(1,1,0) with drift, by least squares: where each row's running sum will be so many steps on."""
    before, after = steps[:, :-1], steps[:, 1:]
    centred = before - before.mean(axis=1, keepdims=True)
    slope = np.clip((centred * after).sum(axis=1) / ((centred**2).sum(axis=1) + 1e-9), -0.95, 0.95)
    level = (after.mean(axis=1) - slope * before.mean(axis=1)) / (1 - slope)
    return (
        steps.sum(axis=1) + ahead * level + (steps[:, -1] - level) * slope * (1 - slope**ahead) / (1 - slope)
    )


@dataclass(frozen=True)
class Stars(Task):
    """The `top` percent, from the first `weeks`, or the first `posts`. `size` samples the community."""

    top: float = 10
    weeks: int = 4
    posts: int | None = None
    size: float = 1.0

    name = "stars"
    about_people = True
    rule_of_thumb = "answers", 1
    classifiers = "logistic", "svm", "tree", "forest", "adaboost"

    def __post_init__(self) -> None:
        require_within("top", self.top, 0.01, 50)
        require_within("weeks", self.weeks, 1, 52)
        require_within("posts", 1 if self.posts is None else self.posts, 1)
        require_within("size", self.size, 0.0001, 1)

    def label(self, record: Record) -> str:
        worth = "score" if record.has("score") else "answers (a stand-in: the source has no scores)"
        return f"a newcomer whose first year is in the top {self.top:g}% by {worth}"

    def _observed(self, record: Record) -> tuple[Array, Array, Array]:
        """Everybody's first and last post, and when enough of them has been seen: NaN for never."""
        everybody = np.arange(len(record.people))
        posts = record.posts.before(everybody, np.inf)
        if self.posts is None:
            return posts["first"], posts["last"], posts["first"] + self.weeks * WEEK
        low, high = record.posts.span(everybody, posts["first"] + YEAR)
        nth = record.time[record.posts.events[np.minimum(low + self.posts, high) - 1]]
        return posts["first"], posts["last"], np.where(high - low >= self.posts, nth + 1, np.nan)

    def cases(self, record: Record) -> Cases:
        first, last, seen_at = self._observed(record)
        # The paper kept only those who stayed a year, which nobody knows in advance.
        persons = np.flatnonzero(first + YEAR <= (last if record.hindsight else record.end))
        if self.size < 1:
            persons = persons[np.random.default_rng(0).random(len(persons)) < self.size]
        worth = record.score if record.has("score") else record.is_answer & (record.person != record.asker)
        earned = Tally(record.person, record.time, worth=worth).before(persons, first[persons] + YEAR)[
            "worth"
        ]
        bar = np.quantile(earned, 1 - self.top / 100) if len(earned) else 0
        cases = Cases(persons, seen_at[persons], (earned > bar) * 1.0, first[persons] + YEAR)
        return cases.only(~np.isnan(cases.times))

    def current(self, record: Record, is_new: Array | None = None) -> tuple[Array, Array]:
        first, _, seen_at = self._observed(record)
        persons = np.flatnonzero((seen_at > record.end - NEW_FOR) & (first + YEAR > record.end))
        return persons, seen_at[persons]

    def _window(self, record: Record, keys: Array, times: Array) -> tuple[Window, dict[str, Array]]:
        window = Window(len(keys), *record.posts.listed(keys, times, self.posts))
        return window, record.reception("votes", window.rows, times[window.places])

    def features(self, record: Record, keys: Array, times: Array) -> Groups:
        window, votes = self._window(record, keys, times)
        rows, places, until = window.rows, window.places, times[window.places]
        posted, is_answer, threads = record.time[rows], record.is_answer[rows], record.thread[rows]
        sheet = Sheet.of(record, rows)
        tagged, tags = record.tags_of(sheet.tags)
        topics = np.bincount(np.unique(places[tagged] << 32 | tags) >> 32, minlength=len(keys))
        count, answers = window.total(np.ones(len(rows))), window.total(is_answer * 1.0)
        gaps, first = window.gaps(posted), -window.highest(-posted)
        late = posted > (first[places] + until) / 2
        is_last = np.diff(places, append=-1) != 0
        length = prose.measure(
            f"{title or ''} {body or ''}".strip()
            for title, body in zip(sheet.titles, sheet.bodies, strict=True)
        )
        groups = {
            "personal": {
                "posts": count,
                "tags used": topics if record.tag_of else count * np.nan,
                "questions for each answer": (count - answers) / (answers + 1),
            },
            "community": {
                "mean score": window.mean(votes["score"]),
                "mean comments": window.mean(record.comments(rows, until)),
                "mean favourites": window.mean(votes["favorite"]),
            },
            "textual": {
                "mean characters": window.mean(length["characters"]),
                "their tags' share of the month's posts": window.mean(
                    tag_means(record, sheet)["tags' share of the month's posts"]
                ),
            },
            "contextual": {
                "mean days between posts": window.mean(gaps),
                "days between the last two posts": window.highest(np.where(is_last, gaps, np.nan)),
                "spread of days between posts": window.spread(gaps),
                "spread of scores": window.spread(votes["score"]),
                "spread of days between later posts": window.spread(np.where(late, gaps, np.nan)),
                "later posts less earlier posts": window.total(2.0 * late - 1),
            },
        }
        if record.hindsight:
            return groups
        of_answers = np.where(is_answer, 1, np.nan)
        replies = record.replies.count(threads, until)
        delay = np.log1p(np.maximum(posted - record.time[threads], 0) / HOUR) * of_answers
        on_thread = record.reception("answer_votes", threads, until)["score"]
        groups[OURS] = {
            "answers": answers,
            "answers to other people": window.total((is_answer & (record.asker[rows] != keys[places])) * 1.0),
            "score": window.total(votes["score"]),
            "answers' score": window.total(votes["score"] * is_answer),
            "best score": window.highest(votes["score"]),
            "down-votes": window.total(votes["down"]),
            "accepted answers": window.total(votes["accept"]),
            "posts closed or deleted": window.total((record.removed[rows] < until) * 1.0),
            "days since the last post": (times - window.highest(posted)) / DAY,
            "days with a post": window.total(window.gaps(posted // DAY * DAY) != 0),
            "hours to answer": np.expm1(window.mean(delay)),
            "hours to the quickest answer": np.expm1(-window.highest(-delay)),
            "answers before theirs": window.mean(record.replies.count(threads, posted) * of_answers),
            "answers in the threads they answered": window.mean(replies * of_answers),
            "answers to their questions": window.total(replies * ~is_answer),
            "most answers in a thread of theirs": window.highest(replies),
            "score of the answers in their threads": window.mean(on_thread),
            "askers' earlier posts": window.mean(
                np.log1p(record.posts.count(np.where(is_answer, record.asker[rows], NOBODY), posted))
                * of_answers
            ),
            "account age in days at first post": ages_of_people(record, keys, first),
            "share of posts starting in lower case": window.mean(length["starts in lower case"]),
            "links a post": window.mean(length["links"]),
        }
        return groups

    def baselines(self, record: Record, cases: Cases) -> Features:
        window, votes = self._window(record, cases.keys, cases.times)
        posted, places = record.time[window.rows], window.places
        first = -window.highest(-posted)
        step = np.maximum(cases.times - first, DAY) / _STEPS
        steps = np.zeros((window.size, _STEPS))
        at = np.minimum((posted - first[places]) // step[places], _STEPS - 1).astype(int)
        np.add.at(steps, (places, at), votes["score"] if record.has_votes else record.is_answer[window.rows])
        return {"arima": arima_forecast(steps, np.maximum(YEAR // step - _STEPS, 0))}

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        windows = [{"weeks": weeks} for weeks in (1, 2, 3, 4)] + [
            {"posts": count} for count in (5, 10, 15, 20)
        ]
        for top in (1, 10):
            for window in windows:
                yield from ({"top": top, **window, "classifier": name} for name in self.classifiers)
        yield from ({"size": size} for size in (0.5, 0.2, 0.1, 0.05, 0.01))
