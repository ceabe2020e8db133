"""Among replicas, a thread has one sandbox. Its next run and its visitors go to whichever has that."""

from collections.abc import Callable
from contextlib import suppress

from core.gateway.signals import Bell
from sandbox.pool import Sandboxes
from storage.database import Database
from storage.placements import Holder
from storage.records import StorageUnavailable

LEASE_SECONDS = 10.0
RENEW_SECONDS = 2.0


async def keep_placed(database: Database, sandboxes: Sandboxes, holder: Callable[[], Holder]) -> None:
    """Until it is cancelled. It stops a sandbox whose thread has moved on."""
    started, placed = Bell(), set[str]()
    sandboxes.on_start = started.ring
    try:
        while True:
            if (live := sandboxes.threads()) or placed:
                # The heartbeat reports an unavailable database.
                with suppress(StorageUnavailable):
                    async with database.write() as work:
                        placed = await work.placements.keep(holder(), live, LEASE_SECONDS)
                    for thread_id in live - placed:
                        sandboxes.stop(thread_id)
            await started.wait(RENEW_SECONDS)
    finally:
        if placed:
            with suppress(StorageUnavailable):
                async with database.write() as work:
                    await work.placements.keep(holder(), (), LEASE_SECONDS)
