"""What a user waits for in each feature, through the command, the library and the service."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl
from discourse import Discourse
from served import Served, as_json, serving
from timing import command_cost

import askwho
from askwho.assignment.backlog import open_questions
from askwho.batch_search.lists import route_to_file
from askwho.sources import Posts
from askwho.store.arms import Arms
from askwho.store.assignments import Assignments
from askwho.store.directory import Directory
from askwho.store.migrations import open_facts

# The latest posts are left out of the index, for `update` to bring in.
NEW_POSTS = 100
# For `impact`, the latest fifth of the questions count as routed, each to so many people.
PEOPLE_PER_QUESTION, HOLDOUT = 3, 0.2
FORUM_TOPICS = 60
RUNS = 3
# What takes longer than this is timed once.
SLOW_SECONDS = 1
POLL_SECONDS = 0.05
# A rebuild is the same call in the command and the library. With more posts, only the command is timed.
MAX_POSTS_TO_REBUILD_TWICE = 20_000


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def typical(measure: Callable[[], float]) -> float:
    """Return the median of `RUNS` measurements, or the first alone if that is slow."""
    first = measure()
    return first if first > SLOW_SECONDS else median([first, *(measure() for _ in range(RUNS - 1))])


def command(*arguments: object, **environment: str) -> float:
    """Run askwho, and return its wall time. With -P, the working folder cannot decide which askwho runs."""
    return command_cost([sys.executable, "-P", "-m", "askwho", *map(str, arguments)], **environment).seconds


class Community:
    """One community's files. Each is made when a row first needs it, unless the folder has it already."""

    def __init__(self, source: Path, folder: Path, release: Path | None, stack: ExitStack) -> None:
        self.folder, self._release, self._stack = folder, release, stack
        folder.mkdir(parents=True, exist_ok=True)
        self.posts: Posts = askwho.read(source)
        askwho.write(self.posts, self.table)
        self.cut = self.posts["created_at"][-NEW_POSTS]
        self.past, self.new = (
            self.posts.filter((pl.col("created_at") < self.cut) == is_past) for is_past in (True, False)
        )
        self.new.write_parquet(self.update)
        self.questions = self.past.filter(pl.col("parent_id").is_null())
        self.topic = self.questions["title"].drop_nulls()[-1]
        answerers = self.past.filter(pl.col("parent_id").is_not_null())["author"].drop_nulls()
        # The most active first.
        self.people = answerers.value_counts().sort("count", "author", descending=True)["author"].to_list()

    @property
    def table(self) -> Path:
        return self.folder / "posts.parquet"

    @property
    def update(self) -> Path:
        return self.folder / "new.parquet"

    def build(self) -> float:
        """Index the posts before the cut, and record the routing that `impact` measures."""
        shutil.rmtree(index := self.folder / "index", ignore_errors=True)
        seconds = command("index", self.table, "--until", self.cut.isoformat(), "--out", index)
        facts, routed = open_facts(Directory(index)), self.questions.tail(len(self.questions) // 5)
        with facts.database.transaction():
            for number, (question, asked_at) in enumerate(routed.select("id", "created_at").rows()):
                if not Arms(facts).holds_out(question, HOLDOUT, asked_at.timestamp()):
                    chosen = self.people[number % (len(self.people) // 10 + 1) :][:PEOPLE_PER_QUESTION]
                    Assignments(facts).record(question, chosen, asked_at.timestamp())
        return seconds

    @cached_property
    def index(self) -> Path:
        if not (index := self.folder / "index").exists():
            self.build()
        # A kept index is rebuilt here if the code has changed since, and not while it is timed.
        askwho.Router.load(index)
        return index

    @cached_property
    def old_index(self) -> Path:
        """An index of format 1, made by the first release."""
        if not (index := self.folder / "format-1").exists():
            command("index", self.table, "--out", index, PYTHONPATH=str(self._release))
        return index

    @contextmanager
    def copy(self, index: Path | None = None) -> Iterator[Path]:
        """Yield a copy of the index, for work that changes it."""
        with TemporaryDirectory(dir=self.folder) as scratch:
            yield shutil.copytree(index or self.index, Path(scratch, "index"))

    @contextmanager
    def without_cache(self) -> Iterator[Path]:
        with self.copy() as index:
            shutil.rmtree(Directory(index).cache)
            yield index

    @cached_property
    def router(self) -> askwho.Router:
        return askwho.Router.load(self.index)

    @cached_property
    def service(self) -> Served:
        """One service for all rows, on a copy of the index."""
        return self._stack.enter_context(serving(self._stack.enter_context(self.copy()), "--no-retraining"))


# Returns the seconds, or None if it leaves this community out.
Measure = Callable[[Community], float | None]
Copier = Callable[[Community], AbstractContextManager[Path]]


def _command(*arguments: Callable[[Community], object] | str) -> Measure:
    """Time a command that leaves the index as it is. An argument may be a function of the community."""

    def measure(site: Community) -> float:
        given = [each(site) if callable(each) else each for each in arguments]
        return typical(lambda: command(*given))

    return measure


def _call(work: Callable[[Community], object]) -> Measure:
    """Time a call of the library, with the router already loaded."""

    def measure(site: Community) -> float:
        _ = site.router
        return typical(lambda: seconds_of(lambda: work(site)))

    return measure


def _changing(work: Callable[[Community, Path], object], copy: Copier = Community.copy) -> Measure:
    """Time work that changes an index, on a new copy of it each time."""

    def once(site: Community) -> float:
        with copy(site) as index:
            return seconds_of(lambda: work(site, index))

    return lambda site: typical(lambda: once(site))


def _rebuilding(work: Callable[[Community, Path], object], copy: Copier = Community.copy) -> Measure:
    """Time a call of the library that rebuilds the index, unless the community is large."""
    return lambda site: _changing(work, copy)(site) if len(site.posts) <= MAX_POSTS_TO_REBUILD_TWICE else None


def _served(work: Callable[[Community, Served], object]) -> Measure:
    """Time the first use of a running service, which no cache can have prepared."""

    def measure(site: Community) -> float:
        service = site.service
        return seconds_of(lambda: work(site, service))

    return measure


def _get(path: str) -> Measure:
    return _served(lambda _, service: service.json("GET", path))


def _index(site: Community) -> Path:
    return site.index


def _old_copy(site: Community) -> AbstractContextManager[Path]:
    return site.copy(site.old_index)


def _start_service(_: Community, index: Path) -> None:
    with serving(index, "--no-retraining") as service:
        service.json("GET", "/health")


def _sync(site: Community) -> float:
    """Connect the index to a forum on loopback, and time a sync that finds nothing new."""
    with Discourse() as forum, site.copy() as index:
        for number, title in enumerate(site.questions["title"].drop_nulls().tail(FORUM_TOPICS)):
            topic = forum.ask(1 + number % 7, title, hours_ago=FORUM_TOPICS - number)
            forum.reply(topic, 8 + number % 5, title, hours_ago=FORUM_TOPICS - number - 0.5)
        command("connect", forum.url, "--out", index, **forum.environment)
        command("sync", index, **forum.environment)
        return typical(lambda: command("sync", index, **forum.environment))


def _update(site: Community) -> float:
    def once() -> float:
        with site.copy() as index:
            router = askwho.Router.load(index)
            return seconds_of(lambda: (router.update(site.update), router.save(index)))

    return typical(once)


def _send_posts(site: Community, service: Served) -> None:
    for row in site.new.iter_rows(named=True):
        service.json("POST", "/v1/posts", as_json(row))


def _route_open(site: Community) -> None:
    questions = open_questions(site.router.index, time=site.cut.timestamp())
    route_to_file(site.router, questions, str(site.folder / "lists.csv"), 10, None, None, None)


def _merge_until_served(site: Community, service: Served) -> None:
    service.post("/v1/merges", json={"accounts": site.people[:2]}).raise_for_status()
    while service.json("GET", "/v1/merges")["rebuilding"]:
        time.sleep(POLL_SECONDS)


def _health_lists(_: Community, service: Served) -> None:
    while (reply := service.json("GET", "/v1/community/health"))["making"]:
        time.sleep(POLL_SECONDS)
    if not reply["lists"]:
        sys.exit("The service could not make the health lists: see above.")


class Feature(NamedTuple):
    """One row of the table, with how to time it through each interface that offers it."""

    title: str
    command: Measure | None = None
    library: Measure | None = None
    service: Measure | None = None


# The service's rows share one process, so those that change its index come last.
FEATURES = {
    "index": Feature("`index`", Community.build),
    "open": Feature(
        "start, to a first `ask`",
        _command("ask", "--", _index, lambda site: site.topic),
        _call(lambda site: askwho.Router.load(site.index).ask(site.topic).as_json()),
        _changing(_start_service),
    ),
    "experts": Feature(
        "`experts`",
        _command("experts", "--", _index, lambda site: site.topic),
        _call(lambda site: site.router.experts(site.topic).as_json()),
        _served(
            lambda site, service: service.get("/v1/experts", params={"topic": site.topic}).raise_for_status()
        ),
    ),
    "person": Feature(
        "`person`, the most active",
        _command("person", "--", _index, lambda site: site.people[0]),
        _call(lambda site: site.router.person(site.people[0])),
        _served(lambda site, service: service.json("GET", f"/v1/people/{site.people[0]}")),
    ),
    "run": Feature(
        "`run --open`; the service's backlog",
        _command(
            *("run", _index, "--open", "--at", lambda site: site.cut.isoformat()),
            *("--out", lambda site: site.folder / "lists.csv"),
        ),
        _call(_route_open),
        _get("/v1/backlog"),
    ),
    "impact": Feature(
        "`impact`",
        _command("impact", _index),
        _call(lambda site: askwho.measure_impact(site.router)),
        _get("/v1/impact?charts=true"),
    ),
    "suggest": Feature(
        "`merge --suggest`",
        _command("merge", _index, "--suggest"),
        _call(lambda site: askwho.suggest_merges(site.index)),
        _get("/v1/merges/suggestions"),
    ),
    "convert": Feature(
        "`convert`, an index to Parquet",
        _command("convert", _index, "--out", lambda site: site.folder / "converted.parquet"),
        _call(lambda site: askwho.write(askwho.read(site.index), site.folder / "converted.parquet")),
    ),
    "sync": Feature("`sync` with nothing new", _sync),
    "health": Feature("the page's health lists, until they are there", service=_served(_health_lists)),
    "update": Feature(
        f"`update`, {NEW_POSTS} new posts",
        _changing(lambda site, index: command("update", index, site.update)),
        _update,
        _served(_send_posts),
    ),
    "merge": Feature(
        "`merge`, until the index has it",
        _changing(lambda site, index: command("merge", index, "--", *site.people[:2])),
        _rebuilding(lambda site, index: askwho.merge(index, *site.people[:2])),
        _served(_merge_until_served),
    ),
    "forget": Feature(
        "`forget`, the most active",
        _changing(lambda site, index: command("forget", "--", index, site.people[0])),
        _rebuilding(lambda site, index: askwho.forget(index, site.people[0])),
    ),
    "rebuild": Feature(
        "a rebuild of the cache",
        _changing(lambda site, index: command("ask", "--", index, site.topic), Community.without_cache),
        _rebuilding(lambda _, index: askwho.Router.load(index), Community.without_cache),
    ),
    "migration": Feature(
        "migration from format 1",
        _changing(lambda site, index: command("ask", "--", index, site.topic), _old_copy),
        _rebuilding(lambda _, index: askwho.Router.load(index), _old_copy),
    ),
}
