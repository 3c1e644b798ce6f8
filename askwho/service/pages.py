"""The static files: the service's own page, and Swagger UI for the API. None of them needs the network."""

from importlib.resources import files
from importlib.resources.abc import Traversable

from fastapi import FastAPI, Response

from askwho.dispatch.links import LINK_PREFIX

_OWN = files("askwho.service") / "page"
_SWAGGER_UI = files("fastapi_swagger") / "resources"
_MEDIA_TYPES = {"js": "text/javascript", "css": "text/css"}


def _files_in(folder: Traversable, prefix: str) -> dict[str, tuple[Traversable, str]]:
    """Return the scripts and style sheets of a folder with their media types, by the URL that serves each."""
    return {
        prefix + file.name: (file, media_type)
        for file in folder.iterdir()
        if (media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]))
    }


# The file and the media type behind each path. FastAPI's own page for Swagger UI has an inline script,
# which the Content-Security-Policy forbids, so docs.html and docs.js take its place.
STATIC_FILES = {
    "/": (_OWN / "index.html", "text/html"),
    **_files_in(_OWN, "/"),
    **_files_in(_OWN / "views", "/views/"),
    # The pages of signed links have their own copy, so that a proxy need expose nothing else.
    f"{LINK_PREFIX}page.css": (_OWN / "page.css", "text/css"),
    "/docs": (_OWN / "docs.html", "text/html"),
    "/swagger-ui.js": (_SWAGGER_UI / "swagger-ui-bundle.js", "text/javascript"),
    "/swagger-ui.css": (_SWAGGER_UI / "swagger-ui.css", "text/css"),
}


def add_pages(app: FastAPI) -> None:
    """Add a route for each static file."""
    for path, (file, media_type) in STATIC_FILES.items():
        _add_file(app, path, file, media_type)


def _add_file(app: FastAPI, path: str, file: Traversable, media_type: str) -> None:
    content = file.read_bytes()

    @app.get(path, include_in_schema=False)
    async def static_file() -> Response:
        return Response(content, media_type=media_type)
