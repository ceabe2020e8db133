"""PostgreSQL's time, which every replica goes by, whatever its own clock says."""

import math
import time

from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

CHECK_SECONDS = 30.0
CLOSE_SECONDS = 0.5
_NOW = text("SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS double precision)")


class ServerClock:
    """It runs on the monotonic clock, which nobody can set, and is checked now and then in passing."""

    def __init__(self) -> None:
        self._offset = self._own_offset = time.time() - time.monotonic()
        self._checked_at = -math.inf

    def __call__(self) -> float:
        return time.monotonic() + self._offset

    async def check(self, connection: AsyncConnection) -> None:
        asked = time.monotonic()
        own_offset = time.time() - asked
        # The monotonic clock stands still while a machine sleeps, which shows as a step of the other.
        if asked - self._checked_at < CHECK_SECONDS and abs(own_offset - self._own_offset) < CLOSE_SECONDS:
            return
        now = (await connection.execute(_NOW)).scalar_one()
        answered = time.monotonic()
        # It was read at some moment between the two, so a slow answer corrects little and spoils nothing.
        self._offset = min(max(self._offset, now - answered), now - asked)
        if answered - asked < CLOSE_SECONDS:
            self._checked_at, self._own_offset = answered, own_offset
