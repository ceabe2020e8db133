"""What a webhook brings to any replica, on its way to the one that listens.

One reader keeps the order, and sees every part of an album or a paste. What waits here may be a stranger's words, or
an address that lets anyone post. So it is encrypted with a key that the database does not hold, and removed once read.
"""

import asyncio
import base64
import hmac
import time
from collections.abc import Sequence

import structlog
from cryptography.fernet import Fernet

from core.adapter import Take
from core.gateway.signals import Bell, backoff
from storage.database import Database
from storage.ingress import Arrival
from storage.records import StorageUnavailable

log = structlog.get_logger()

BATCH = 100
LOOK_SECONDS = 0.2
"""How often the reader looks for what other replicas have received."""
MOST_FAILURES = 8
"""While the database works. It takes over a minute, in which nothing behind it is read."""


class Mailbox:
    def __init__(self, database: Database, platform: str, secret: str) -> None:
        self._database = database
        self._platform = platform
        self._addressee = f"{platform}:{hmac.digest(secret.encode(), b'addressee', 'sha256')[:8].hex()}"
        self._cipher = Fernet(base64.urlsafe_b64encode(hmac.digest(secret.encode(), b"arrivals", "sha256")))
        self._arrived = Bell()
        self._has_looked = False

    async def put(self, body: bytes) -> None:
        async with self._database.write(urgent=True) as work:
            await work.arrivals.add(self._addressee, self._cipher.encrypt(body).decode())
        self._arrived.ring()

    async def read(self, take: Take, wait: float) -> bool:
        try:
            if not self._has_looked:
                await self._report_unreadable()
            if rows := await self._oldest(time.monotonic() + wait):
                # After a failure they go one by one, which finds the one that is at fault.
                await self._hand_over(take, rows[:1] if rows[0].failures else rows)
        except StorageUnavailable:
            # The heartbeat reports it.
            await asyncio.sleep(1)
            return True
        return bool(rows)

    async def _report_unreadable(self) -> None:
        async with self._database.read() as work:
            count = await work.arrivals.count_others(self._addressee, f"{self._platform}:")
        self._has_looked = True
        if count:
            log.error(
                "Requests came to the webhook under another token of the bot, and only that token can read them",
                platform=self._platform,
                requests=count,
            )

    async def _oldest(self, deadline: float) -> list[Arrival]:
        while True:
            async with self._database.read() as work:
                rows = await work.arrivals.oldest(self._addressee, BATCH)
            if rows or (left := deadline - time.monotonic()) <= 0:
                return rows
            await self._arrived.wait(left if self._database.file else min(left, LOOK_SECONDS))

    async def _hand_over(self, take: Take, rows: Sequence[Arrival]) -> None:
        try:
            await take([self._cipher.decrypt(row.sealed) for row in rows])
        except Exception:
            if (failures := rows[0].failures) < MOST_FAILURES:
                log.exception("Something that a webhook brought was not stored, and will be read again")
                async with self._database.write() as work:
                    await work.arrivals.count_failure(rows)
                await asyncio.sleep(backoff(failures, longest=30))
                return
            log.exception("Something that a webhook brought cannot be stored, and is given up")
        async with self._database.write(urgent=True) as work:
            await work.arrivals.remove(self._addressee, rows)
