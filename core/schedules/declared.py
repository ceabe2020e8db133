"""Keeping the stored schedules in line with those that config.yaml declares."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import structlog

from core.current import Current
from core.gateway.signals import Signals
from core.schedules import desk
from core.schedules.draft import Declared, Refusal
from core.schedules.terms import Damaged, Given, Terms, drawn_up
from core.wording import one_line
from storage.database import Database, Work
from storage.records import StorageUnavailable
from storage.schedules import ScheduleRow

log = structlog.get_logger()

POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Declarations:
    database: Database
    current: Current
    home: Path

    async def keep(self, signals: Signals) -> None:
        """Follow each later edit."""
        followed = self._wanted()
        while True:
            if (wanted := self._wanted()) != followed:
                with suppress(StorageUnavailable):
                    await self.follow()
                    followed = wanted
                    signals.schedules.ring()
            await asyncio.sleep(POLL_SECONDS)

    def _wanted(self) -> object:
        settings = self.current.settings()
        return settings.schedules, settings.timezone, settings.schedule_min_seconds

    async def follow(self) -> None:
        """An entry with a fault leaves its schedule as it was, and the others go on."""
        async with self.database.turn("declarations"), self.database.write() as work:
            entries = self.current.settings().schedules
            stored = {row.name: row for row in await work.schedules.declared()}
            for name, row in stored.items():
                if name not in entries:
                    await desk.end(work, row)
            for name, entry in entries.items():
                try:
                    if entry:
                        await self._declare(work, name, entry, stored.get(name))
                except Refusal as refusal:
                    stays = "stays as it was" if name in stored else "is left out"
                    log.error(f"The schedule `{name}` in config.yaml {stays}. {refusal}")

    async def _declare(self, work: Work, name: str, entry: Declared, row: ScheduleRow | None) -> None:
        settings, owner = self.current.settings(), entry.owner or self.current.access().operator
        where, before = self.current.destination(entry.channel or "", owner), None
        with suppress(Damaged):
            before = Terms.of(row) if row else None
        # Only its beat is kept from before: whatever the entry leaves out is the default.
        blank = Terms(goal="", timing=before.timing) if before and entry.is_timed else None
        draft = entry.model_copy(update={"timezone": entry.timezone or settings.timezone, "title": entry.title or name})
        terms = drawn_up(draft, blank, settings.timezone, work.now, settings.schedule_min_seconds).model_copy(
            update={
                "owner_name": entry.owner or "the operator",
                "channel": entry.channel or "",
                "places": where.places,
                "files": tuple(map(self._file, entry.files)),
            }
        )
        if not row:
            first = terms.timing.after(work.now)
            await work.schedules.add(owner, where.address, where.name, terms.model_dump_json(), first, name=name)
        elif terms != before:
            await desk.revise(work, row, owner, terms, None if before and before.channel == terms.channel else where)

    def _file(self, written: str) -> Given:
        try:
            path = self.home / Path(written).expanduser()
        except (RuntimeError, ValueError):
            raise Refusal(f"Its file “{one_line(written)}” is in a home folder that does not exist.") from None
        return Given(name=path.name, path=str(path))
