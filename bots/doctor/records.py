"""The database, read as it is: never made, and never migrated."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from bots.database import database_of
from bots.doctor.limits import limited
from bots.home import is_served
from bots.settings import Configuration
from core.checkup import Finding
from storage.access import Granted
from storage.database import Database
from storage.records import StorageUnavailable
from storage.servers import Server


class Records:
    def __init__(self, config: Configuration) -> None:
        self.is_served = is_served(config)
        self._config = config
        self._database: Database | None = None
        self._is_current = False

    async def check(self) -> Sequence[Finding]:
        if self._config.settings.database_url:
            remedy = "Check HARTLINE_DATABASE_URL, and that its server is up and lets that user in."
        else:
            remedy = "Check who owns that file. If it is damaged, stop Hartline and put a backup in its place."
        return await limited("database", self._check(remedy), remedy=remedy)

    async def _check(self, remedy: str) -> list[Finding]:
        which = "The database at HARTLINE_DATABASE_URL"
        try:
            if file := self._opened().file:
                which = file
                if not Path(file).exists():
                    return [self._unmade(Path(file), remedy)]
                if not os.access(file, os.R_OK | os.W_OK):
                    raise StorageUnavailable("this user may not write to it")
            condition = await self._opened().condition()
        except StorageUnavailable as error:
            return [Finding("database", "failure", f"{which} cannot be used: {str(error).rstrip('.')}.", remedy)]
        self._is_current = condition.is_current
        state = "is up to date" if condition.is_current else "is brought up to date at the next start"
        return [Finding("database", "ok", f"{condition.engine} answers, and its schema {state}.")]

    def _unmade(self, file: Path, remedy: str) -> Finding:
        if file.parent == self._config.home or os.access(file.parent, os.W_OK):
            return Finding("database", "ok", f"{file} is made at the first start.")
        return Finding("database", "failure", f"{file} cannot be made in that folder.", remedy)

    async def granted(self) -> Mapping[str, Granted]:
        """The roles that admins have given, once `check` has found that they can be read."""
        with suppress(StorageUnavailable):
            if self._is_current:
                async with self._opened().read() as work:
                    return await work.grants.roles()
        return {}

    async def servers(self) -> Sequence[Server]:
        with suppress(StorageUnavailable):
            if self._is_current:
                async with self._opened().read() as work:
                    return await work.servers.running()
        return ()

    async def note(self, platform: str, key: str) -> str | None:
        """Only for a database that a server is using."""
        with suppress(StorageUnavailable):
            async with self._opened().read() as work:
                return await work.notes.get(platform, key)
        return None

    async def close(self) -> None:
        if self._database:
            await self._database.close()

    def _opened(self) -> Database:
        self._database = self._database or database_of(self._config)
        return self._database


@asynccontextmanager
async def open_records(config: Configuration) -> AsyncIterator[Records]:
    records = Records(config)
    try:
        yield records
    finally:
        await records.close()
