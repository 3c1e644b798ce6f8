"""The routes that find and describe people, and read and change their limits."""

from typing import Annotated, Any

from fastapi import FastAPI, Query
from pydantic import Field

from askwho._util.text import listed
from askwho.assignment.limits import Preferences
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.errors import NotFoundError
from askwho.errors import InputError
from askwho.index.analysis.analyser import fold
from askwho.retrieval.people.profile import Person, PersonSummary, summarise
from askwho.service import schemas


class LimitsChange(schemas.Strict):
    """A change to a person's limits. Whatever it does not name stays as it is."""

    daily_cap: int | None = Field(None, ge=0, le=10**6, description="null for the service's own")
    opt_out: bool = False
    add_away: list[schemas.Absence] = Field([], max_length=schemas.MAX_ABSENCES)
    remove_away: list[schemas.Absence] = Field([], max_length=schemas.MAX_ABSENCES)
    add_muted_tags: schemas.Tags = Field([])
    remove_muted_tags: schemas.Tags = Field([])

    def applied_to(self, own: Preferences) -> Preferences:
        """Return the preferences after this change."""
        given, before = self.model_dump(mode="json"), own.as_json()
        away = [days for days in before["away"] if days not in given["remove_away"]]
        for days in given["add_away"]:
            if days not in away:
                away.append(days)
        tags = own.muted_tags.difference(fold(listed(self.remove_muted_tags))).union(self.add_muted_tags)
        if len(away) > schemas.MAX_ABSENCES or len(tags) > schemas.MAX_TAGS:
            raise InputError("this person would have too many absences or muted tags: remove some first")
        values = self.model_dump(include={"daily_cap", "opt_out"}, exclude_unset=True)
        return Preferences.from_json(before | values | {"away": away, "muted_tags": tags})


def add_people(app: FastAPI, dispatcher: Dispatcher) -> None:
    live = dispatcher.live

    @app.get("/v1/people")
    async def search_people(
        q: Annotated[str, Query(max_length=1000)], limit: Annotated[int, Query(ge=1, le=50)] = 10
    ) -> list[PersonSummary]:
        """List the people whose name or id is, begins with, contains or resembles `q`, in that order."""
        return [summarise(live.router.index, match) for match in live.router.people.search(q, limit)]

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

    def own_limits(text: str) -> Preferences:
        return live.router.preferences.get(limits_key(text), Preferences())

    def store_limits(text: str, wanted: Preferences) -> dict[str, Any]:
        id = live.router.people.resolve(text) if wanted.is_never_asked else limits_key(text)
        dispatcher.set_preferences(id, wanted)
        return own_limits(id).as_json()

    @app.get("/v1/limits/{id:path}", response_model=schemas.OwnLimits)
    async def limits(id: str) -> Any:
        """A person's own limits."""
        return own_limits(id).as_json()

    @app.put("/v1/limits/{id:path}", response_model=schemas.OwnLimits)
    async def set_limits(id: str, own: schemas.OwnLimits) -> Any:
        """Replace a person's own limits. The command line honours them too."""
        return store_limits(id, Preferences.from_json(own.model_dump(mode="json")))

    @app.patch("/v1/limits/{id:path}", response_model=schemas.OwnLimits)
    async def change_limits(id: str, change: LimitsChange) -> Any:
        """Change some of a person's own limits, and keep the others."""
        return store_limits(id, change.applied_to(own_limits(id)))
