"""Carries out what people decide for themselves: to pass, pause, mute a topic or stop."""

from datetime import timedelta

from askwho.assignment.candidates import day_at
from askwho.assignment.limits import Preferences
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.links import Choice

PAUSE_DAYS = 14


def apply_choice(dispatcher: Dispatcher, choice: Choice, now: float) -> None:
    """Carry out a choice. A limit is added to those that the person has, and repeating it does no harm."""
    with dispatcher.live.writing():
        person = dispatcher.live.router.index.history.main_id(choice.person)
        if choice.action == "pass":
            dispatcher.pass_on(choice.target, person, now)
            return
        today = day_at(now)
        added = {
            "pause": Preferences(away=((today, today + timedelta(PAUSE_DAYS - 1)),)),
            "mute": Preferences(muted_tags=frozenset([choice.target])),
            "stop": Preferences(opt_out=True),
        }[choice.action]
        dispatcher.set_preferences(person, dispatcher.limits.people.get(person, Preferences()).joined(added))
