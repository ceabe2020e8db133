"""The file work that follows a deletion of rows. Any of it may be cut short and done again."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from sandbox import clearing
from storage import scrubbing
from storage.blobs import Blobs
from storage.database import Database
from storage.leftovers import Chore, Cursor
from storage.records import StorageUnavailable
from storage.retention import ROWS

DAY = 86_400
UNCLAIMED_SECONDS = DAY
"""A blob comes before its row. A file that is attached in a terminal waits for as long as the person takes to type."""
LATE_SECONDS = 600
"""A run that was stopped may write to its folder once more, so a folder stays on the list for this long."""


@dataclass
class Sweeper:
    database: Database
    home: Path
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    """What could not be done now, and stays owed."""

    def root(self, thread_id: str) -> Path:
        assert thread_id.strip("."), "Without an id, this would be the folder of all threads."
        return self.home / "threads" / thread_id

    async def folders(self) -> None:
        """Those of threads that were deleted."""
        async with self.database.read() as work:
            chores = await work.leftovers.chores("folder")
        done = []
        for chore in chores:
            if await self.folder(chore.name):
                done += [chore] * (self.database.clock() - chore.moment > LATE_SECONDS)
        await self._strike_off(done)

    async def folder(self, thread_id: str) -> bool:
        """Returns whether it is gone."""
        try:
            self.counts["files"] += await asyncio.to_thread(clearing.remove, self.root(thread_id))
        except OSError as error:
            self.problems.append(f"The folder threads/{thread_id} could not be removed: {error.strerror}.")
            return False
        return True

    async def blobs(self) -> None:
        """Those that no row names. One that an erased row named is not waiting for its first, so it goes at once."""
        async with self.database.read() as work:
            sweeps, erased = await work.leftovers.chores("blobs"), await work.leftovers.chores("blob")
        if not (sweeps or erased):
            return
        store, settled = Blobs(self.home / "blobs"), await self._settled()
        unclaimed = min(settled, self.database.clock() - UNCLAIMED_SECONDS)
        old = await asyncio.to_thread(store.stored_before, unclaimed)
        named = await self._named(None) if old or erased else set()
        theirs = {chore.name for chore in erased} - named
        await self._remove(store, old - named, unclaimed)
        await self._remove(store, theirs, settled)
        left = await asyncio.to_thread(lambda: {each for each in (old - named) | theirs if store.path(each).exists()})
        if waiting := left & theirs:
            self.problems.append(f"Stored files that a run in progress may share are left for now: {len(waiting)}.")
        await asyncio.to_thread(store.remove_partial, unclaimed)
        await self._forget(store)
        done = [chore for chore in sweeps if chore.moment < unclaimed and not left]
        await self._strike_off([*done, *(chore for chore in erased if chore.name not in left)])

    async def old_blobs(self, before: float) -> None:
        """Those stored before then, whatever names them, unless unfinished work or a standing schedule does."""
        store, moment = Blobs(self.home / "blobs"), min(before, await self._settled())
        if old := await asyncio.to_thread(store.stored_before, moment):
            await self._remove(store, old - await self._named(before), moment)
            await self._forget(store)
        await asyncio.to_thread(store.remove_partial, moment)

    async def scrub(self) -> None:
        """PostgreSQL reuses the space of deleted rows by itself, and offers no way to overwrite it."""
        async with self.database.read() as work:
            chores = await work.leftovers.chores("scrub")
        try:
            if self.database.file and (chores or self.counts.total()):
                await asyncio.to_thread(scrubbing.scrub, self.database.file, rewrite=bool(chores))
        except StorageUnavailable as error:
            self.problems.append(f"Deleted text may still be in the database's file: {error}.")
            return
        await self._strike_off(chores)

    async def _strike_off(self, chores: Sequence[Chore]) -> None:
        for first in range(0, len(chores), ROWS):
            async with self.database.write() as work:
                for chore in chores[first : first + ROWS]:
                    await work.leftovers.strike_off(chore)

    async def _settled(self) -> float:
        """No run is about to name a blob that was stored before this. It is on the clock that stamps files."""
        now = time.time()
        async with self.database.read() as work:
            seconds = await work.leftovers.writing_for()
        # Some file systems keep whole seconds.
        return now if seconds is None else now - seconds - 2

    async def _named(self, needed_after: float | None) -> set[str]:
        named = set[str]()
        cursor: Cursor | None = (0, 0)
        while cursor:
            async with self.database.read() as work:
                page, cursor = await work.leftovers.named(cursor, needed_after=needed_after)
            named |= page
        return named

    async def _remove(self, store: Blobs, digests: Set[str], stored_before: float) -> None:
        for digest in digests:
            try:
                self.counts["files"] += await asyncio.to_thread(store.remove, digest, stored_before)
            except BlockingIOError:
                self.problems.append("Stored files are left for now, since a backup is being taken.")
                return
            except OSError as error:
                self.problems.append(f"The stored file {digest[:12]} could not be removed: {error.strerror}.")

    async def _forget(self, store: Blobs) -> None:
        async with self.database.read() as work:
            digests = await work.leftovers.undelivered_blobs()
        gone = await asyncio.to_thread(lambda: [each for each in digests if not store.path(each).exists()])
        for first in range(0, len(gone), ROWS):
            async with self.database.write() as work:
                await work.leftovers.forget_blobs(gone[first : first + ROWS])
