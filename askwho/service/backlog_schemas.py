"""The request and response bodies of the backlog's routes."""

from typing import Literal

from pydantic import BaseModel, Field

from askwho.dispatch.backlog import State
from askwho.service.schemas import Assigned, Id, Link, Round, Strict


class Action(Strict):
    question: Id
    delay: float = Field(0, ge=0, le=600, description="seconds that notifications wait, to allow an undo")


class PersonAction(Action):
    person: Id


class Outcome(Assigned):
    reason: str | None = Field(None, description="why nobody was assigned; only if nobody was")


class Named(BaseModel):
    id: str
    name: str


class Invited(BaseModel):
    invited: Named


class Undo(Strict):
    question: Id
    people: list[Id] = Field([], max_length=1000, description="the ids of those whom the action assigned")
    passer: Id | None = Field(None, description="the id of the person who passed, to undo a pass")


class Undone(BaseModel):
    withdrawn: list[Named]
    notified: list[Named] = Field(description="they stay assigned, because their notification has gone")


class DeliveryState(BaseModel):
    status: Literal["waiting", "sending", "retrying", "sent", "failed", "withdrawn"]
    at: str = Field(description="when it is due, or else when it ended")
    channel: str | None
    cause: str | None


class AskedPerson(Named):
    sent_at: str | None = Field(description="null for somebody who could not be reached")
    outcome: Literal["answered", "passed", "failed", "no_reply"]
    delivery: DeliveryState | None = Field(description="null if askwho made no notification")


class Answer(Named):
    at: str


class BacklogQuestion(Link):
    asked_at: str
    tags: list[str]
    state: State
    held: str | None
    people: list[AskedPerson]
    rounds: list[Round]
    fallback: DeliveryState | None
    answers: list[Answer]


class TopicCount(BaseModel):
    topic: str
    questions: int


class Backlog(BaseModel):
    total: int
    states: dict[State, int]
    topics: list[TopicCount]
    questions: list[BacklogQuestion]
