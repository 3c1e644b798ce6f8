"""Which questions do many people have, and find hard? From Hoda and Rai, who tell them by their views."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY, HOUR
from askwho.community.data.dataset import Record, numbers_of
from askwho.community.data.post_batch import Sheet
from askwho.community.features import readability as prose
from askwho.community.features.hashing import Words
from askwho.community.features.matrix import Groups
from askwho.community.features.user import Window, author_features, pick
from askwho.community.tasks.base import OURS, Cases, Task, main_tags, recent_posts, require_within, within_tag
from askwho.sources import Posts

JUDGED_AFTER = 2 * DAY


def above_spread(values: Array, groups: Array) -> Array:
    """The paper's threshold for everything: the standard deviation of a value's group."""
    window = Window(groups.max(initial=0) + 1, groups, groups)
    return np.asarray(values > window.spread(values)[groups])


def z_scores(record: Record, persons: Array, times: Array) -> Array:
    """As the paper defines it: the share of a person's posts that are answers."""
    posts = record.posts.before(persons, times)
    return posts["answers"] / np.maximum(posts["count"], 1)


def difficulty(record: Record, rows: Array, basis: int = 1) -> tuple[Array, Array]:
    """Labels, and when each was settled. Views grow with age, so only hindsight compares across months."""
    months = record.time[rows].astype("datetime64[s]").astype("datetime64[M]")
    groups = np.unique(months, return_inverse=True)[1] * (not record.hindsight)
    hard = above_spread(record.views[rows], groups)
    if basis == 2:
        hard &= above_spread(np.nan_to_num(numbers_of(record.table["favorites"])[rows]), groups)
    return np.where(np.isnan(record.views[rows]), np.nan, hard), (months + 1).astype("datetime64[s]").astype(
        float
    )


@dataclass(frozen=True)
class Difficult(Task):
    """`basis` 1 is by views, 2 by views and favourites."""

    basis: int = 1
    tag: str | None = None

    name = "difficult"
    rule_of_thumb = "answers", 1

    def __post_init__(self) -> None:
        require_within("basis", self.basis, 1, 2)

    def scope(self, posts: Posts) -> Posts:
        return within_tag(posts, self.tag)

    def label(self, record: Record) -> str:
        among = "all questions'" if record.hindsight else "its month's"
        return (
            f"a question whose views{' and favourites' * (self.basis - 1)} exceed {among} standard deviation"
        )

    def cases(self, record: Record) -> Cases:
        for column in ("views", "favorites")[: self.basis]:
            record.require(column, "questions", "a question's difficulty is told from that")
        rows = np.flatnonzero(record.is_question)
        return Cases(rows, record.time[rows] + JUDGED_AFTER, *difficulty(record, rows, self.basis))

    def current(self, record: Record, is_new: Array | None = None) -> tuple[Array, Array]:
        rows, times = recent_posts(record, record.is_question, is_new)
        return rows, times + JUDGED_AFTER

    def features(self, record: Record, keys: Array, times: Array) -> Groups:
        times = np.full(len(keys), np.inf) if record.hindsight else times
        sheet, window = Sheet.of(record, keys), Window(len(keys), *record.replies.listed(keys, times))
        rows, places = window.rows, window.places
        delays = (record.time[rows] - sheet.times[places]) / HOUR
        lengths = np.diff(Words.of([None] * len(rows), record.texts("body", rows)).ends, prepend=0)
        z = z_scores(record, record.person[rows], times[places])
        is_first = (
            record.own_replies.count(record.pairs(record.person[rows], keys[places]), record.time[rows]) == 0
        )
        past = record.lexicon.look_back(Words.of(sheet.titles, sheet.bodies), sheet.times)
        votes, answers = record.reception("votes", keys, times), window.total(np.ones(len(rows)))
        high_z = above_spread(z, places)
        groups = {
            "question": {
                "score": votes["score"],
                "comments": record.comments(keys, times),
                "asker's Z-score": z_scores(record, sheet.persons, times),
                "rarity of its words": past["rarity"],
            },
            "responses": {
                "hours to the first answer": -window.highest(-delays),
                "answers": answers,
                "share of long answers": window.mean(
                    np.where(lengths, above_spread(lengths * 1.0, places), np.nan)
                ),
                "share of answers with a high Z-score": window.mean(high_z * 1.0),
                "answerers with a high Z-score, for each answer": window.mean((high_z & is_first) * 1.0),
            },
        }
        if not record.hindsight:
            on_answers = record.reception("answer_votes", keys, times)
            experience = record.posts.before(record.person[rows], record.time[rows])["answers"]
            groups[OURS] = {
                **author_features(record, sheet),
                **pick(prose.measure(sheet.titles), "characters", "starts with a question word"),
                "hours to the last answer": window.highest(delays),
                "answers by newcomers": window.total((experience < 2) * 1.0),
                "answers in the first hours": window.total((delays < 4) * 1.0),
                "most answers by one of its answerers": window.highest(experience),
                "is closed": record.closed[keys] < times,
                "down-votes": votes["down"],
                "favourites": votes["favorite"],
                "answers' score": on_answers["score"],
                "has an accepted answer": on_answers["accept"],
                "likeness to an earlier question": past["likeness"],
            }
        return groups

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        for tag in main_tags(posts):
            for basis in (1, 2):
                yield from ({"tag": tag, "basis": basis, "train_share": share} for share in (None, 0.1))
