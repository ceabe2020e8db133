"""One sandbox for each thread: started at first need, replaced if it vanishes, stopped when idle."""

import asyncio
import re
import secrets
import shutil
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from sandbox.backend import Backend, BackendError
from sandbox.folders import NOTES, ThreadFolders
from sandbox.results import CommandResult, SandboxError
from sandbox.selection import Selection
from sandbox.session import Session
from sandbox.settings import SandboxSettings

if TYPE_CHECKING:
    from filelock import BaseFileLock

__all__ = ["CommandResult", "SandboxError", "Sandboxes", "open_sandboxes"]

log = structlog.get_logger()

SCRATCH = "scratch-"
# A scratch folder is made a moment before its lock is taken.
_SETTLED_SECONDS = 60


async def open_sandboxes(
    settings: SandboxSettings, *, home: Path, cache: Path, skills: Path, report: Callable[[str], None]
) -> "Sandboxes":
    """Find a back end that works, building its toolbox if need be. With none, the result has advice and no shell."""
    home = home.resolve()
    await asyncio.to_thread(_sweep, home / "threads")
    try:
        name, backend = await Selection(settings, home, cache.resolve(), skills.resolve(), report).choose()
    except BackendError as error:
        return Sandboxes(settings, home, advice=str(error))
    return Sandboxes(settings, home, name=name, starter=backend)


def _sweep(threads: Path) -> None:
    """Remove the scratch folders that a killed process left. A living one holds the lock in each of its own."""
    for root in threads.glob(f"{SCRATCH}*"):
        # The lock's Timeout is an OSError too.
        with suppress(OSError):
            if time.time() - root.stat().st_mtime > _SETTLED_SECONDS:
                with _lock_in(root):
                    shutil.rmtree(root, ignore_errors=True)


def _lock_in(root: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(root / "in-use", blocking=False, thread_local=False)


@dataclass
class _Slot:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    # A task, so that a cancelled command never abandons a sandbox half started.
    session: asyncio.Task[Session | None] | None = None
    users: int = 0
    idle: asyncio.TimerHandle | None = None


class Sandboxes:
    def __init__(
        self,
        settings: SandboxSettings,
        home: Path,
        *,
        name: str | None = None,
        starter: Backend | None = None,
        advice: str = "",
    ) -> None:
        self.backend = name
        """The back end in use. None means that there is no shell."""
        self.advice = advice
        """For the operator, when there is no shell: why, and how to get one. It may hold host paths."""
        self.settings = settings
        """They may be replaced. A sandbox keeps those that it started with, but for its time limits."""
        self._home = home
        self._starter = starter
        self._slots: dict[Path, _Slot] = {}
        self._stopping: set[asyncio.Task[None]] = set()

    def folders(self, thread_id: str | int) -> ThreadFolders:
        if not re.fullmatch(r"\w[\w.:-]*", str(thread_id)):
            raise ValueError(f"The thread id {thread_id!r} cannot name a folder.")
        return ThreadFolders(self._home / "threads" / str(thread_id))

    async def run(
        self, thread_id: str | int, command: str, timeout: float | None = None, *, save: bool = False
    ) -> CommandResult:
        """Run a bash command in the workspace. `timeout` can only shorten the cap. Cancelling kills all it started.

        With `save`, output that is too long to be returned whole goes to a file.
        """
        longest = self.settings.sandbox_command_seconds
        seconds = min(timeout, longest) if timeout and timeout > 0 else longest
        folders = self.folders(thread_id)
        slot = self._slots.setdefault(folders.root, _Slot())
        slot.users += 1
        if slot.idle:
            slot.idle.cancel()
        try:
            session = await self._session(slot, folders)
            return await session.run(command, seconds, f"{NOTES}/output-{secrets.token_hex(5)}.txt" if save else "")
        finally:
            slot.users -= 1
            if not slot.users and self._slots.get(folders.root) is slot:
                idle_seconds = self.settings.sandbox_idle_seconds
                slot.idle = asyncio.get_running_loop().call_later(idle_seconds, self._retire, folders.root)

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[str]:
        """The id of a thread that has empty folders and a sandbox of its own. Both are gone after the block."""
        thread_id = f"{SCRATCH}{secrets.token_hex(8)}"
        root = self.folders(thread_id).root
        root.mkdir(mode=0o700, parents=True)
        (lock := _lock_in(root)).acquire()
        try:
            yield thread_id
        finally:
            self.discard(thread_id, lock)

    def discard(self, thread_id: str, lock: "BaseFileLock | None" = None) -> None:
        """Stop the thread's sandbox and remove its folders, in the background."""
        root = self.folders(thread_id).root
        if (slot := self._slots.pop(root, None)) and slot.idle:
            slot.idle.cancel()
        self._in_background(self._discard(slot, root, lock))

    async def _discard(self, slot: _Slot | None, root: Path, lock: "BaseFileLock | None") -> None:
        if slot:
            await self._stop(slot)
        if lock:
            lock.release()
        await asyncio.to_thread(shutil.rmtree, root, ignore_errors=True)

    async def close(self) -> None:
        starter, self._starter = self._starter, None
        for root in list(self._slots):
            self._retire(root)
        if self._stopping:
            await asyncio.wait(self._stopping)
        if starter:
            await starter.close()

    async def _session(self, slot: _Slot, folders: ThreadFolders) -> Session:
        async with slot.lock:
            if slot.session and (session := await asyncio.shield(slot.session)):
                # Asking first means that a command is never lost to a sandbox that went away while it was idle.
                if await session.alive():
                    return session
                await session.close()
            if self._starter is None:
                raise SandboxError("There is no shell here. Hartline's log tells its operator how to get one.")
            slot.session = asyncio.create_task(self._start(self._starter, folders))
            if session := await asyncio.shield(slot.session):
                return session
        raise SandboxError("The sandbox could not start, so the command did not run. Hartline's log has the cause.")

    async def _start(self, starter: Backend, folders: ThreadFolders) -> Session | None:
        try:
            return await Session.start(starter, folders, self.settings)
        except BackendError as error:
            log.error("sandbox_did_not_start", backend=self.backend, thread=folders.root.name, cause=str(error))
            return None

    def _retire(self, root: Path) -> None:
        slot = self._slots.pop(root)
        if slot.idle:
            slot.idle.cancel()
        self._in_background(self._stop(slot))

    def _in_background(self, job: Coroutine[None, None, None]) -> None:
        self._stopping.add(stopping := asyncio.create_task(job))
        stopping.add_done_callback(self._stopping.discard)

    async def _stop(self, slot: _Slot) -> None:
        if slot.session and (session := await slot.session):
            await session.close()
