"""An index on disk: a snapshot, a journal of the updates since, and a manifest that names both.

A writer adds files and then replaces the manifest in one step, so it can be killed at any moment.
"""

import json
import os
import re
import shutil
import uuid
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from askwho.errors import InputError
from askwho.index.batch import Batch
from askwho.index.snapshot import durable, read_snapshot, write_snapshot
from askwho.progress import logger

FORMAT = 1
MANIFEST = "askwho.json"
_OWN_NAMES = re.compile(
    r"snapshot-[0-9a-f]{32}|(askwho|serve)\.lock|desk\.sqlite(-journal)?|askwho\.json\.new"
)


class Version(NamedTuple):
    """One state of a folder: its snapshot and the number of journal files on top of it."""

    snapshot: str
    updates: int


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def version(self) -> Version | None:
        try:
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise InputError(f"{self.path}: a newer askwho wrote this index; upgrade askwho")
            return Version(Path(manifest["snapshot"]).name, manifest["updates"])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path / MANIFEST}: not an index's manifest; use another folder"
            ) from error

    def require_version(self) -> Version:
        if version := self.version():
            return version
        raise InputError(f"{self.path}: no index here; build one with: askwho index SOURCE --out {self.path}")

    def require_writable(self) -> None:
        """Refuse a place that holds anything but an index, or what a killed first build left."""
        if not self.path.exists() or self.version():
            return
        if not self.path.is_dir() or not all(_OWN_NAMES.fullmatch(name) for name in os.listdir(self.path)):
            raise InputError(f"{self.path}: exists and is not an askwho index; name a new or empty folder")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. A thread may take the lock again while it holds it."""
        from filelock import FileLock, Timeout

        self.require_writable()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path.resolve() / "askwho.lock", is_singleton=True)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            logger.info("%s: waiting for another writer to finish", self.path)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def read(self) -> tuple[Version, dict[str, Any], list[list[Batch]]]:
        while True:
            version = self.require_version()
            try:
                state = read_snapshot(self.path / version.snapshot)
                return version, state, [self._read_update(version, n) for n in range(version.updates)]
            except (FileNotFoundError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
                # A writer may have replaced the snapshot while it was being opened.
                if self.version() == version:
                    raise InputError(
                        f"{self.path}: the index is damaged ({error}); build it again"
                    ) from error

    def replace(self, state: dict[str, Any]) -> Version:
        with self.locked():
            self._sweep()
            version = Version(f"snapshot-{uuid.uuid4().hex}", 0)
            try:
                write_snapshot(state, self.path / version.snapshot)
                self._publish(version)
            finally:
                self._sweep()
        return version

    def append(self, version: Version, updates: Sequence[Sequence[Batch]]) -> Version:
        with self.locked():
            for number, batches in enumerate(updates, version.updates):
                with durable(self._update_path(version, number)) as file:
                    np.savez(file, *(array for batch in batches for array in batch))
            version = Version(version.snapshot, version.updates + len(updates))
            self._publish(version)
        return version

    def _update_path(self, version: Version, number: int) -> Path:
        return self.path / version.snapshot / f"update-{number}.npz"

    def _read_update(self, version: Version, number: int) -> list[Batch]:
        with np.load(self._update_path(version, number)) as file:
            arrays = [file[f"arr_{place}"] for place in range(len(file))]
        width = len(Batch._fields)
        return [Batch(*arrays[start : start + width]) for start in range(0, len(arrays), width)]

    def _publish(self, version: Version) -> None:
        draft = self.path / f"{MANIFEST}.new"
        with durable(draft) as file:
            file.write(json.dumps({"format": FORMAT, **version._asdict()}).encode())
        _sync_names(self.path / version.snapshot)
        draft.replace(self.path / MANIFEST)
        _sync_names(self.path)

    def _sweep(self) -> None:
        version = self.version()
        for old in self.path.glob("snapshot-*"):
            if _OWN_NAMES.fullmatch(old.name) and (version is None or old.name != version.snapshot):
                shutil.rmtree(old, ignore_errors=True)


def _sync_names(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
