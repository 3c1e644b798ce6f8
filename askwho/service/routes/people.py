"""The routes for people, their limits and the roster."""

import time
from typing import Any

from fastapi import FastAPI

from askwho.assignment.limits import Preferences
from askwho.assignment.roster import roster_listing, set_roster
from askwho.dispatch.dispatcher import Dispatcher
from askwho.errors import InputError
from askwho.retrieval.people.profile import Person
from askwho.service import schemas
from askwho.service.errors import NotFoundError
from askwho.store.roster import RosterLine


def add_people(app: FastAPI, dispatcher: Dispatcher) -> None:
    live = dispatcher.live

    @app.get("/v1/people/{id:path}")
    async def person(id: str) -> Person:
        """A person's topics and activity, by id or by name."""
        try:
            return live.router.person(id)
        except InputError as error:
            raise NotFoundError(str(error)) from None

    def limits_key(text: str) -> str:
        """Return a person's id. Somebody unknown may yet post, so the text is then taken as their id."""
        return live.router.people.find(text) or text

    @app.get("/v1/limits/{id:path}", response_model=schemas.OwnLimits)
    async def limits(id: str) -> Any:
        """A person's own limits."""
        return live.router.preferences.get(limits_key(id), Preferences()).as_json()

    @app.put("/v1/limits/{id:path}", response_model=schemas.OwnLimits)
    async def set_limits(id: str, own: schemas.OwnLimits) -> Any:
        """Replace a person's own limits. The command line honours them too."""
        wanted = Preferences.from_json(own.model_dump(mode="json"))
        id = live.router.people.resolve(id) if wanted.is_never_asked else limits_key(id)
        dispatcher.set_preferences(id, wanted)
        return await limits(id)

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
