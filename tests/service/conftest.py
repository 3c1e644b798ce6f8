import shutil
from datetime import UTC, datetime
from functools import cache
from itertools import count

import pytest
from browser import browser, community_folder, community_service, page, saved_beer  # noqa: F401
from starlette.testclient import TestClient

from askwho.service.app import make_app
from askwho.service.config import Config


@pytest.fixture(scope="session")
def saved(router, tmp_path_factory):
    router.save(folder := tmp_path_factory.mktemp("saved") / "index")
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "index")


@pytest.fixture
def serve(folder):
    """Starts the application in this process. Use it in a `with` block."""

    def start(**options):
        config = Config(str(folder), **{"retraining": False, **options})
        app = cache(lambda: make_app(config))

        # SQLite wants the thread that opened it, which here is the client's.
        async def lazily(scope, receive, send):
            await app()(scope, receive, send)

        return TestClient(lazily, "http://127.0.0.1:8000")

    return start


@pytest.fixture
def new_question():
    numbers = count()

    def make(**fields):
        question = {
            "id": f"new/{next(numbers)}#1",
            "title": "Why is my sourdough loaf dense?",
            "tags": ["baking"],
        }
        return question | {"author": "newcomer", "created_at": datetime.now(UTC).isoformat()} | fields

    return make
