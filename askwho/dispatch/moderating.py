"""What a moderator does by hand: inviting a person of their own choice, and undoing an action.

Call `invite` and `undo` within `live.writing()`. Times are seconds since 1970.
"""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from askwho.assignment.candidates import day_at
from askwho.assignment.limits import Preferences
from askwho.assignment.policy import HELD_OUT
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.errors import ConflictError
from askwho.retrieval.results import Answerers
from askwho.store.arms import Arms
from askwho.store.merges import Merges
from askwho.store.queues import Delivery
from askwho.store.rounds import Decision

SUGGESTIONS, SUGGESTION_DEPTH = 5, 30
INVITED = Decision("invited", people=1)
UNDONE = Decision("undone", "a moderator took back an assignment")
# Once an attempt has begun, the message may have arrived even if no confirmation came back.
_MAY_HAVE_ARRIVED = ("sending", "retrying", "sent")


class Undone(NamedTuple):
    """The ids of those whose assignment was withdrawn, and of those who keep it as they may have heard."""

    withdrawn: list[str]
    notified: list[str]


def invite(dispatcher: Dispatcher, question: str, person: str, now: float) -> str:
    """Assign a question to somebody given by id or name, and return their id.

    The moderator's choice replaces the ranking and the routing policy, but not the person's own limits.

    Raises:
        ConflictError: The question or the person must not be asked. The message says why.
    """
    dispatcher.require_open(question)
    if Arms(dispatcher.live.facts).holds_out(question, 0, now):
        raise ConflictError(f"nobody may be asked that question, because {HELD_OUT.reason}")
    person = dispatcher.live.router.people.resolve(person)
    if obstacle := _obstacle(dispatcher, question, person, now):
        raise ConflictError(f"{dispatcher.name(person)} was not invited, because they {obstacle}")
    dispatcher.assignments.record(question, [person], now)
    dispatcher.rounds.record(question, INVITED, now)
    dispatcher.notify(question, person, now)
    return person


def suggestions(dispatcher: Dispatcher, question: str, now: float) -> Answerers:
    """Return the best-ranked people who can be invited, those who have written on the subject first."""
    dispatcher.require_open(question)
    query = dispatcher.query(question, now)
    ranked = dispatcher.live.router.answerers(query, SUGGESTION_DEPTH)
    knows = query.expertise.has_evidence[ranked.slots]
    places = sorted(range(len(knows)), key=lambda place: not knows[place])
    free = (place for place in places if not _obstacle(dispatcher, question, ranked.ids[place], now))
    return ranked.only(list(islice(free, SUGGESTIONS)))


def _obstacle(dispatcher: Dispatcher, question: str, person: str, now: float) -> str | None:
    """Return why a person must not be invited, as words that follow "they", or None."""
    router, sent, limits = dispatcher.live.router, dispatcher.assignments, dispatcher.limits
    own, query = limits.people.get(person, Preferences()), dispatcher.query(question, now)
    muted = ", ".join(sorted(own.muted_tags.intersection(query.tags())))
    obstacles = {
        "have asked to be forgotten": not sent.not_forgotten([person]),
        "asked this question": router.index.person(person) == query.asker,
        "have been asked this question already": person in sent.asked(question),
        "have opted out": own.is_never_asked,
        f"have muted {muted}": bool(muted),
        "are away today (UTC)": person in limits.unavailable(day_at(now)),
        "have no account on this question's site": router.site_accounts.account(person, question) is None,
        "have no access to this question": not router.site_accounts.can_see(person, question),
        f"have reached their daily cap of {limits.cap(person)}": sent.load(now)[person] >= limits.cap(person),
    }
    return next((words for words, applies in obstacles.items() if applies), None)


def undo(
    dispatcher: Dispatcher, question: str, people: Sequence[str], passer: str | None, now: float
) -> Undone:
    """Take back assignments, and the pass that led to them if there was one. Repeating it does no harm.

    Somebody whose notification may have arrived stays assigned, so that they are not asked twice and their
    links keep working.

    Args:
        dispatcher: The service's dispatcher.
        question: The question's id.
        people: The ids of those whom the action assigned.
        passer: The id of the person whose pass is undone, or None.
        now: The present.
    """
    dispatcher.live.require_question(question)
    asked, result = dispatcher.assignments.asked(question), Undone([], [])
    for person in filter(asked.__contains__, dict.fromkeys(people)):
        if any(each.status in _MAY_HAVE_ARRIVED for each in _deliveries(dispatcher, question, person)):
            result.notified.append(person)
            continue
        for account in Merges(dispatcher.live.facts).accounts_of(person):
            dispatcher.notifications.cancel(question, account)
            dispatcher.assignments.remove(question, account)
        result.withdrawn.append(person)
    if passer in dispatcher.assignments.asked(question):
        dispatcher.assignments.undo_pass(question, passer)
        # The outbox drops the notification of somebody who has passed.
        if {each.status for each in _deliveries(dispatcher, question, passer)} == {"withdrawn"}:
            dispatcher.notify(question, passer, now)
    if result.withdrawn:
        dispatcher.rounds.record(question, UNDONE, now)
        if not dispatcher.assignments.asked(question):
            dispatcher.follow_ups.remove_started(question)
    return result


def _deliveries(dispatcher: Dispatcher, question: str, person: str) -> list[Delivery]:
    accounts = Merges(dispatcher.live.facts).accounts_of(person)
    return [each for each in dispatcher.notifications.of_question(question) if each.person in accounts]
