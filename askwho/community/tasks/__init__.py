"""The six tasks. Each has a module that defines its instances, labels and features."""

from dataclasses import fields
from typing import Any

from askwho.community.tasks.answers import Answers
from askwho.community.tasks.base import Task
from askwho.community.tasks.difficult import Difficult
from askwho.community.tasks.experts import Experts
from askwho.community.tasks.moderation import Moderation
from askwho.community.tasks.stars import Stars
from askwho.community.tasks.struggling import Struggling
from askwho.errors import InputError

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Answers, Struggling, Stars, Difficult, Experts, Moderation)
}


def make_task(name: str, settings: dict[str, Any]) -> Task:
    """Return the named task with these settings, or raise `InputError` if either is unknown."""
    if name not in TASKS:
        raise InputError(f"unknown task {name!r}: choose one of {', '.join(TASKS)}")
    own = [field.name for field in fields(TASKS[name])]
    if unknown := [setting for setting in settings if setting not in own]:
        raise InputError(f"{name} has no setting {unknown[0]!r}: it has {', '.join(own) or 'none'}")
    return TASKS[name](**settings)
