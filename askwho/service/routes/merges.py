"""The routes that merge accounts, undo that, and suggest merges.

A merge is only recorded here. `Maintenance` then rebuilds the index in a child process.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Annotated, Any

from fastapi import FastAPI, Query
from pydantic import BaseModel, Field

from askwho._util.text import shortened
from askwho.assignment.recording import own_limits
from askwho.dispatch.errors import ConflictError
from askwho.merging import accounts_named, join_accounts, separate_accounts, suggest_merges
from askwho.retrieval.people.duplicates import SuggestedMerge
from askwho.service.maintenance import Maintenance
from askwho.service.schemas import Id, Strict
from askwho.store.merges import Merges, accounts_by_person
from askwho.store.schema import NAMES

Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=10**9)]


class Accounts(Strict):
    accounts: list[Id] = Field(max_length=100, description="ids or names; a merged person keeps the first")


class Account(BaseModel):
    id: str
    name: str


class MergedPeople(BaseModel):
    rebuilding: bool = Field(description="whether the served index has yet to take up a change")
    total: int
    people: list[list[Account]] = Field(description="each person's accounts, with the main one first")


class CountedAccount(Account):
    posts: int


class Suggestion(BaseModel):
    accounts: list[CountedAccount]
    grounds: str


class Suggestions(BaseModel):
    total: int
    pairs: list[Suggestion]


def add_merges(app: FastAPI, maintenance: Maintenance) -> None:
    live = maintenance.live

    @contextmanager
    def changing() -> Iterator[Merges]:
        """Yield the merges within a transaction, unless another process is importing posts."""
        with live.directory.locked(wait=False) as is_free:
            # The service's own child notices a later merge, and so does the service once it has finished.
            if not (is_free or maintenance.is_running):
                raise ConflictError("the index is being updated, and nothing was changed: try again shortly")
            with live.writing():
                yield Merges(live.facts)
        live.router.preferences = own_limits(live.facts)

    @app.get("/v1/merges", response_model=MergedPeople)
    async def merged(person: str | None = None, limit: Limit = 20, offset: Offset = 0) -> Any:
        """List the people who have several accounts, latest first, or only the one with the id `person`."""
        people = list(accounts_by_person(Merges(live.facts).main_ids()).values())[::-1]
        if person is not None:
            people = [accounts for accounts in people if person in accounts]
        page = people[offset : offset + limit]
        rows = live.facts.current(NAMES, [id for accounts in page for id in accounts])
        names = {id: row.name for id, row in rows.items()}
        return {
            "rebuilding": live.cached.is_rebuild_due,
            "total": len(people),
            "people": [[{"id": id, "name": shortened(names.get(id) or id)} for id in ids] for ids in page],
        }

    @app.post("/v1/merges", status_code=202)
    async def merge(request: Accounts) -> Accounts:
        """Make one person of several accounts, and return all of theirs. The index is rebuilt afterwards."""
        with changing() as merges:
            accounts = join_accounts(merges, accounts_named(live.router.people, request.accounts))
        return Accounts.model_construct(accounts=accounts)

    @app.post("/v1/merges/undo", status_code=202)
    async def unmerge(request: Accounts) -> Accounts:
        """Undo the merge of these accounts, or else take each of them out of its person."""
        with changing() as merges:
            accounts = accounts_named(live.router.people, request.accounts)
            separate_accounts(merges, accounts)
        return Accounts.model_construct(accounts=accounts)

    @lru_cache(maxsize=1)
    def likely_pairs(*_version: object) -> list[SuggestedMerge]:
        """Return the suggestions, which are kept until the arguments change."""
        return suggest_merges(live.directory.path)

    @app.get("/v1/merges/suggestions", response_model=Suggestions)
    async def suggestions(limit: Limit = 20, offset: Offset = 0) -> Any:
        """List the pairs of accounts that may be one person, with the strongest grounds first."""
        version = live.facts.edition, live.facts.last_change, tuple(Merges(live.facts).main_ids().items())
        # This reads every account, so it gets a thread, on which it opens a connection of its own.
        pairs = await asyncio.to_thread(likely_pairs, *version)
        page = [
            {
                "accounts": [
                    {"id": id, "name": shortened(name), "posts": posts}
                    for id, name, posts in zip(pair.ids, pair.names, pair.posts, strict=True)
                ],
                "grounds": pair.grounds,
            }
            for pair in pairs[offset : offset + limit]
        ]
        return {"total": len(pairs), "pairs": page}
