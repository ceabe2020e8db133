"""The bank, for one of the operator's commands. A server may be using it too."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from bots import logs
from bots.current import Setup
from bots.policy.office import at_the_database
from core.knowledge.bank import Bank
from storage.database import Database

Found = TypeVar("Found")


def at_the_bank(job: Callable[[Bank, Setup], Awaitable[Found]]) -> Found:
    async def with_bank(database: Database, setup: Setup) -> Found:
        logs.configure("warning", setup.config.secrets)
        return await job(Bank(database, setup, setup.config.cache), setup)

    return at_the_database(with_bank)
