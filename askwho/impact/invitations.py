"""Counts what became of the invitations, in all, by person and by topic."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from askwho._util.text import shortened
from askwho.assignment.recording import own_limits
from askwho.index.analysis.analyser import fold
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT, pack
from askwho.store.assignments import Assignments
from askwho.store.facts import Facts
from askwho.store.schema import POSTS

# When each person answered a question, in seconds since 1970, by the question's id and then the person's.
AnswerTimes = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Counts:
    """Invitations, those after which the invited person answered, and those that they passed on."""

    invitations: int
    answers: int
    passes: int


@dataclass(frozen=True)
class TotalCounts(Counts):
    """`opt_outs` is the number of people who have asked never to be invited."""

    opt_outs: int


@dataclass(frozen=True)
class PersonCounts(Counts):
    id: str
    name: str
    opted_out: bool


@dataclass(frozen=True)
class TopicCounts(Counts):
    """One tag's counts. `topic` is None for questions without tags.

    `opt_outs` is the number of people who have muted the tag, or were invited under it and have opted out.
    """

    topic: str | None
    opt_outs: int


class _Invitation(NamedTuple):
    person: str
    answered: bool
    passed: bool


def count_invitations(
    index: Index, facts: Facts, answers: AnswerTimes
) -> tuple[TotalCounts, list[PersonCounts], list[TopicCounts]]:
    """Return the counts in all, by person and by topic. The most invited come first."""
    issued, limits = Assignments(facts).issued(), own_limits(facts)
    posts = facts.current(POSTS, {each.question for each in issued})
    opted_out = {index.history.main_id(id) for id, own in limits.items() if own.is_never_asked}
    muted_by = defaultdict(set)
    for id, own in limits.items():
        for tag in own.muted_tags:
            muted_by[tag].add(index.history.main_id(id))

    by_person: dict[str, list[_Invitation]] = defaultdict(list, {id: [] for id in opted_out})
    by_topic: dict[str | None, list[_Invitation]] = defaultdict(list, {tag: [] for tag in muted_by})
    for question, account, assigned_at, passed in issued:
        person, post = index.history.main_id(account), posts.get(question)
        answered = answers.get(question, {}).get(person, -np.inf) >= assigned_at / 1000
        invitation = _Invitation(person, answered, passed)
        by_person[person].append(invitation)
        tags: set[str | None] = set(fold(json.loads(post.tags))) if post and post.tags else set()
        for topic in tags or {None}:
            by_topic[topic].append(invitation)

    names = _names(index, list(by_person))
    people = [PersonCounts(*_count(own), id, names[id], id in opted_out) for id, own in by_person.items()]
    topics = [
        TopicCounts(*_count(own), tag, len(muted_by[tag or ""] | opted_out & {each.person for each in own}))
        for tag, own in by_topic.items()
    ]
    return (
        TotalCounts(*_count([each for own in by_person.values() for each in own]), len(opted_out)),
        sorted(people, key=lambda person: (-person.invitations, person.id)),
        sorted(topics, key=lambda topic: (-topic.invitations, topic.topic or "")),
    )


def _count(invitations: Sequence[_Invitation]) -> tuple[int, int, int]:
    return (
        len(invitations),
        sum(each.answered for each in invitations),
        sum(each.passed for each in invitations),
    )


def _names(index: Index, ids: Sequence[str]) -> dict[str, str]:
    """Return the name to show for each main id, which is the id itself if the index does not know it."""
    persons = index.history.people.find(pack(ids))
    is_known = persons != ABSENT
    known = dict(zip(compress(ids, is_known), index.history.names(persons[is_known]), strict=True))
    return {id: shortened(known.get(id, id)) for id in ids}
