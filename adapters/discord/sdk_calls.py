"""What discord.py's own HTTP client needs around it, for the reads that go through it."""

import asyncio
from typing import Any

import discord
from discord.http import HTTPClient, Route

from adapters.discord.rest import Code


def guard(http: HTTPClient) -> None:
    request = http.request

    async def guarded(route: Route, **arguments: Any) -> Any:
        try:
            return await request(route, **arguments)
        except asyncio.CancelledError:
            # A call that meets the global rate limit holds all others back, and lets go only if it ends its sleep.
            http._global_over.set()
            raise
        except (discord.Forbidden, discord.NotFound) as error:
            # The SDK goes by the status alone, so a proxy's page would pass for a channel that is hidden or gone.
            if error.code in (0, Code.BLOCKED_BY_CLOUDFLARE):
                raise discord.HTTPException(error.response, "A server in front of Discord answered.") from None
            raise

    http.request = guarded  # type: ignore[method-assign]
