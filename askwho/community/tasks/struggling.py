"""Who keeps answering, and keeps answering badly? From chapter 5 of Le's dissertation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY, HOUR, MINUTE
from askwho.community.data.dataset import Record
from askwho.community.data.event_counts import NOBODY, Tally
from askwho.community.features import readability as prose
from askwho.community.features.matrix import Groups
from askwho.community.features.user import Window, ages_of_people, pick, prefixed, standing
from askwho.community.tasks.answers import TEXTUAL, has_deleted_answers
from askwho.community.tasks.base import OURS, Cases, Task, require_within
from askwho.sources import Posts

ACTIVE_WITHIN = 365 * DAY


def _answers(record: Record) -> Tally:
    """By author. Without deletions, an answer is bad if nobody voted for it or accepted it."""
    if has_deleted_answers(record):
        bad = ~np.isnan(record.deleted) | (record.score < 0)
    else:
        record.require("score", "answers", "an answer is judged by that or by `deleted_at`")
        bad = (record.score <= 0) & (record.accepted != 1)
    return Tally(np.where(record.is_answer, record.person, NOBODY), record.time, bad=bad)


@dataclass(frozen=True)
class Struggling(Task):
    """With `feedback`, from the first half of `answers` and their reception; without, from all, unjudged."""

    answers: int = 10
    share: float = 0.7
    feedback: bool = True

    name = "struggling"
    about_people = True
    rule_of_thumb = "share of answers badly received", 1
    rule_floor = 0.5
    classifiers = "forest", "logistic", "svm", "tree"

    def __post_init__(self) -> None:
        require_within("answers", self.answers, 2)
        require_within("share", self.share, 0.01, 1)

    @property
    def _seen(self) -> int:
        return self.answers // 2 if self.feedback else self.answers

    def label(self, record: Record) -> str:
        bad = "neither voted up nor accepted (a stand-in: the source has no deleted answers)"
        bad = "deleted or scored below zero" if has_deleted_answers(record) else bad
        return f"somebody with {self.answers} answers or more, {self.share:.0%} of them {bad}"

    def _totals(self, record: Record, least: int) -> tuple[Array, dict[str, Array], Array]:
        """The people with so many answers, their sums, and the moment after the last that is seen."""
        tally, everybody = _answers(record), np.arange(len(record.people))
        persons = everybody[tally.count(everybody, np.inf) >= least]
        first, _ = tally.span(persons, np.inf)
        return persons, tally.before(persons, np.inf), record.time[tally.events[first + self._seen - 1]]

    def _struggles(self, sums: dict[str, Array]) -> Array:
        return (sums["count"] >= self.answers) & (sums["bad"] >= self.share * sums["count"] - 1e-9)

    def cases(self, record: Record) -> Cases:
        persons, sums, seen_at = self._totals(record, self.answers)
        # Two days let the last answer's votes come in.
        return Cases(persons, seen_at + 2 * DAY, self._struggles(sums) * 1.0, sums["last"])

    def labels_at(self, record: Record, cases: Cases, moment: float) -> Array:
        sums = _answers(record).before(cases.keys, moment)
        return np.where(sums["count"] >= self.answers, self._struggles(sums), np.nan)

    def current(self, record: Record, is_new: Array | None = None) -> tuple[Array, Array]:
        persons, sums, seen_at = self._totals(record, self._seen)
        open_ended = (sums["count"] < self.answers) & (sums["last"] > record.end - ACTIVE_WITHIN)
        return persons[open_ended], seen_at[open_ended] + 2 * DAY

    def settled(self, record: Record) -> dict[int, str]:
        persons, sums, _ = self._totals(record, self.answers)
        chosen = np.flatnonzero(self._struggles(sums) & (sums["last"] > record.end - ACTIVE_WITHIN))
        return {
            int(
                persons[place]
            ): f"{sums['bad'][place]:.0f} of {sums['count'][place]:.0f} answers were badly received"
            for place in chosen[np.argsort(-sums["last"][chosen])]
        }

    def features(self, record: Record, keys: Array, times: Array) -> Groups:
        tally, whole = _answers(record), record.hindsight and not self.feedback
        window = Window(len(keys), *tally.listed(keys, np.inf, None if whole else self._seen))
        rows, times = window.rows, np.full(len(keys), np.inf) if whole else times
        posted, text = record.time[rows], prose.measure(record.texts("body", rows))
        delay, gaps = posted - record.time[record.thread[rows]], window.gaps(posted)
        groups = {
            "personal": {
                "answers seen": window.total(np.ones(len(rows))),
                "grade": record.profiles["grade"][keys],
                "days from first to last answer": window.total(np.nan_to_num(gaps)),
                "days with an answer": window.total(window.gaps(posted // DAY * DAY) != 0),
            },
            "community": record.contacts.measures(keys, times),
            "textual": prefixed("mean:", {name: window.mean(text[name]) for name in TEXTUAL}),
            "contextual": {
                "hours to answer": np.expm1(window.mean(np.log1p(np.maximum(delay, 0) / HOUR))),
                "words a minute since the question": window.mean(
                    text["words"] * MINUTE / np.maximum(delay, MINUTE)
                ),
            },
        }
        if self.feedback:
            seen_at = np.full(len(rows), np.inf) if record.hindsight else times[window.places]
            votes, deleted = record.reception("votes", rows, seen_at), record.deleted[rows] < seen_at
            if has_deleted_answers(record):
                bad = deleted | (votes["score"] < 0)
            else:
                bad = ((votes["score"] <= 0) & (votes["accept"] == 0)) + 0 * votes["score"]
            groups["community"] |= {
                "share of answers badly received": window.mean(bad * 1.0),
                "accepted answers": window.total(votes["accept"]),
            }
        if not record.hindsight:
            groups[OURS] = {
                **pick(standing(record, keys, times), "questions", "days since first post"),
                "account age in days": ages_of_people(record, keys, times),
                "earlier answers to their questions": window.mean(
                    record.replies.count(record.thread[rows], posted)
                ),
            }
        return groups

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        for feedback in (False, True):
            for answers in (5, 10, 15, 20):
                for share in (0.5, 0.6, 0.7, 0.8, 0.9):
                    yield {"feedback": feedback, "answers": answers, "share": share}
            yield from ({"feedback": feedback, "classifier": name} for name in self.classifiers[1:])
