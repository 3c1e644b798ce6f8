"""A person's standing at a moment: what they had posted, and how it had been received."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.community.data.dataset import Record
from askwho.community.data.post_batch import Sheet

Features = dict[str, Array]


def pick(features: Features, *names: str) -> Features:
    return {name: features[name] for name in names}


def prefixed(prefix: str, features: Features) -> Features:
    return {f"{prefix} {name}": values for name, values in features.items()}


def standing(record: Record, persons: Array, times: Array) -> Features:
    """Somebody whose account is gone looks like a newcomer: its going was not known at the time."""
    posts, votes = record.posts.before(persons, times), record.reception("received", persons, times)
    removed = record.removals.count(persons, times)
    judged = votes["liked"] + votes["disliked"]
    # Stack Overflow's points, where the export's own figure may not be used.
    rebuilt = 5 * votes["score"] + 5 * votes["on_answers"] + 3 * votes["down"] + 15 * votes["accept"]
    reputation = record.profiles["reputation"][persons]
    return {
        "answers": posts["answers"],
        "questions": posts["questions"],
        "share of answers": (posts["answers"] + 0.5) / (posts["count"] + 1),
        "posts in the last week": record.posts.count(persons, times, times - 7 * DAY),
        "posts in the last quarter": record.posts.count(persons, times, times - 91 * DAY),
        "days since first post": np.nan_to_num((times - posts["first"]) / DAY),
        "days since last post": (times - posts["last"]) / DAY,
        "posts closed or deleted": removed if len(record.removals.events) else removed * np.nan,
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


def account_ages(record: Record, persons: Array, authors: list[str | None], times: Array) -> Array:
    """In days. Without join dates, accounts that are numbered in order are as old as the first higher one."""
    numbers = np.array([int(who) if who and who.isdecimal() and len(who) < 16 else np.nan for who in authors])
    highest = record.highest_account
    row = np.minimum(highest.searchsorted(numbers), len(highest) - 1)
    guessed = np.where(highest[row] >= numbers, record.time[row], times)
    joined = record.profiles["joined"][persons]
    return np.maximum(times - np.where(np.isnan(joined), guessed, joined), 0) / DAY


def ages_of_people(record: Record, persons: Array, times: Array) -> Array:
    return account_ages(record, persons, record.people.gather(persons).to_list(), times)


def tag_means(record: Record, sheet: Sheet) -> Features:
    places, tags = record.tags_of(sheet.tags)
    times, counts = sheet.times[places], np.bincount(places, minlength=len(sheet.times))
    month = record.tag_uses.count(tags, times, times - 30 * DAY)
    all_month = record.time.searchsorted(times) - record.time.searchsorted(times - 30 * DAY)
    own = record.tag_answers.count(record.pairs(sheet.persons[places], tags), times)
    divisors = np.where(counts, counts, np.nan)
    return {
        "tags": divisors,
        "tags' share of the month's posts": np.bincount(places, month / (all_month + 1), len(counts))
        / divisors,
        "author's answers in these tags": np.bincount(places, own, len(counts)) / divisors,
    }


def author_features(record: Record, sheet: Sheet, own: Features | None = None) -> Features:
    """What any post task knows of the author and the moment of posting. `own` is their standing."""
    return {
        **prefixed("author's", own or standing(record, sheet.persons, sheet.times)),
        "author's account age in days": account_ages(record, sheet.persons, sheet.authors, sheet.times),
        **tag_means(record, sheet),
        "hour of day (UTC)": sheet.times % DAY / 3600,
    }


class Window:
    """Some posts of each of several people or threads, in time order, to be summed up."""

    def __init__(self, size: int, places: Array, rows: Array) -> None:
        self.size, self.places, self.rows = size, places, rows

    def total(self, values: Array) -> Array:
        """NaN where no value at all is known."""
        if len(values) and np.isnan(values).all():
            return np.full(self.size, np.nan)
        return np.bincount(self.places, np.nan_to_num(values), self.size)

    def mean(self, values: Array) -> Array:
        known = np.bincount(self.places, ~np.isnan(values), self.size)
        return self.total(values) / np.where(known, known, np.nan)

    def spread(self, values: Array) -> Array:
        return np.sqrt(self.mean((values - self.mean(values)[self.places]) ** 2))

    def highest(self, values: Array) -> Array:
        found = np.full(self.size, np.nan)
        np.fmax.at(found, self.places, values)
        return found

    def gaps(self, times: Array) -> Array:
        """The days before each post since the one before it in its group."""
        return np.where(np.diff(self.places, prepend=-1), np.nan, np.diff(times, prepend=0) / DAY)
