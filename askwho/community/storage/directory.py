"""A model's folder: its manifest, its lock and its files. This module imports no heavy library.

A writer adds a subfolder of tables and then replaces the manifest in one step, so it can be killed at any
moment. docs/community.md describes the files.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from askwho.community.storage import format1
from askwho.errors import InputError

FORMAT = 2
MANIFEST = "askwho-model.json"
_LOCK = "askwho-model.lock"
_TABLES = re.compile(r"tables-[0-9a-f]{32}")


class Manifest(NamedTuple):
    """The content of `askwho-model.json`, apart from the format and the file's own checksum."""

    task: str
    settings: dict[str, Any]
    # The subfolder of Parquet files, and the SHA-256 of each by name.
    tables: str
    checksums: dict[str, str]
    forgotten_people: list[str]
    forgotten_posts: list[str]
    # Work that whoever opens the folder has to finish.
    erasure_due: bool = False
    format_1_removal_due: bool = False


def is_saved(folder: str | os.PathLike[str]) -> bool:
    """Whether the folder holds a community model, in any format. It does not check for damage."""
    path = Path(folder).expanduser()
    return (path / MANIFEST).is_file() or format1.is_in(path)


class ModelDirectory:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        self.name = os.fspath(path)
        self.cache = self.path / "cache"

    @property
    def is_writable(self) -> bool:
        return os.access(self.path, os.W_OK)

    def damaged(self, fault: str) -> InputError:
        """The error for facts that cannot be trusted."""
        return InputError(
            f"{self.name}: the model is damaged ({fault}); restore the folder, or remove it and train again"
        )

    def require_model(self) -> None:
        if not is_saved(self.path):
            raise InputError(
                f"{self.name}: no model here; make one with: askwho community TASK SOURCE --model {self.name}"
            )

    def require_free(self) -> None:
        """Refuse a place that holds anything but what a killed first save left."""
        if not self.path.exists():
            return
        if not self.path.is_dir() or not all(
            name in (_LOCK, f"{MANIFEST}.new") or _TABLES.fullmatch(name) for name in os.listdir(self.path)
        ):
            raise InputError(f"{self.name}: is not empty; name a new folder for the model")

    def make_private(self) -> None:
        """Make the folder if need be, and close it to all but its owner."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(PermissionError):  # Only its owner may change a folder's mode.
            self.path.chmod(0o700)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep out others who would open the folder. A read-only folder is not locked."""
        from filelock import FileLock

        if not self.is_writable:
            yield
            return
        with FileLock(self.path / _LOCK):
            yield

    def read_manifest(self) -> Manifest | None:
        """The checked manifest, or None if the folder has none."""
        try:
            fields = dict(json.loads((self.path / MANIFEST).read_bytes()))
            is_newer = fields["format"] > FORMAT
            is_whole = fields.pop("checksum", None) == _checksum(fields)
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            raise self.damaged(f"{MANIFEST} cannot be read") from None
        if is_newer:
            raise InputError(f"{self.name}: a newer askwho wrote this model; upgrade askwho")
        if not is_whole:
            raise self.damaged(f"{MANIFEST} fails its checksum")
        return Manifest(*(fields[name] for name in Manifest._fields))

    def write_manifest(self, manifest: Manifest) -> None:
        """Replace the manifest, durably and in one step."""
        fields = {"format": FORMAT, **manifest._asdict()}
        draft = self.path / f"{MANIFEST}.new"
        draft.write_text(json.dumps(fields | {"checksum": _checksum(fields)}, indent=1))
        self.sync(draft)
        draft.replace(self.path / MANIFEST)
        self.sync(self.path)

    def checksums(self, tables: str) -> dict[str, str]:
        """The SHA-256 of each Parquet file in a subfolder of tables, by name."""
        found = {}
        for path in sorted((self.path / tables).glob("*.parquet")):
            with path.open("rb") as file:
                found[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
        return found

    def remove_unused_tables(self) -> None:
        """Remove the subfolders of tables that were replaced, or that a killed writer left."""
        manifest = self.read_manifest()
        for path in list(self.path.iterdir()):
            if _TABLES.fullmatch(path.name) and (manifest is None or path.name != manifest.tables):
                shutil.rmtree(path)

    @staticmethod
    def sync(*paths: Path) -> None:
        """Wait until these files, or these folders' entries, are on disk."""
        for path in paths:
            if path.is_file():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            elif os.name == "posix":
                descriptor = os.open(path, os.O_RDONLY)
                os.fsync(descriptor)
                os.close(descriptor)


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
