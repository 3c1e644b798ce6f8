"""The routing policy: which questions may be sent, and who may be asked.

The service, `sync` and `run --assign` all get their candidates here. Evaluation does not, because its capped
hit rate is defined over everybody.
"""

from collections.abc import Iterator

import numpy as np

from askwho._util.arrays import Array
from askwho._util.text import counted
from askwho._util.time import DAY
from askwho.assignment.accounts import SiteAccounts
from askwho.assignment.backoff import with_backoff
from askwho.assignment.candidates import NO_CANDIDATES, CandidateList, candidate_list, day_at
from askwho.assignment.limits import Limits
from askwho.assignment.roster import Roster
from askwho.index.index import Index
from askwho.index.views.activity import LAST_ANSWER, LAST_POST
from askwho.retrieval.base import Method, slots_of
from askwho.retrieval.evidence import last_active
from askwho.retrieval.query import Query
from askwho.store.assignments import Assignments
from askwho.store.facts import Facts
from askwho.store.holds import hold_reason, is_in_flood
from askwho.store.queues import Notifications
from askwho.store.rounds import Decision

# The outcomes of a round.
ASSIGNED, HELD, FLOOD, NOBODY, BUSY = "assigned", "held", "flood", "nobody", "busy"
HELD_OUT = Decision("holdout", "it was drawn for the holdout")
UNANSWERED = Decision("unanswered", "nobody who was asked has answered")
ALL_BUSY = Decision(BUSY, "everybody who could be asked has reached their daily cap")


def refusal(facts: Facts, question: str, limits: Limits) -> Decision | None:
    """Return why a question must not be routed at all, or None if it may be."""
    if reason := hold_reason(facts, question):
        return Decision(HELD, reason)
    if limits.per_asker and is_in_flood(facts, question, limits.per_asker):
        return Decision(FLOOD, f"its author asked more than {counted(limits.per_asker, 'question')} in a day")
    return None


def decision_for(people: int, why_nobody: Decision | None) -> Decision:
    """Return the result of a round in which so many people were chosen from `Policy.candidates`."""
    return Decision(ASSIGNED, people=people) if people else why_nobody or ALL_BUSY


class Policy:
    """Lists the people who may be asked each question, at one time.

    Args:
        index: The community's index.
        accounts: Who has an account on which site. Its store also holds the roster.
        sent: The earlier assignments.
        limits: The workload limits, with everybody's own.
        time: The time of the assignment, in seconds since 1970.

    Attributes:
        limits: The given limits, with lower caps for those who keep ignoring invitations.
        load: How many questions each person has had today.
    """

    def __init__(
        self, index: Index, accounts: SiteAccounts, sent: Assignments, limits: Limits, time: float
    ) -> None:
        self.index, self.accounts, self.sent, self.time = index, accounts, sent, time
        self.limits, self.load = with_backoff(limits, sent, index, time), sent.load(time)
        self._roster = Roster(accounts.facts, index)
        self._at_cap = slots_of(
            index, [id for id, count in self.load.items() if count >= self.limits.cap(id)]
        )

    def candidates(
        self, question: str, query: Query, method: Method, only: Array | None = None, spare: int = 0
    ) -> tuple[CandidateList, Decision | None]:
        """Rank the people who may be asked a question.

        Args:
            question: The question's id.
            query: Its query, which has not been ranked yet. Its `only` is set here.
            method: The fitted method that ranks people.
            only: If given, the slots of the only people who may be chosen.
            spare: How many extra people to list, in case other questions fill the best ones' caps.

        Returns:
            The candidates, best first, and if there are none the reason.
        """
        listed, slots = self._roster.listed_for(query), np.arange(self.index.slots)
        for allowed, reason in self._conditions(question, query, only, listed):
            if not len(slots := np.intersect1d(slots, allowed)):
                return NO_CANDIDATES, Decision(NOBODY, reason)
        query.only = slots
        # Somebody on the roster may rank below any depth, as they need not have answered yet.
        spare += len(slots) if len(listed) else len(self._at_cap)
        ranked = candidate_list(query, method, self.limits, day_at(self.time), spare=spare)
        # While a large change is left to another process, the index may still hold a forgotten person.
        is_likely = np.isin(ranked.people, self.sent.not_forgotten(ranked.people))
        if ranked.are_chances:
            is_likely &= (ranked.values >= self.limits.min_chance) | np.isin(ranked.slots, listed)
        if not is_likely.any():
            reason = f"nobody who could be asked has a chance of {100 * self.limits.min_chance:g}% to answer"
            return NO_CANDIDATES, Decision(NOBODY, reason)
        is_newcomer = ranked.is_newcomer | np.isin(ranked.slots, self._roster.newcomers(self.time))
        free = ranked._replace(is_newcomer=is_newcomer).where(
            is_likely & ~np.isin(ranked.slots, self._at_cap)
        )
        return free, None if free.people else ALL_BUSY

    def _conditions(
        self, question: str, query: Query, only: Array | None, listed: Array
    ) -> Iterator[tuple[Array, str]]:
        """Yield the slots that meet each condition, and the reason to give if it leaves nobody."""
        index, limits = self.index, self.limits
        slots = np.setdiff1d(np.arange(index.slots), np.r_[index.tombstones, index.slot(query.asker)])
        yield slots, "nobody but the asker has an answer or a document"
        if (on_site := self.accounts.slots(index, question, only)) is not None:
            yield on_site, "nobody to choose from has an account on its site"
        for team in self._roster.teams(query):
            yield team, "it is confined to a team, and nobody in that can be asked"
        if limits.needs_evidence:
            slots = np.union1d(np.flatnonzero(query.expertise.has_evidence), listed)
            yield slots, "nobody who could be asked has written on its subject"
        if limits.active_days:
            days = counted(limits.active_days, "day")
            yield self._active(slots), f"everybody who fits it was silent in the community's last {days}"
        if asked := self.sent.asked(question) + Notifications(self.sent.database).unreached(question):
            yield np.setdiff1d(slots, slots_of(index, asked)), "everybody who could be asked has been tried"
        if away := limits.unavailable(day_at(self.time), query.tags()):
            reason = "everybody who could be asked is away, has opted out or has been ignoring invitations"
            yield np.setdiff1d(slots, slots_of(index, away)), reason

    def _active(self, slots: Array) -> Array:
        """Return those of the slots who are on the roster, were active lately, or have nothing dated."""
        index = self.index
        # Counting from the last answer keeps one new question from making an old export's people inactive.
        end = index.activity.times.array[:, LAST_ANSWER].max() or index.clock
        since, persons = end - self.limits.active_days * DAY, index.person_of[slots]
        is_active = index.activity.times.array[persons, LAST_POST] >= since
        for position in np.flatnonzero(~is_active & (index.activity.documents.array[slots].any(axis=1))):
            last = last_active(index, int(persons[position]))
            is_active[position] = last is None or last >= since
        return np.union1d(slots[is_active], self._roster.members())
