"""The folders of sandboxes that belong to no thread."""

import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock

SCRATCH = "scratch-"
# A scratch folder is made a moment before its lock is taken.
_SETTLED_SECONDS = 60


def sweep(threads: Path) -> None:
    """Remove the scratch folders that a killed process left. A living one holds the lock in each of its own."""
    for root in threads.glob(f"{SCRATCH}*"):
        # The lock's Timeout is an OSError too.
        with suppress(OSError):
            if time.time() - root.stat().st_mtime > _SETTLED_SECONDS:
                with lock_in(root):
                    shutil.rmtree(root, ignore_errors=True)


def lock_in(root: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(root / "in-use", blocking=False, thread_local=False)
