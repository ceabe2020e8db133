"""Removing what has passed the ages that the operator has set. docs/retention.md says what each age covers."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import structlog

from core.policy import remains
from core.policy.sweeping import DAY, Sweeper
from core.settings import RetentionSettings
from core.tools.effects import Summarised
from sandbox import clearing
from sandbox.pool import SCRATCH
from storage.database import Database, Work
from storage.records import StorageUnavailable
from storage.retention import Retention, Spent

log = structlog.get_logger()

Edge = TypeVar("Edge", float, str)

FIRST_SECONDS = 30.0
EVERY_SECONDS = 3600.0
POLL_SECONDS = 10.0
SUMMARY_SECONDS = DAY
"""A thread that loses a run loses its summary, which a model must write again. So it waits until this is overdue."""


@dataclass(frozen=True)
class Pruner:
    database: Database
    home: Path
    settings: Callable[[], RetentionSettings]

    async def keep(self) -> None:
        last = self.database.clock() + FIRST_SECONDS - EVERY_SECONDS
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if abs((now := self.database.clock()) - last) < EVERY_SECONDS:
                continue
            last = now
            try:
                async with self.database.turn("pruning", lambda: asyncio.sleep(POLL_SECONDS)):
                    await self.prune()
            except StorageUnavailable as error:
                log.error("Old data could not be removed, which will be tried again in an hour", error=str(error))
            except Exception:
                log.exception("Removing old data failed, and will be tried again in an hour")

    async def prune(self) -> Counter[str]:
        """One pass. With no age set, it only finishes what an earlier pass or an erasure has left."""
        this = _Pass(self.database, sweeper := Sweeper(self.database, self.home))
        try:
            await this.make(self.settings())
        finally:
            if counts := +sweeper.counts:
                async with self.database.write() as work:
                    await work.audit.add("", "erased", "retention", "", None, **counts)
                log.info("Removed old data", **counts)
        await sweeper.scrub()
        for problem in sweeper.problems:
            log.warning(f"{problem} That will be tried again.")
        return counts


@dataclass(frozen=True)
class _Pass:
    database: Database
    sweeper: Sweeper

    async def make(self, ages: RetentionSettings) -> None:
        now = self.database.clock()
        words, traces, files, audit = (
            None if days is None else now - days * DAY
            for days in (ages.keep_transcripts_days, ages.keep_traces_days, ages.keep_files_days, ages.keep_audit_days)
        )
        if words is not None:
            await self._transcripts(words)
        await self._notes()
        if traces is not None:
            await self._drain("traces", Retention.drop_calls, traces)
            await self._drain("firings", Retention.drop_firings, traces)
        if files is not None:
            await self._folders(files)
            await self.sweeper.old_blobs(files)
        if words is not None and traces is not None:
            await self._runs(min(words, traces), files)
        if audit is not None:
            await self._audit(audit, now)
        await self.sweeper.folders()
        await self.sweeper.blobs()

    async def _drain(
        self, name: str, batch: Callable[[Retention, Edge], Awaitable[int]], edge: Edge, *, names_blobs: bool = False
    ) -> None:
        while True:
            async with self.database.write() as work:
                if (count := await batch(work.retention, edge)) and names_blobs:
                    await work.leftovers.owe("blobs")
            if not count:
                return
            self.sweeper.counts[name] += count

    async def _transcripts(self, before: float) -> None:
        async with self.database.read() as work:
            found = await work.retention.with_old_words(before)
        for thread_id, oldest in found:
            if oldest > before - SUMMARY_SECONDS:
                async with self.database.read() as work:
                    if await work.retention.summaries(thread_id, Summarised.kind):
                        continue
            while count := await self._oldest_runs(thread_id, before):
                self.sweeper.counts["transcripts"] += count
        await self._drain("messages", Retention.drop_unread, before, names_blobs=True)
        await self._drain("posts", Retention.drop_posts, before, names_blobs=True)
        await self._drain("results", Retention.drop_results, before)
        await self._drain("quotes", Retention.drop_quotes, before)
        await self._drain("schedules", Retention.drop_terms, before, names_blobs=True)

    async def _oldest_runs(self, thread_id: str, before: float) -> int:
        async with self.database.write() as work:
            if not await work.retention.claim(thread_id):
                return 0
            if count := await work.retention.drop_words(thread_id, before, Summarised.kind):
                await work.leftovers.owe("notes", thread_id, moment=before)
            return count

    async def _notes(self) -> None:
        async with self.database.read() as work:
            chores = await work.leftovers.chores("notes")
        for chore in chores:
            try:
                root = self.sweeper.root(chore.name)
                self.sweeper.counts["files"] += await remains.tidy(self.database, root, chore)
            except OSError as error:
                self._report(chore.name, error)

    async def _folders(self, before: float) -> None:
        roots = await asyncio.to_thread(lambda: list((self.sweeper.home / "threads").glob("*/")))
        for root in (each for each in roots if not each.name.startswith(SCRATCH)):
            async with self.database.read() as work:
                if await work.retention.is_held(root.name):
                    continue
            # A run that starts now may miss a file that has expired. What it writes or is sent is new, and stays.
            try:
                self.sweeper.counts["files"] += await asyncio.to_thread(clearing.clear, root, lambda _, at: at < before)
            except OSError as error:
                self._report(root.name, error)

    def _report(self, thread_id: str, error: OSError) -> None:
        self.sweeper.problems.append(f"Old files in threads/{thread_id} could not be removed: {error.strerror}.")

    async def _runs(self, before: float, files_before: float | None) -> None:
        after = 0
        while True:
            async with self.database.read() as work:
                if not (spent := await work.retention.spent(before, files_before, after)):
                    return
            after = spent[-1].id
            for run in spent:
                # A thread's folder goes with its last run, and `files` sends by that run.
                is_recent = files_before is None or run.finished_at >= files_before
                if not (run.is_last and is_recent and self.sweeper.root(run.thread_id).exists()):
                    async with self.database.write() as work:
                        is_dropped = await _drop(work, run)
                    self.sweeper.counts["runs"] += is_dropped

    async def _audit(self, before: float, now: float) -> None:
        await self._drain("audit", Retention.drop_audit, before)
        # A day early, since the days of budgets need not be those of UTC.
        edge, today = (datetime.fromtimestamp(moment - DAY, UTC).date() for moment in (before, now))
        first_day = min(edge, today.replace(day=1)).isoformat()
        await self._drain("spending", Retention.drop_spending, first_day)
        await self._drain("tallies", Retention.drop_tallies, first_day)


async def _drop(work: Work, run: Spent) -> bool:
    if not await work.retention.claim(run.thread_id) or (run.is_last and not await work.retention.is_alone(run)):
        return False
    if await work.retention.drop_run(run):
        await work.leftovers.owe("folder", run.thread_id)
    await work.leftovers.owe("blobs")
    return True
