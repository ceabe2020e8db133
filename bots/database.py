"""Opening the configured database, for the gateway and for commands that need nothing else."""

import json
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from bots.home import check_restored
from bots.problem import Problem
from bots.settings import Configuration
from core.policy import secrets
from storage.database import Clock, Database, database_at, open_database
from storage.migrations import refuse_newer
from storage.records import StorageUnavailable


def database_of(config: Configuration) -> Database:
    """It connects only when it is used."""
    return database_at(_url(config), config.home)


@asynccontextmanager
async def open_storage(config: Configuration, clock: Clock = time.time) -> AsyncIterator[Database]:
    check_restored(config)
    with _explained(config):
        async with open_database(_url(config), config.home, clock, _as_json) as database:
            yield database


@asynccontextmanager
async def unmigrated_storage(config: Configuration) -> AsyncIterator[Database]:
    """As it is, at whatever revision. A SQLite file that is missing is made only once it is used."""
    with _explained(config):
        database = database_of(config)
        try:
            await refuse_newer(database.file)
            yield database
        finally:
            await database.close()


def _url(config: Configuration) -> str | None:
    url = config.settings.database_url
    return url.get_secret_value() if url else None


@contextmanager
def _explained(config: Configuration) -> Iterator[None]:
    try:
        yield
    except StorageUnavailable as error:
        which = "at HARTLINE_DATABASE_URL" if config.settings.database_url else f"in {config.home}"
        raise Problem(f"The database {which} cannot be used: {error}") from None


def _as_json(value: object) -> str:
    """Every message, post and trace is stored through this, whichever way a secret has got into it."""
    return json.dumps(secrets.scrubbed(value))
