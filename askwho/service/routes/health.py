"""The route of the community-health lists."""

import time
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, Field

from askwho.service.health_lists import HealthLists


class HealthFinding(BaseModel):
    id: str
    name: str = Field(description="The post's title, or the person's name.")
    url: str | None
    chance: float | None = Field(description="Null if there were too few cases to learn from.")
    reasons: list[str]


class HealthList(BaseModel):
    task: str
    heading: str
    about_people: bool
    label: str | None = Field(description="What the findings are likely to be.")
    notes: list[str]
    unavailable: str | None = Field(description="Why this community cannot have the list.")
    findings: list[HealthFinding]


class CommunityHealth(BaseModel):
    made_at: str | None = Field(description="When the facts were read. Null until all six lists are made.")
    making: bool = Field(description="Whether new lists are being made.")
    failed: bool = Field(description="Whether the latest attempt failed. The log has the cause.")
    lists: list[HealthList] = Field(description="While the first ones are being made, those that are ready.")


def add_health(app: FastAPI, lists: HealthLists) -> None:
    @app.get("/v1/community/health", response_model=CommunityHealth)
    async def community_health() -> Any:
        """The posts and people that need a look. It answers at once, and starts any lists that are due."""
        return lists.current(time.time())
