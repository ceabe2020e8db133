"""Opening the configured database, for the gateway and for commands that need nothing else."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bots.problem import Problem
from bots.settings import Configuration
from core.policy import secrets
from storage.database import Clock, Database, open_database
from storage.records import StorageUnavailable


@asynccontextmanager
async def open_storage(config: Configuration, clock: Clock = time.time) -> AsyncIterator[Database]:
    url = config.settings.database_url
    try:
        async with open_database(url.get_secret_value() if url else None, config.home, clock, _as_json) as database:
            yield database
    except StorageUnavailable as error:
        which = "at HARTLINE_DATABASE_URL" if url else f"in {config.home}"
        raise Problem(f"The database {which} cannot be used: {error}") from None


def _as_json(value: object) -> str:
    """Every message, post and trace is stored through this, whichever way a secret has got into it."""
    return json.dumps(secrets.scrubbed(value))
