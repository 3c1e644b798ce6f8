"""The routes that read and change the roster."""

import time
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, Field

from askwho._util.text import shortened
from askwho.assignment.roster import change_roster_line, roster_listing, set_roster
from askwho.dispatch.live_index import LiveIndex
from askwho.service import schemas
from askwho.store.roster import RosterLine, roster_lines


class RosterChange(schemas.Strict):
    name: schemas.Text | None = Field(None, description="the name to show, if the community has none")
    add_topics: schemas.Tags = Field([])
    remove_topics: schemas.Tags = Field([])
    add_teams: schemas.Tags = Field([])
    remove_teams: schemas.Tags = Field([])


class RosterMember(BaseModel):
    id: str
    name: str
    topics: list[str]
    teams: list[str]


def add_roster(app: FastAPI, live: LiveIndex) -> None:
    @app.get("/v1/roster", response_model=list[schemas.RosterLine])
    async def roster() -> Any:
        """The roster, which confines tags to teams and adds newcomers with their topics."""
        return roster_listing(live.facts)

    @app.put("/v1/roster", response_model=list[schemas.RosterLine])
    async def replace_roster(lines: list[schemas.RosterLine]) -> Any:
        """Replace the whole roster."""
        given = [RosterLine(**line.model_dump()) for line in lines]
        with live.writing():
            set_roster(live.facts, live.router.people, given, time.time())
        live.cached.catch_up()
        return await roster()

    @app.get("/v1/roster/people", response_model=list[RosterMember])
    async def members() -> Any:
        """The roster, with the name that each person has in the community."""
        return [
            {
                "id": line.person,
                "name": shortened(live.router.people.describe(line.person).name),
                "topics": line.topics,
                "teams": line.teams,
            }
            for line in roster_lines(live.facts)
        ]

    @app.patch("/v1/roster/people/{id:path}", response_model=list[RosterMember])
    async def change_line(id: schemas.Id, change: RosterChange) -> Any:
        """Add or remove some of one person's topics and teams. With none left, they leave the roster."""
        added = RosterLine(id, change.name, change.add_topics, change.add_teams)
        removed = RosterLine(id, None, change.remove_topics, change.remove_teams)
        with live.writing():
            change_roster_line(live.facts, live.router.people, added, removed, time.time())
        live.cached.catch_up()
        return await members()
