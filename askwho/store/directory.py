"""An index's folder: its files, its format version and the lock that writers take."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from askwho._util.progress import logger
from askwho.errors import InputError
from askwho.store.database import Database
from askwho.store.facts import Facts
from askwho.store.schema import FORMAT

MARKER = "askwho.json"
FACTS = "facts.sqlite"
# What a first build leaves if it is killed, in this format or in format 1.
_OWN_NAMES = re.compile(
    r"cache|\w+\.lock|(facts|desk)\.sqlite(-journal)?|askwho\.json\.new|snapshot-[0-9a-f]{32}"
)


class Directory:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.name = os.fspath(path)
        self.cache = self.path / "cache"

    def format(self) -> int | None:
        """The format version of the index here, or None if there is no index."""
        try:
            version = int(json.loads((self.path / MARKER).read_bytes())["format"])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{Path(self.name, MARKER)}: is damaged, or not askwho's; restore it or use another folder"
            ) from None
        if version > FORMAT:
            raise InputError(f"{self.name}: a newer askwho wrote this index; upgrade askwho")
        return version

    def require_index(self) -> None:
        if self.format() is None:
            raise InputError(
                f"{self.name}: no index here; build one with: askwho index SOURCE --out {self.name}"
            )

    def require_index_or_nothing(self) -> None:
        """Refuse a place that holds anything but an index, or what a killed first build left."""
        if not self.path.exists() or self.format():
            return
        if not self.path.is_dir() or not all(map(_OWN_NAMES.fullmatch, os.listdir(self.path))):
            raise InputError(f"{self.name}: exists and is not an askwho index; name a new or empty folder")

    @property
    def is_writable(self) -> bool:
        return os.access(self.path, os.W_OK)

    @contextmanager
    def locked(self, wait: bool = True, name: str = "askwho") -> Iterator[bool]:
        """Keep out others who would import posts or write the cache. A thread may take the lock again.

        The service's short writes do not need it. Without `wait`, it yields False if the lock is taken.
        In a read-only folder there is nobody to keep out. Another `name` gives a lock for other work.
        """
        if not self.is_writable:
            yield True
            return
        from filelock import FileLock, Timeout

        lock = FileLock(self.path.resolve() / f"{name}.lock", is_singleton=True)
        try:
            lock.acquire(timeout=1 if wait else 0)
        except Timeout:
            if not wait:
                yield False
                return
            logger.info("%s: waiting for another writer to finish", self.name)
            lock.acquire()
        try:
            yield True
        finally:
            lock.release()

    def create(self) -> None:
        """Make the folder if need be, private to its owner."""
        self.require_index_or_nothing()
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)

    def mark(self) -> None:
        """Declare the folder an index of the current format, durably and in one step."""
        draft = self.path / f"{MARKER}.new"
        with draft.open("w") as file:
            json.dump({"format": FORMAT}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path / MARKER)
        if os.name == "posix":
            descriptor = os.open(self.path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)

    def connect(self, create: bool = False) -> Facts:
        """Open `facts.sqlite` as it is. Use `open_facts` for a folder that may need migrating."""
        return Facts(Database(self.path / FACTS, create))
