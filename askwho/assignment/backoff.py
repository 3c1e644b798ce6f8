"""Asking less of the people who keep ignoring invitations."""

from askwho._util.time import DAY
from askwho.assignment.limits import Limits, Preferences
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import LAST_ANSWER
from askwho.store.assignments import Assignments

# Somebody with this many ignored invitations in a row is sent at most one question every `PAUSE`.
MAX_IGNORED = 5
PAUSE = 7 * DAY
# An invitation counts as ignored from the first of these ages, and no longer counts from the second.
IGNORED_AFTER, FORGIVEN_AFTER = 2 * DAY, 30 * DAY


def with_backoff(limits: Limits, sent: Assignments, index: Index, time: float) -> Limits:
    """Return the limits with a lower cap for those who keep ignoring invitations.

    An answer to any question, or a pass, clears the invitations that came before it.
    """
    caps = {}
    for person, invited_at in sent.since_last_pass(time - FORGIVEN_AFTER, time).items():
        if len(invited_at) < MAX_IGNORED or (number := index.person(person)) == ABSENT:
            continue
        last_answer = index.activity.times.array.item(number, LAST_ANSWER)
        if sum(last_answer < each <= time - IGNORED_AFTER for each in invited_at) >= MAX_IGNORED:
            caps[person] = Preferences(min(int(max(invited_at) <= time - PAUSE), limits.cap(person)))
    return limits.with_people(caps)
