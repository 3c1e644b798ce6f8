"""Decides which folders may hold compiled code. Loading such code runs it, so the folder must be trusted."""

import os
import stat
import tempfile
from functools import cache
from pathlib import Path

from askwho._util.progress import logger


@cache
def is_private(folder: Path) -> bool:
    """Whether only this user and root can change what the folder holds, or put another in its place."""
    if os.name != "posix":
        return True
    folder = folder.resolve()
    for each in (*reversed(folder.parents), folder):
        status = each.stat()
        # In a folder with the sticky bit, such as /tmp, others can add entries but cannot replace ours.
        is_sticky_parent = each != folder and status.st_mode & stat.S_ISVTX
        is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH) and not is_sticky_parent
        if is_shared or status.st_uid not in (0, os.geteuid()):
            return False
        if not status.st_mode & (stat.S_IXGRP | stat.S_IXOTH):
            return True  # Nobody else can reach anything below.
    return True


@cache
def temporary_folder() -> Path | None:
    """This user's private folder among the temporary files, or None if there can be none."""
    try:
        user = os.geteuid() if os.name == "posix" else "user"
        folder = Path(tempfile.gettempdir(), f"askwho-compiled-{user}")
        folder.mkdir(mode=0o700, exist_ok=True)
        if not folder.is_symlink() and is_private(folder):
            return folder.resolve()
    except OSError:
        pass
    logger.info("Compiled code cannot be kept; set NUMBA_CACHE_DIR to a folder that only you can write to.")
    return None
