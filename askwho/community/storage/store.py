"""A saved model's facts, which are its task, its posts and who is forgotten, and the cache of its weights."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, NamedTuple

from askwho._util.progress import logger
from askwho.community.data.erasure import Forgotten, erase
from askwho.community.storage import format1
from askwho.community.storage.directory import Manifest, ModelDirectory
from askwho.community.tasks import make_task
from askwho.community.tasks.base import Task
from askwho.errors import InputError
from askwho.index.cache.snapshot import Snapshot, UnusableCacheError
from askwho.index.cache.stamp import code_stamp
from askwho.sources import Posts, read, write

_POSTS = "posts.parquet"

# What training gives, by name, in the form that a `Snapshot` takes.
Weights = dict[str, Any]


class ModelFacts(NamedTuple):
    """Everything that a model can be trained again from."""

    task: Task
    posts: Posts
    forgotten: Forgotten


def save(folder: str | os.PathLike[str], facts: ModelFacts, weights: Weights) -> None:
    """Write a model into a new or empty folder."""
    directory = ModelDirectory(folder)
    with _reporting_os_errors(directory):
        directory.require_free()
        directory.make_private()
        with directory.locked():
            directory.require_free()
            _write_weights(directory, _write_facts(directory, facts), weights)


@contextmanager
def opened(folder: str | os.PathLike[str]) -> Iterator["ModelStore"]:
    """Lock a model's folder and read its facts, having finished any migration or erasure that is due."""
    directory = ModelDirectory(folder)
    with _reporting_os_errors(directory):
        directory.require_model()
        with directory.locked():
            yield ModelStore(directory)


class ModelStore:
    """An open model folder. If it is read-only, migration, erasure and training happen in memory alone."""

    def __init__(self, directory: ModelDirectory) -> None:
        self.directory = directory
        # None while the facts in memory are not those that a manifest describes.
        self._manifest = directory.read_manifest()
        if self._manifest is None:
            self.facts = _read_format_1(directory)
            if directory.is_writable:
                logger.info("%s: converting the model to the current format", directory.name)
                directory.make_private()
                self._manifest = _write_facts(directory, self.facts, format_1_removal_due=True)
        else:
            self.facts = _read_facts(directory, self._manifest)
        self._finish_due_work()

    def weights(self, train: Callable[[ModelFacts], Weights]) -> Weights:
        """The cached weights. If they cannot be used, `train` makes new ones, which are then cached."""
        directory, problem = self.directory, "is out of date"
        if self._manifest is not None:
            try:
                return Snapshot.read(directory.cache, _stamp(self._manifest)).state
            except UnusableCacheError as error:
                problem = str(error)
        where = "" if directory.is_writable else " (in memory only, as the folder is read-only)"
        logger.info(
            "%s: the cache %s, so the model is trained from its posts%s", directory.name, problem, where
        )
        try:
            weights = train(self.facts)
        except InputError as error:
            raise InputError(
                f"{directory.name}: the model cannot be trained from its posts: {error}"
            ) from None
        if self._manifest is not None and directory.is_writable:
            _write_weights(directory, self._manifest, weights)
        return weights

    def forget(self, fingerprint: str) -> None:
        """Record the request to erase the person with this fingerprint, and then carry it out."""
        if self._manifest is None or not self.directory.is_writable:
            raise InputError(f"{self.directory.name}: is read-only; make it writable and forget again")
        forgotten = self.facts.forgotten._replace(people=self.facts.forgotten.people | {fingerprint})
        self.facts = self.facts._replace(forgotten=forgotten)
        self._manifest = self._manifest._replace(forgotten_people=sorted(forgotten.people), erasure_due=True)
        self.directory.write_manifest(self._manifest)
        self._finish_due_work()

    def replace_posts(self, posts: Posts) -> None:
        """Replace the posts in one step. The weights are removed, as they were learned from the old ones."""
        if self.directory.cache.exists():
            shutil.rmtree(self.directory.cache)
        self.facts = self.facts._replace(posts=posts)
        self._manifest = _write_facts(self.directory, self.facts)

    def _finish_due_work(self) -> None:
        directory, manifest = self.directory, self._manifest
        if manifest is None:
            return
        if manifest.erasure_due:
            self.facts = ModelFacts(self.facts.task, *erase(self.facts.posts, self.facts.forgotten))
        if not directory.is_writable:
            self._manifest = None if manifest.erasure_due else manifest
            return
        if manifest.format_1_removal_due:
            format1.remove(directory.path)
            directory.sync(directory.path)
            manifest = manifest._replace(format_1_removal_due=False)
            directory.write_manifest(manifest)
        if manifest.erasure_due:
            self.replace_posts(self.facts.posts)
        else:
            directory.remove_unused_tables()
            self._manifest = manifest


@contextmanager
def _reporting_os_errors(directory: ModelDirectory) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{directory.name}: cannot use the model's folder ({error.strerror or error}); "
            "check its permissions and free space"
        ) from None


def _read_format_1(directory: ModelDirectory) -> ModelFacts:
    try:
        task = make_task(*format1.read_task(directory.path))
        return ModelFacts(task, read(directory.path / format1.POSTS), Forgotten())
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        # The fix that a reader suggests, after the semicolon, is meant for exports.
        raise directory.damaged(str(error).partition(";")[0]) from None


def _read_facts(directory: ModelDirectory, manifest: Manifest) -> ModelFacts:
    found = directory.checksums(manifest.tables)
    for name in sorted(found.keys() | manifest.checksums.keys()):
        if found.get(name) != manifest.checksums.get(name):
            raise directory.damaged(f"{name} {'fails its checksum' if name in found else 'is missing'}")
    return ModelFacts(
        make_task(manifest.task, manifest.settings),
        read(directory.path / manifest.tables / _POSTS),
        Forgotten(frozenset(manifest.forgotten_people), frozenset(manifest.forgotten_posts)),
    )


def _write_facts(
    directory: ModelDirectory, facts: ModelFacts, format_1_removal_due: bool = False
) -> Manifest:
    """Replace the folder's facts in one step. The caller holds the lock."""
    tables = directory.path / f"tables-{uuid.uuid4().hex}"
    try:
        write(facts.posts, tables / _POSTS)
        directory.sync(*tables.iterdir(), tables, directory.path)
        manifest = Manifest(
            facts.task.name,
            asdict(facts.task),
            tables.name,
            directory.checksums(tables.name),
            sorted(facts.forgotten.people),
            sorted(facts.forgotten.posts),
            format_1_removal_due=format_1_removal_due,
        )
        directory.write_manifest(manifest)
    finally:
        directory.remove_unused_tables()
    return manifest


def _write_weights(directory: ModelDirectory, manifest: Manifest, weights: Weights) -> None:
    try:
        Snapshot.write(directory.cache, weights, _stamp(manifest))
    except OSError as error:
        logger.info("%s: the weights could not be cached (%s)", directory.name, error.strerror)


def _stamp(manifest: Manifest) -> dict[str, Any]:
    """What the weights depend on. The code's digest covers the features and their names."""
    return {
        "code": code_stamp("community", "index"),
        "task": manifest.task,
        "settings": manifest.settings,
        "checksums": manifest.checksums,
    }
