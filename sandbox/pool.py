"""One sandbox for each thread: started at first need, replaced if it vanishes, stopped when idle."""

import asyncio
import os
import re
import secrets
import shutil
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from contextvars import Context
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from sandbox import limits
from sandbox.backend import Backend, BackendError
from sandbox.egress.proxy import Proxy
from sandbox.folders import NOTES, ThreadFolders
from sandbox.grant import Grant
from sandbox.results import CommandResult, SandboxError
from sandbox.room import Room
from sandbox.scratch import SCRATCH, lock_in, sweep
from sandbox.selection import Selection
from sandbox.session import Session
from sandbox.settings import SandboxSettings

if TYPE_CHECKING:
    from filelock import BaseFileLock

__all__ = ["SCRATCH", "CommandResult", "SandboxError", "Sandboxes", "open_sandboxes"]

log = structlog.get_logger()

LOOK_SECONDS = 1.0
GRACE_SECONDS = 60.0
"""A browser or a stray process keeps its sandbox's place from waiting work for this long."""
NO_SHELL = "There is no shell here. Hartline's log tells its operator how to get one."


async def open_sandboxes(
    settings: SandboxSettings, *, home: Path, cache: Path, skills: Path, report: Callable[[str], None]
) -> "Sandboxes":
    """Find a back end that works, building its toolbox if need be. With none, the result has advice and no shell."""
    home = home.resolve()
    await asyncio.to_thread(sweep, home / "threads")
    limits.allow_many_files()
    try:
        name, backend = await Selection(settings, home, cache.resolve(), skills.resolve(), report).choose()
    except BackendError as error:
        return Sandboxes(settings, home, advice=str(error))
    return Sandboxes(settings, home, name=name, starter=backend)


@dataclass(eq=False)
class _Slot:
    root: Path
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    # A task, so that a cancelled command never abandons a sandbox half started.
    starting: asyncio.Task[Session | None] | None = None
    grant: Grant = field(default_factory=Grant)
    users: int = 0
    used_at: float = 0

    @property
    def session(self) -> Session | None:
        return self.starting.result() if self.starting and self.starting.done() else None

    @property
    def unused_seconds(self) -> float:
        return -1 if self.users else time.monotonic() - self.used_at

    @property
    def has_jobs(self) -> bool:
        return bool(self.session and any(job.process.is_running for job in self.session.jobs.values()))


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
        self.on_start: Callable[[], None] = lambda: None
        self._home = home
        self._starter = starter
        self._slots: dict[Path, _Slot] = {}
        self._stopping: set[asyncio.Task[None]] = set()
        self._looking: asyncio.Task[None] | None = None
        self._room = Room(lambda: self.settings.max_sandboxes, self._dispensable, self._retire)

    @property
    def limits(self) -> dict[str, str]:
        """Those in force, in words."""
        return limits.in_force(self.settings, self._starter) if self._starter else {}

    def folders(self, thread_id: str | int) -> ThreadFolders:
        if not re.fullmatch(r"\w[\w.:-]*", str(thread_id)):
            raise ValueError(f"The thread id {thread_id!r} cannot name a folder.")
        return ThreadFolders(self._home / "threads" / str(thread_id))

    async def run(
        self,
        thread_id: str | int,
        command: str,
        timeout: float | None = None,
        *,
        save: bool = False,
        grant: Grant | None = None,
    ) -> CommandResult:
        """Run a bash command in the workspace. `timeout` can only shorten the cap. Cancelling kills all it started.

        With `save`, output that is too long to be returned whole goes to a file.
        """
        longest = self.settings.sandbox_command_seconds
        seconds = min(timeout, longest) if timeout and timeout > 0 else longest
        async with self.held(thread_id, grant) as session:
            return await session.run(command, seconds, f"{NOTES}/output-{secrets.token_hex(5)}.txt" if save else "")

    @asynccontextmanager
    async def held(self, thread_id: str | int, grant: Grant | None = None) -> AsyncIterator[Session]:
        """The thread's sandbox, which is in use for the block. Without a grant, it keeps the one that it has."""
        root = self.folders(thread_id).root
        if not self._starter:
            raise SandboxError(NO_SHELL)
        slot = self._slots.setdefault(root, _Slot(root))
        slot.users, slot.grant = slot.users + 1, grant or slot.grant
        if not self._looking or self._looking.done():
            self._looking = asyncio.create_task(self._look_after(), context=Context())
        try:
            yield await self._session(slot)
        finally:
            slot.users, slot.used_at = slot.users - 1, time.monotonic()
            self._room.stir()

    def live(self, thread_id: str | int) -> Session | None:
        """The thread's sandbox, if it has one now. Looking is no use of it."""
        slot = self._slots.get(self.folders(thread_id).root)
        return slot.session if slot else None

    def threads(self) -> set[str]:
        """Those that have a sandbox, or are getting one."""
        return {root.name for root, slot in self._slots.items() if slot.starting and not root.name.startswith(SCRATCH)}

    def stop(self, thread_id: str) -> asyncio.Task[None] | None:
        """In the background. Its folders stay."""
        slot = self._slots.get(self.folders(thread_id).root)
        return self._retire(slot) if slot else None

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[str]:
        """The id of a thread that has empty folders and a sandbox of its own. Both are gone after the block."""
        thread_id = f"{SCRATCH}{secrets.token_hex(8)}"
        root = self.folders(thread_id).root
        root.mkdir(mode=0o700, parents=True)
        (lock := lock_in(root)).acquire()
        try:
            yield thread_id
        finally:
            self.discard(thread_id, lock)

    def discard(self, thread_id: str, lock: "BaseFileLock | None" = None) -> None:
        """Stop the thread's sandbox and remove its folders, in the background."""
        self._in_background(_remove(self.folders(thread_id).root, self.stop(thread_id), lock))

    async def close(self) -> None:
        starter, self._starter = self._starter, None
        for slot in list(self._slots.values()):
            self._retire(slot)
        if self._looking:
            self._looking.cancel()
            await asyncio.wait([self._looking])
        if self._stopping:
            await asyncio.wait(self._stopping)
        if starter:
            await starter.close()

    async def _session(self, slot: _Slot) -> Session:
        async with slot.lock:
            if slot.starting and (session := await asyncio.shield(slot.starting)):
                # Asking first means that a command is never lost to a sandbox that went away while it was idle.
                if session.mounts == slot.grant.mounts and await session.alive():
                    return session
                await session.close()
            if self._starter:
                await self._room.enter(slot, lambda: self._waiting(slot), is_brief=slot.root.name.startswith(SCRATCH))
            if self._starter is None or self._slots.get(slot.root) is not slot:
                self._room.left(slot)
                raise SandboxError(NO_SHELL)
            slot.starting = asyncio.create_task(self._start(self._starter, slot))
            self.on_start()
            if session := await asyncio.shield(slot.starting):
                return session
        raise SandboxError("The sandbox could not start, so the command did not run. Hartline's log has the cause.")

    def _waiting(self, slot: _Slot) -> None:
        log.info("Work waits for a sandbox, since HARTLINE_MAX_SANDBOXES are in use", thread=slot.root.name)
        slot.grant.waiting()

    async def _start(self, starter: Backend, slot: _Slot) -> Session | None:
        try:
            session = await Session.start(starter, ThreadFolders(slot.root), self.settings, slot.grant.mounts)
        except BackendError as error:
            log.error("sandbox_did_not_start", backend=self.backend, thread=slot.root.name, cause=str(error))
            return None
        session.serve = Proxy(lambda: slot.grant.doorkeeper, session.tell).serve
        return session

    async def _look_after(self) -> None:
        """Runs while there is any sandbox."""
        while self._slots:
            await asyncio.sleep(min(LOOK_SECONDS, max(self.settings.sandbox_idle_seconds, 0.05)))
            for slot in list(self._slots.values()):
                is_idle = slot.unused_seconds >= self.settings.sandbox_idle_seconds and not slot.has_jobs
                # Erasing a person, from whichever process, removes their threads' folders.
                if is_idle or (slot.session and not os.path.lexists(slot.root)):
                    self._retire(slot)
                elif slot.session and slot.has_jobs and not ThreadFolders(slot.root).are_jobs_wanted():
                    slot.session.kill_jobs()
            self._room.stir()

    def _dispensable(self) -> list[_Slot]:
        """The more would be lost with a sandbox, the longer it must have gone unused."""

        def grace(slot: _Slot) -> float:
            if slot.has_jobs:
                return self.settings.sandbox_idle_seconds
            return GRACE_SECONDS if slot.session and slot.session.is_occupied else 0

        unused = [slot for slot in self._slots.values() if slot.unused_seconds >= grace(slot)]
        return sorted(unused, key=lambda slot: (grace(slot), slot.used_at))

    def _retire(self, slot: _Slot) -> asyncio.Task[None]:
        del self._slots[slot.root]
        self._room.leaving(slot)
        return self._in_background(self._stop(slot))

    def _in_background(self, job: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._stopping.add(stopping := asyncio.create_task(job))
        stopping.add_done_callback(self._stopping.discard)
        return stopping

    async def _stop(self, slot: _Slot) -> None:
        try:
            if slot.starting and (session := await slot.starting):
                await session.close()
        finally:
            self._room.left(slot)


async def _remove(root: Path, stopped: asyncio.Task[None] | None, lock: "BaseFileLock | None") -> None:
    if stopped:
        await stopped
    if lock:
        lock.release()
    await asyncio.to_thread(shutil.rmtree, root, ignore_errors=True)
