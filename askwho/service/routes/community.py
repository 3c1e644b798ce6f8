"""The route that names the community."""

from fastapi import FastAPI

from askwho.dispatch.dispatcher import Dispatcher
from askwho.persistence.naming import community_name
from askwho.service import schemas


def add_community(app: FastAPI, dispatcher: Dispatcher) -> None:
    @app.get("/v1/community")
    async def community() -> schemas.Community:
        """The community's name: that of its sites, or of the index's folder if its source named none."""
        return schemas.Community(name=community_name(dispatcher.live.cached))
