"""Reads the draws, invitations and answers of an index, and measures the effect of routing."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from askwho._util.time import HOUR
from askwho.impact.invitations import AnswerTimes, count_invitations
from askwho.impact.results import Arm, Impact
from askwho.impact.survival import DAY_HOURS, WEEK_HOURS, Outcomes, answered_within, curves, primary_test
from askwho.index.corpus.event_log import ANSWERED, live_events
from askwho.index.index import Index
from askwho.index.structures.string_pool import pack
from askwho.persistence.naming import community_name
from askwho.router import Router
from askwho.store.arms import Arms, Draw
from askwho.store.assignments import Assignments
from askwho.store.rows import iso_time
from askwho.store.schema import milliseconds


def measure_impact(source: Router | str | os.PathLike[str]) -> Impact:
    """Compare routed with held-out questions, and count what became of the invitations.

    Args:
        source: An index's folder, or a router that was loaded from one.

    Returns:
        The figures. They reach as far as the index's last post, as nothing is known of the time since.
    """
    cached = (source if isinstance(source, Router) else Router.load(source)).cached
    index, facts = cached.fitted.index, cached.facts
    draws, end = Arms(facts).draws(), min(index.last_post_at, time.time())
    answers = _answer_times(
        index, {draw.question for draw in draws} | Assignments(facts).first_times().keys()
    )
    drawn = _outcomes(draws, answers, end)
    # Such a question looked open only because the index was behind. That cannot depend on its arm.
    outcomes = drawn.where(drawn.answered_after >= 0)
    longest = max(
        (min(each.arm(arm).followed.max() for arm in (False, True)) for each in outcomes.strata()), default=0
    )
    both = curves(outcomes, min(longest, WEEK_HOURS)) if longest else None
    routed, held_out = (
        Arm(len(arm.share), int(arm.is_answered.sum()), both[place].median() if both else None)
        for place, arm in enumerate((outcomes.arm(False), outcomes.arm(True)))
    )
    total, people, topics = count_invitations(index, facts, answers)
    return Impact(
        community=community_name(cached),
        as_of=iso_time(milliseconds(end if np.isfinite(end) else 0)),
        test=primary_test(outcomes),
        holdout_shares=list(dict.fromkeys(outcomes.share.tolist())),
        routed=routed,
        held_out=held_out,
        answered_before_draw=len(drawn.share) - len(outcomes.share),
        within_day=answered_within(outcomes, DAY_HOURS),
        within_week=answered_within(outcomes, WEEK_HOURS),
        total=total,
        people=people,
        topics=topics,
        curves=both,
    )


def _answer_times(index: Index, questions: Collection[str]) -> AnswerTimes:
    """Return when each person answered these questions. Remarks and the asker's replies are not answers."""
    history = index.history
    events = live_events(index.events, ANSWERED, "question_row", "author", "time")
    threads = history.posts.array["id"][events["question_row"]]
    wanted = np.isin(threads, history.ids.find(pack(questions)))
    ids, people = history.ids.take(threads[wanted]), history.people.take(events["author"][wanted])
    times: dict[str, dict[str, float]] = defaultdict(dict)
    for question, person, answered_at in zip(ids, people, events["time"][wanted].tolist(), strict=True):
        times[question][person] = answered_at
    return times


def _outcomes(draws: Sequence[Draw], answers: AnswerTimes, end: float) -> Outcomes:
    drawn_at = np.array([draw.drawn_at / 1000 for draw in draws])
    first = np.array([min(answers.get(draw.question, {}).values(), default=np.inf) for draw in draws])
    return Outcomes(
        held_out=np.array([draw.held_out for draw in draws], bool),
        share=np.array([draw.share for draw in draws]),
        answered_after=(first - drawn_at) / HOUR,
        followed=np.maximum(end - drawn_at, 0) / HOUR,
    )
