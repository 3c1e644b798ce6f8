"""Features of a person as of a time: what they had posted, and how it had been received."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.community.data.dataset import Dataset
from askwho.community.data.post_batch import PostBatch

Features = dict[str, Array]


def pick(features: Features, *names: str) -> Features:
    return {name: features[name] for name in names}


def prefixed(prefix: str, features: Features) -> Features:
    return {f"{prefix} {name}": values for name, values in features.items()}


def user_features(dataset: Dataset, persons: Array, times: Array) -> Features:
    """Return each person's activity and reputation before their time. Shares have additive smoothing.

    The author of a post whose account was later removed looks like a newcomer, so the removal does not
    leak.
    """
    posts, votes = dataset.posts.before(persons, times), dataset.reception(dataset.received, persons, times)
    removed = dataset.removals.count(persons, times)
    judged = votes["liked"] + votes["disliked"]
    # Reputation is rebuilt with Stack Overflow's points, because the exported figure would leak the future.
    rebuilt = 5 * votes["score"] + 5 * votes["on_answers"] + 3 * votes["down"] + 15 * votes["accept"]
    reputation = dataset.profiles["reputation"][persons]
    return {
        "answers": posts["answers"],
        "questions": posts["questions"],
        "share of answers": (posts["answers"] + 0.5) / (posts["count"] + 1),
        "posts in the last week": dataset.posts.count(persons, times, times - 7 * DAY),
        "posts in the last quarter": dataset.posts.count(persons, times, times - 91 * DAY),
        "days since first post": np.nan_to_num((times - posts["first"]) / DAY),
        "days since last post": (times - posts["last"]) / DAY,
        "posts closed or deleted": removed if len(dataset.removals.events) else removed * np.nan,
        "share of posts closed or deleted": (removed + 0.2) / (posts["questions"] + 2),
        "reputation": np.where(np.isnan(reputation), rebuilt, reputation),
        "up-votes received": votes["up"],
        "down-votes received": votes["down"],
        "accepted answers": votes["accept"],
        "spam reports": votes["spam"],
        "score a post": (votes["score"] + 1) / (posts["count"] + 1),
        "share of down-votes": (votes["down"] + 0.3) / (votes["up"] + votes["down"] + 3),
        "share of posts below zero": (votes["disliked"] + 0.2) / (judged + 2),
        "share of posts above zero": (votes["liked"] + 1) / (posts["count"] + 2),
    }


def account_ages(dataset: Dataset, persons: Array, authors: list[str | None], times: Array) -> Array:
    """Return the age in days of each author's account.

    Without a join date, a numeric id is taken to date from the first post by that id or a higher one.
    """
    numbers = np.array([int(who) if who and who.isdecimal() and len(who) < 16 else np.nan for who in authors])
    maximum = dataset.highest_author_id
    row = np.minimum(maximum.searchsorted(numbers), len(maximum) - 1)
    guessed = np.where(maximum[row] >= numbers, dataset.time[row], times)
    joined = dataset.profiles["joined"][persons]
    return np.maximum(times - np.where(np.isnan(joined), guessed, joined), 0) / DAY


def ages_of_people(dataset: Dataset, persons: Array, times: Array) -> Array:
    return account_ages(dataset, persons, dataset.people.gather(persons).to_list(), times)


def tag_means(dataset: Dataset, batch: PostBatch) -> Features:
    """Return each post's number of tags, their mean popularity, and its author's mean answers in them."""
    positions, tags = dataset.tags_of(batch.tags)
    times, counts = batch.times[positions], np.bincount(positions, minlength=len(batch.times))
    month = dataset.tag_uses.count(tags, times, times - 30 * DAY)
    all_month = dataset.time.searchsorted(times) - dataset.time.searchsorted(times - 30 * DAY)
    own = dataset.tag_answers.count(dataset.pairs(batch.persons[positions], tags), times)
    divisors = np.where(counts, counts, np.nan)
    return {
        "tags": divisors,
        "tags' share of the month's posts": np.bincount(positions, month / (all_month + 1), len(counts))
        / divisors,
        "author's answers in these tags": np.bincount(positions, own, len(counts)) / divisors,
    }


def author_features(dataset: Dataset, batch: PostBatch, own: Features | None = None) -> Features:
    """Return the features of each post's author, tags and hour. `own` reuses computed `user_features`."""
    return {
        **prefixed("author's", own or user_features(dataset, batch.persons, batch.times)),
        "author's account age in days": account_ages(dataset, batch.persons, batch.authors, batch.times),
        **tag_means(dataset, batch),
        "hour of day (UTC)": batch.times % DAY / 3600,
    }


class PostGroups:
    """Posts grouped by person or thread. Each method takes one value for each post.

    Attributes:
        size: The number of groups.
        positions: The group of each post.
        rows: The row of each post in the dataset.
    """

    def __init__(self, size: int, positions: Array, rows: Array) -> None:
        self.size, self.positions, self.rows = size, positions, rows

    def total(self, values: Array) -> Array:
        """Return each group's sum, or NaN for every group if no value at all is known."""
        if len(values) and np.isnan(values).all():
            return np.full(self.size, np.nan)
        return np.bincount(self.positions, np.nan_to_num(values), self.size)

    def mean(self, values: Array) -> Array:
        known = np.bincount(self.positions, ~np.isnan(values), self.size)
        return self.total(values) / np.where(known, known, np.nan)

    def std(self, values: Array) -> Array:
        return np.sqrt(self.mean((values - self.mean(values)[self.positions]) ** 2))

    def maximum(self, values: Array) -> Array:
        found = np.full(self.size, np.nan)
        np.fmax.at(found, self.positions, values)
        return found

    def minimum(self, values: Array) -> Array:
        return -self.maximum(-values)

    def gaps(self, times: Array) -> Array:
        """Return the days since each post's predecessor in its group, or NaN for the first."""
        return np.where(np.diff(self.positions, prepend=-1), np.nan, np.diff(times, prepend=0) / DAY)
