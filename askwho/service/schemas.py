"""The request and response bodies of the API, as Pydantic models."""

import math
from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _whole(value: object) -> object:
    """Turn a float such as 12.0 into an integer, so that it gives the same id as it does in a table."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _is_empty(cell: object) -> bool:
    return cell == "" or (isinstance(cell, float) and math.isnan(cell))


Id = Annotated[str, Field(min_length=1, max_length=1000, coerce_numbers_to_str=True), BeforeValidator(_whole)]
Timestamp = Annotated[
    str, Field(max_length=100, coerce_numbers_to_str=True, examples=["2027-01-02T09:30:00Z"])
]
Count = Annotated[int, Field(ge=-(2**53), le=2**53)]
Text = Annotated[str, Field(max_length=2**20, coerce_numbers_to_str=True)]
MAX_TAGS, MAX_ABSENCES = 1000, 100
Tags = Annotated[list[Text], Field(max_length=MAX_TAGS)]
# Methods that are fitted on first use are left out, as fitting would block every other request.
MethodName = Literal["router", "qrec", "tfidf", "bm25", "lda", "white", "active", "recent", "random"]


class Strict(BaseModel):
    """A body in which an unknown field is an error, so that a misspelt opt-out is not silently lost."""

    model_config = ConfigDict(extra="forbid")


class Community(BaseModel):
    name: str


class Problem(BaseModel):
    detail: str


class Post(BaseModel):
    """A row of the posts table. Other fields are ignored."""

    id: Id
    parent_id: Id | Literal[""] | None = Field(None, description="null for a question")
    author: Id | Literal[""] | None = None
    created_at: Timestamp
    title: Text | None = None
    body: Text | None = None
    tags: Tags | Text | None = None
    author_name: Text | None = None
    url: Text | None = None
    score: Count | None = None
    accepted: bool | None = None
    views: Count | None = None
    comments: Count | None = None
    favorites: Count | None = None
    updated_at: Timestamp | None = None
    closed_at: Timestamp | None = None
    deleted_at: Timestamp | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_empty_cells(cls, row: object) -> object:
        """Drop missing values, which are empty text in a row from a CSV file and NaN in one from pandas."""
        if isinstance(row, dict):
            return {name: cell for name, cell in row.items() if not _is_empty(cell)}
        return row


class Question(Strict):
    title: Text
    body: Text | None = None
    tags: Tags | Text | None = None
    asker: Id | Literal[""] | None = None
    k: int = Field(10, ge=1, le=1000)
    at: Timestamp | None = Field(None, description="by default now")
    method: MethodName | None = None
    only: list[Id] | None = None
    exclude: list[Id] | None = None
    links: bool = Field(False, description="add each person's matching questions")
    evidence: bool = Field(True, description="false leaves out each person's `evidence`, which is faster")


class Link(BaseModel):
    id: str
    title: str
    url: str | None


class CitedPost(Link):
    date: str | None = Field(description="its UTC day; null for an undated document")
    passage: str = Field(description="its best-matching sentences as plain text, or else the title")


class Reason(BaseModel):
    kind: Literal["topic", "documents", "no_topic", "activity", "timing", "asker", "other"]
    text: str
    posts: list[CitedPost]


class Answerer(BaseModel):
    id: str
    name: str
    score: float
    reasons: list[str]
    chance: float | None
    evidence: list[Reason] = Field([], description="the same reasons as data")
    matches: list[Link] = Field([], description="with `links`")


class Answerers(BaseModel):
    answerers: list[Answerer]
    note: str | None


class Assigned(BaseModel):
    assigned: list[Answerer] = Field(description="those whom this request sent the question to")


class Receipt(Assigned):
    id: str
    outcome: Literal["new", "edited", "deleted", "repeated", "ignored"]


class HookReceipt(BaseModel):
    redelivery: bool
    posts: list[Receipt]


class Absence(Strict):
    """UTC days, both included. Either end may be left open."""

    first: date | None = None
    last: date | None = None


class OwnLimits(Strict):
    daily_cap: int | None = Field(None, ge=0, le=10**6, description="null for the service's own")
    away: list[Absence] = Field([], max_length=MAX_ABSENCES)
    muted_tags: Tags = []
    opt_out: bool = False


class Assignee(BaseModel):
    id: str
    name: str
    sent_at: str
    passed: bool


class Round(BaseModel):
    decided_at: str
    outcome: Literal[
        "assigned", "nobody", "busy", "held", "flood", "holdout", "unanswered", "invited", "undone"
    ]
    reason: str | None = Field(description="why nobody was asked")
    people: int = Field(description="how many were asked")


class Routing(BaseModel):
    people: list[Assignee]
    held: str | None = Field(description="why it must not be routed, if it must not")
    rounds: list[Round]


class OpenQuestion(Routing, Link):
    asked_at: str


class RosterLine(Strict):
    person: Id
    name: Text | None = None
    topics: Tags = Field([], description="the tags and phrases that they know about")
    teams: Tags = Field([], description="the tags whose questions go only to those who list them here")


class OpenQuestions(BaseModel):
    total: int
    questions: list[OpenQuestion]


class Delivery(BaseModel):
    id: str
    status: Literal["waiting", "retrying", "failed"]
    question: str
    person: str | None
    created_at: str
    attempts: int
    cause: str | None


class Load(BaseModel):
    id: str
    name: str
    today: int
    week: int
    daily_cap: int


class Health(BaseModel):
    status: Literal["ok"]
