"""Turns limits that name people in any way into limits by id."""

from dataclasses import replace

from askwho._util.progress import logger
from askwho.assignment.limits import Limits, Preferences
from askwho.retrieval.people.resolver import PersonResolver


def resolve_limits(limits: Limits, resolver: PersonResolver) -> Limits:
    """Return the limits with an id for each person. If somebody is given twice, the stricter limit holds.

    Raises:
        InputError: A name fits several people, or an opt-out or a cap of 0 fits nobody. Any other limit
            for somebody unknown is left out with a note.
    """
    people: dict[str, Preferences] = {}
    for text, own in limits.people.items():
        if (id := resolver.resolve(text) if own.is_never_asked else resolver.find(text)) is None:
            logger.info("The index has nobody with the id or name %r, so their limits are not used.", text)
        else:
            people[id] = own.joined(people.get(id, Preferences()))
    return replace(limits, people=people)
